package surface

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Parse reads a surface file, a saved list result or a whole JSON-RPC response.
// Whatever exceeds a size limit is replaced by a stand-in: see [Surface.Bounded].
func Parse(text []byte) (Surface, error) {
	s, err := ParseUnbounded(text)
	return s.Bounded(), err
}

// ParseUnbounded is Parse without the stand-ins, for checking a stored surface against its root.
func ParseUnbounded(text []byte) (Surface, error) {
	text, err := textfile.StripComments(text)
	if err != nil {
		return Surface{}, err
	}
	doc, err := tree.Parse(text)
	if err != nil {
		return Surface{}, textfile.ExplainJSONError(text, err)
	}
	if result := doc.Get("result"); result != nil {
		if hasSurfaceMembers(doc) {
			return Surface{}, errors.New(`both a surface and a JSON-RPC "result": keep one`)
		}
		doc = result
	}
	if !hasSurfaceMembers(doc) {
		return Surface{}, errors.New(`not a surface: expected an object with "tools", "prompts", "instructions" or the like`)
	}
	if doc.Get("supportedVersions") == nil && doc.Get(string(Capabilities)) == nil {
		// This is a list result. Its _meta names the server in the modern era only, so drop
		// that, or the same list would have a different fingerprint in each era.
		doc = doc.With("_meta", nil)
	}
	s, err := FromHandshake(doc)
	if err != nil {
		return Surface{}, err
	}
	items := s.items
	for _, kind := range Kinds {
		if kind.IsList() {
			listed, err := FromPage(kind, doc)
			if err != nil {
				return Surface{}, err
			}
			items = append(items, listed...)
		}
	}
	s.Partial = doc.Get("nextCursor").Kind() > tree.Null
	return s.WithItems(items), nil
}

// hasSurfaceMembers reports whether doc has any member that belongs to a surface.
func hasSurfaceMembers(doc *tree.Value) bool {
	return doc.Get("protocolVersion") != nil ||
		slices.ContainsFunc(Kinds, func(k Kind) bool { return doc.Get(string(k)) != nil })
}

// ModernServerInfo is the member of a result's _meta that names the server in the modern era.
const ModernServerInfo = "io.modelcontextprotocol/serverInfo"

// FromHandshake returns the part of a surface that the result of initialize or server/discover declares:
// everything but the lists.
func FromHandshake(result *tree.Value) (Surface, error) {
	err := checkLookalikes(result, string(ServerInfo), string(Capabilities), string(Instructions), "_meta")
	if err != nil {
		return Surface{}, err
	}
	s := Surface{ProtocolVersion: result.Get("protocolVersion").Text()}
	info := result.Get(string(ServerInfo))
	if modern := result.Get("_meta").Get(ModernServerInfo); modern != nil {
		if info != nil && !info.Equal(modern) {
			return Surface{}, errors.New("serverInfo is given twice, and the two differ")
		}
		info = modern
	}
	s.ServerVersion = info.Get("version").Text()
	if s.ServerVersion != "" {
		info = info.With("version", nil)
	}
	add := func(kind Kind, v *tree.Value) {
		if v != nil {
			s.items = append(s.items, NewItem(kind, v))
		}
	}
	add(ServerInfo, info)
	add(Capabilities, result.Get(string(Capabilities)))
	add(Instructions, result.Get(string(Instructions)))
	return s, nil
}

// FromPage returns the items in one result of a list method.
func FromPage(kind Kind, result *tree.Value) ([]Item, error) {
	if err := checkLookalikes(result, string(kind), "nextCursor"); err != nil {
		return nil, err
	}
	list := result.Get(string(kind))
	if list.Kind() > tree.Null && list.Kind() != tree.Array {
		return nil, fmt.Errorf("%q is not a list", kind)
	}
	items := make([]Item, len(list.Items()))
	for i, definition := range list.Items() {
		items[i] = NewItem(kind, definition)
	}
	return items, nil
}

// checkLookalikes returns an error if a member's name differs from one of names only by case.
// A client that ignores case would read that member, although the fingerprint leaves it out.
func checkLookalikes(object *tree.Value, names ...string) error {
	for _, m := range object.Members() {
		for _, name := range names {
			if m.Name != name && strings.EqualFold(m.Name, name) {
				return fmt.Errorf("the key %q differs from %q only by case", m.Name, name)
			}
		}
	}
	return nil
}

// MarshalJSONTo writes the surface as a surface file.
func (s Surface) MarshalJSONTo(enc *jsontext.Encoder) error {
	single := func(kind Kind) *tree.Value {
		if items := s.List(kind); len(items) > 0 {
			return items[0].Definition
		}
		return nil
	}
	list := func(kind Kind) (definitions []*tree.Value) {
		for _, it := range s.List(kind) {
			definitions = append(definitions, it.Definition)
		}
		return definitions
	}
	info := single(ServerInfo)
	if s.ServerVersion != "" {
		info = info.With("version", tree.NewString(s.ServerVersion))
	}
	return json.MarshalEncode(enc, struct {
		ProtocolVersion   string        `json:"protocolVersion,omitzero"`
		ServerInfo        *tree.Value   `json:"serverInfo,omitzero"`
		Capabilities      *tree.Value   `json:"capabilities,omitzero"`
		Instructions      *tree.Value   `json:"instructions,omitzero"`
		Tools             []*tree.Value `json:"tools"`
		Prompts           []*tree.Value `json:"prompts,omitzero"`
		Resources         []*tree.Value `json:"resources,omitzero"`
		ResourceTemplates []*tree.Value `json:"resourceTemplates,omitzero"`
	}{
		ProtocolVersion:   s.ProtocolVersion,
		ServerInfo:        info,
		Capabilities:      single(Capabilities),
		Instructions:      single(Instructions),
		Tools:             list(Tools),
		Prompts:           list(Prompts),
		Resources:         list(Resources),
		ResourceTemplates: list(ResourceTemplates),
	})
}
