package lockfile

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project/clients"
)

const version = 1

// ErrNewer reports a lock that a later release wrote.
var ErrNewer = errors.New("was written by a newer Sentinel")

type file struct {
	Version int                    `json:"lockfileVersion"`
	Servers map[string]serverEntry `json:"servers"`
}

type serverEntry struct {
	Launch          clients.Launch `json:"launch"`
	Pin             Pin            `json:"pin,omitzero"`
	Config          string         `json:"config,omitzero"`
	Era             surface.Era    `json:"era,omitzero"`
	ProtocolVersion string         `json:"protocolVersion,omitzero"`
	ServerVersion   string         `json:"serverVersion,omitzero"`
	ListResources   bool           `json:"listResources,omitzero"`
	Root            surface.Hash   `json:"root"`
	Accepted        []Acceptance   `json:"accepted,omitempty"`

	ServerInfo        *item  `json:"serverInfo,omitzero"`
	Capabilities      *item  `json:"capabilities,omitzero"`
	Instructions      *item  `json:"instructions,omitzero"`
	Tools             []item `json:"tools,omitempty"`
	Prompts           []item `json:"prompts,omitempty"`
	Resources         []item `json:"resources,omitempty"`
	ResourceTemplates []item `json:"resourceTemplates,omitempty"`

	AtRuntime map[surface.Kind][]item `json:"atRuntime,omitempty"`
}

// item repeats the name ahead of the definition, so that a reviewer sees
// whose lines these are.
type item struct {
	Name       string       `json:"name,omitzero"`
	Hash       surface.Hash `json:"hash"`
	Definition tree.Value   `json:"definition"`
}

func (e *serverEntry) singles() map[surface.Kind]**item {
	return map[surface.Kind]**item{
		surface.ServerInfo: &e.ServerInfo, surface.Capabilities: &e.Capabilities, surface.Instructions: &e.Instructions,
	}
}

func (e *serverEntry) lists() map[surface.Kind]*[]item {
	return map[surface.Kind]*[]item{
		surface.Tools: &e.Tools, surface.Prompts: &e.Prompts, surface.Resources: &e.Resources, surface.ResourceTemplates: &e.ResourceTemplates,
	}
}

func (l *Lock) encode() ([]byte, error) {
	f := file{Version: version, Servers: map[string]serverEntry{}}
	for name, entry := range l.Servers {
		s := entry.Surface
		e := serverEntry{
			Launch: entry.Launch, Pin: entry.Pin, Config: entry.Config, ListResources: entry.Resources,
			Era: s.Era(), ProtocolVersion: s.ProtocolVersion, ServerVersion: s.ServerVersion, Root: s.Root(),
			Accepted: slices.SortedFunc(slices.Values(entry.Accepted), Acceptance.compare),
		}
		singles, lists := e.singles(), e.lists()
		for _, it := range s.Items() {
			stored := item{it.Name, it.Hash, *it.Definition}
			if list := lists[it.Kind]; list != nil {
				*list = append(*list, stored)
			} else {
				*singles[it.Kind] = &stored
			}
		}
		e.AtRuntime = map[surface.Kind][]item{}
		for _, it := range entry.AtRuntime.Items() {
			e.AtRuntime[it.Kind] = append(e.AtRuntime[it.Kind], item{it.Name, it.Hash, *it.Definition})
		}
		f.Servers[name] = e
	}
	return visible.JSON(f)
}

var conflictMarker = regexp.MustCompile(`(?m)^(?:<{7}|>{7})(?: |\r?$)`)

// withoutBOM serves text that did not come through textfile.Read, such as a git object.
func withoutBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }

// Is reports whether text is meant as a lock rather than as a surface file.
func Is(text []byte) bool {
	var head struct {
		Version jsontext.Value `json:"lockfileVersion"`
	}
	_ = json.Unmarshal(withoutBOM(text), &head) // a broken lock is still a lock, and Parse says what broke it
	return head.Version != nil || conflictMarker.Match(text)
}

// Parse reads a lock and checks it against its own hashes. Its errors follow
// the name of the file in a sentence.
func Parse(text []byte) (*Lock, error) {
	text = textfile.LineFeeds(withoutBOM(text))
	if _, err := textfile.Measure(text); err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	var f file
	err := json.Unmarshal(text, &f, json.RejectUnknownMembers(true))
	if err != nil {
		if at := conflictMarker.FindIndex(text); at != nil {
			return nil, fmt.Errorf("has an unresolved merge conflict at line %d", textfile.Line(text, int64(at[0])))
		}
		// Unknown members are no fault in a later version.
		var head struct {
			Version int `json:"lockfileVersion"`
		}
		if json.Unmarshal(text, &head) == nil && head.Version == 0 {
			err = nil
		}
		f.Version = head.Version
	}
	switch {
	case f.Version > version:
		return nil, fmt.Errorf("%w (format version %d; this one reads up to %d)", ErrNewer, f.Version, version)
	case err != nil:
		return nil, fmt.Errorf("is damaged: %w", textfile.ExplainJSONError(text, err))
	case f.Version != version:
		return nil, errors.New(`is not a lock: it has no "lockfileVersion"`)
	}
	l := New()
	l.text = text
	for _, name := range slices.Sorted(maps.Keys(f.Servers)) {
		if l.Servers[name], err = f.Servers[name].check(); err != nil {
			return nil, fmt.Errorf("was edited by hand: server %q: %w", name, err)
		}
		l.hashLiterals(name)
	}
	return l, nil
}

func (e serverEntry) check() (Entry, error) {
	stored := map[surface.Kind][]item{}
	for kind, single := range e.singles() {
		if *single != nil {
			stored[kind] = []item{**single}
		}
	}
	for kind, list := range e.lists() {
		stored[kind] = *list
	}
	items, err := checked(stored)
	if err != nil {
		return Entry{}, err
	}
	atRuntime, err := checked(e.AtRuntime)
	if err != nil {
		return Entry{}, err
	}
	s := surface.Surface{ProtocolVersion: e.ProtocolVersion, ServerVersion: e.ServerVersion}.WithItems(items)
	if s.Root() != e.Root {
		return Entry{}, errors.New("its items do not match its root hash")
	}
	if s.Era() != e.Era {
		return Entry{}, errors.New("its era does not match its protocolVersion")
	}
	return Entry{
		Launch: e.Launch, Pin: e.Pin, Config: e.Config, Resources: e.ListResources,
		Surface: s.Bounded(), AtRuntime: surface.Surface{}.WithItems(atRuntime).Bounded(), Accepted: e.Accepted,
	}, e.Pin.Validate()
}

func checked(stored map[surface.Kind][]item) ([]surface.Item, error) {
	var items []surface.Item
	for _, kind := range slices.Sorted(maps.Keys(stored)) {
		if !kind.Valid() {
			return nil, fmt.Errorf("%q is no part of a surface", kind)
		}
		for _, s := range stored[kind] {
			if s.Definition.Kind() == tree.Absent {
				return nil, fmt.Errorf("%s %q has no definition", kind.Noun(), s.Name)
			}
			it := surface.NewItem(kind, &s.Definition)
			if it.Hash != s.Hash || it.Name != s.Name {
				return nil, fmt.Errorf("%s does not match its hash", surface.Item{Kind: kind, Name: s.Name}.Path())
			}
			items = append(items, it)
		}
	}
	return items, nil
}
