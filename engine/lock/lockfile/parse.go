package lockfile

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// NewerError reports a lock that a later release wrote.
type NewerError struct {
	Name    string // of the file
	Version int    // of its format
}

func (e *NewerError) Error() string {
	return fmt.Sprintf("%s was written by a newer Sentinel (format version %d; this one reads up to %d)",
		e.Name, e.Version, formatVersion)
}

var conflictMarker = lazyregexp.New(`(?m)^(?:<{7}|>{7})(?: |\r?$)`)

// withoutBOM removes a byte order mark from text that did not come through textfile.Read, such as a git object.
func withoutBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }

// Is reports whether text is meant as a lock rather than as a surface file.
func Is(text []byte) bool {
	var head struct {
		Version jsontext.Value `json:"lockfileVersion"`
	}
	_ = json.Unmarshal(withoutBOM(text), &head) // a broken lock is still a lock, and Parse says what broke it
	return head.Version != nil || conflictMarker.Match(text)
}

// Parse reads a lock and checks it against its own hashes. name is what errors call the file.
func Parse(name string, text []byte) (*Lock, error) {
	text = textfile.LineFeeds(withoutBOM(text))
	if _, err := textfile.Measure(text); err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", name, err)
	}
	var stored storedLock
	if err := json.Unmarshal(text, &stored, json.RejectUnknownMembers(true)); err != nil {
		return nil, explainUndecodable(name, text, err)
	}
	if err := checkVersion(name, stored.Version); err != nil {
		return nil, err
	}
	lock := New()
	lock.text = text
	for _, server := range slices.Sorted(maps.Keys(stored.Servers)) {
		entry, err := decodeEntry(stored.Servers[server])
		if err != nil {
			return nil, fmt.Errorf("%s was edited by hand: server %q: %w", name, server, err)
		}
		lock.Servers[server] = entry
		lock.hashLiterals(server)
	}
	return lock, nil
}

func checkVersion(name string, version int) error {
	switch {
	case version > formatVersion:
		return &NewerError{Name: name, Version: version}
	case version != formatVersion:
		return fmt.Errorf(`%s is not a lock: it has no "lockfileVersion"`, name)
	default:
		return nil
	}
}

// explainUndecodable returns the most useful account of why text failed to decode with err. Members that this release
// does not know are no damage in a file that is a later lock, or is no lock at all.
func explainUndecodable(name string, text []byte, err error) error {
	if at := conflictMarker.FindIndex(text); at != nil {
		return fmt.Errorf("%s has an unresolved merge conflict at line %d", name, textfile.Line(text, int64(at[0])))
	}
	var head struct {
		Version int `json:"lockfileVersion"`
	}
	headErr := json.Unmarshal(text, &head)
	isOtherJSON := headErr == nil && head.Version == 0
	if isOtherJSON || head.Version > formatVersion {
		return checkVersion(name, head.Version)
	}
	return fmt.Errorf("%s is damaged: %w", name, textfile.ExplainJSONError(text, err))
}

// decodeEntry returns a server's entry, or an error if its parts do not agree with each other.
func decodeEntry(stored storedEntry) (Entry, error) {
	byKind := map[surface.Kind][]storedItem{}
	for kind, single := range stored.singles() {
		if *single != nil {
			byKind[kind] = []storedItem{**single}
		}
	}
	for kind, list := range stored.lists() {
		byKind[kind] = *list
	}
	items, err := decodeItems(byKind)
	if err != nil {
		return Entry{}, err
	}
	atRuntime, err := decodeItems(stored.AtRuntime)
	if err != nil {
		return Entry{}, err
	}
	s := surface.Surface{ProtocolVersion: stored.ProtocolVersion, ServerVersion: stored.ServerVersion}.WithItems(items)
	if s.Root() != stored.Root {
		return Entry{}, errors.New("its items do not match its root hash")
	}
	if s.Era() != stored.Era {
		return Entry{}, errors.New("its era does not match its protocolVersion")
	}
	if err := stored.Pin.Validate(); err != nil {
		return Entry{}, err
	}
	return Entry{
		Launch:    stored.Launch,
		Pin:       stored.Pin,
		Config:    stored.Config,
		Resources: stored.ListResources,
		Surface:   s.Bounded(),
		AtRuntime: surface.Surface{}.WithItems(atRuntime).Bounded(),
		Accepted:  stored.Accepted,
	}, nil
}

// decodeItems hashes each definition again, and fails if one does not match the name and the hash stored with it.
func decodeItems(byKind map[surface.Kind][]storedItem) ([]surface.Item, error) {
	var items []surface.Item
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		if !kind.Valid() {
			return nil, fmt.Errorf("%q is no part of a surface", kind)
		}
		for _, stored := range byKind[kind] {
			if stored.Definition.Kind() == tree.Absent {
				return nil, fmt.Errorf("%s %q has no definition", kind.Noun(), stored.Name)
			}
			item := surface.NewItem(kind, &stored.Definition)
			if item.Hash != stored.Hash || item.Name != stored.Name {
				return nil, fmt.Errorf("%s does not match its hash", surface.Item{Kind: kind, Name: stored.Name}.Path())
			}
			items = append(items, item)
		}
	}
	return items, nil
}
