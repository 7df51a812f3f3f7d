// Package surface holds what an MCP server declares, and fingerprints it.
//
// The fingerprints are stored in lockfiles, so the way they are computed never
// changes within a lockfile version. docs/lockfile.md specifies it.
package surface

import (
	"cmp"
	"regexp"
	"slices"
	"sort"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Kind is a part of a surface, under its name on the wire.
type Kind string

// The parts of a surface. The first three are single values, the rest lists.
const (
	ServerInfo        Kind = "serverInfo"
	Capabilities      Kind = "capabilities"
	Instructions      Kind = "instructions"
	Tools             Kind = "tools"
	Prompts           Kind = "prompts"
	Resources         Kind = "resources"
	ResourceTemplates Kind = "resourceTemplates"
)

// Kinds lists the parts in their order.
var Kinds = []Kind{ServerInfo, Capabilities, Instructions, Tools, Prompts, Resources, ResourceTemplates}

// Key returns the member that names an item of a list, and "" for a single value.
func (k Kind) Key() string {
	switch k {
	case Tools, Prompts:
		return "name"
	case Resources:
		return "uri"
	case ResourceTemplates:
		return "uriTemplate"
	default:
		return ""
	}
}

// Valid reports whether k is one of the parts.
func (k Kind) Valid() bool { return slices.Contains(Kinds, k) }

// IsList reports whether a surface can hold many items of this kind.
func (k Kind) IsList() bool { return k.Key() != "" }

// Noun returns what a person calls one item of this kind.
func (k Kind) Noun() string {
	switch k {
	case Tools, Prompts, Resources:
		return string(k[:len(k)-1])
	case ResourceTemplates:
		return "resource template"
	default:
		return string(k)
	}
}

// Item is one definition: a tool, a prompt, the instructions and so on.
type Item struct {
	Kind       Kind
	Name       string // empty for a single value
	Definition *tree.Value
	Hash       Hash
	Size       int // of the definition as compact JSON
	Sent       Sent
}

// Sent is how a live server gave a definition.
type Sent struct {
	Bytes []byte // may hold secrets
	Index int    // in its list
}

// Redefine returns the item with another definition for the same bytes.
func (it Item) Redefine(definition *tree.Value) Item {
	redefined := NewItem(it.Kind, definition)
	redefined.Sent = it.Sent
	return redefined.Bounded()
}

// NewItem fingerprints a definition, less its live data.
func NewItem(kind Kind, definition *tree.Value) Item {
	if kind == Resources {
		definition = withoutLiveData(definition)
	}
	text := definition.Append(make([]byte, 0, 1<<10))
	item := Item{Kind: kind, Definition: definition, Hash: hashOfText(definition, text), Size: len(text)}
	if kind.IsList() {
		item.Name = definition.Get(kind.Key()).Text()
	}
	return item
}

var timestamp = regexp.MustCompile(`^\d[\dTZ:+. -]*$`)

// withoutLiveData removes a resource's size and time, but only if that is what
// they are: other text there would reach the model without a fingerprint.
func withoutLiveData(resource *tree.Value) *tree.Value {
	if resource.Get("size").Kind() == tree.Number {
		resource = resource.With("size", nil)
	}
	if annotations := resource.Get("annotations"); timestamp.MatchString(annotations.Get("lastModified").Text()) {
		resource = resource.With("annotations", annotations.With("lastModified", nil))
	}
	return resource
}

// Path returns where the item is, with items keyed by name: /tools/send_email.
func (it Item) Path() tree.Pointer {
	path := tree.Pointer("").Child(string(it.Kind))
	if it.Kind.IsList() {
		return path.Child(it.Name)
	}
	return path
}

// String returns the whole definition for a person to read, its prose first.
func (it Item) String() string {
	const toParameters = 3
	if description := it.Definition.Get("description").Text(); description != "" {
		return description + "\n" + it.Definition.With("description", nil).Outline(toParameters)
	}
	return cmp.Or(it.Definition.Text(), it.Definition.Outline(toParameters))
}

// Compare orders items by kind and then by name.
func (it Item) Compare(other Item) int {
	if it.Kind != other.Kind {
		return cmp.Compare(slices.Index(Kinds, it.Kind), slices.Index(Kinds, other.Kind))
	}
	return cmp.Compare(it.Name, other.Name)
}

// Surface is everything a server declares that a model can read.
type Surface struct {
	// The versions change on harmless releases, so they are kept beside the
	// fingerprint rather than in it.
	ProtocolVersion string
	ServerVersion   string

	// Partial is set when a list goes on beyond what was saved.
	Partial bool

	items []Item
}

// WithItems returns a surface of the same versions that holds items instead.
func (s Surface) WithItems(items []Item) Surface {
	// Items that share a name keep their order: it decides which one a client uses.
	s.items = slices.SortedStableFunc(slices.Values(items), Item.Compare)
	return s
}

// Items returns every item, in order. The caller must not change them.
func (s Surface) Items() []Item { return s.items }

// List returns the items of one kind.
func (s Surface) List(kind Kind) []Item {
	return s.span(func(it Item) int { return Item{Kind: it.Kind}.Compare(Item{Kind: kind}) })
}

// Named returns the items of one kind and name: one, unless the server repeats a name.
func (s Surface) Named(kind Kind, name string) []Item {
	return s.span(func(it Item) int { return it.Compare(Item{Kind: kind, Name: name}) })
}

func (s Surface) span(compare func(Item) int) []Item {
	from := sort.Search(len(s.items), func(i int) bool { return compare(s.items[i]) >= 0 })
	to := sort.Search(len(s.items), func(i int) bool { return compare(s.items[i]) > 0 })
	return s.items[from:to:to]
}

// ItemsAt returns the items that path lies in.
func (s Surface) ItemsAt(path tree.Pointer) []Item {
	switch tokens := path.Tokens(); {
	case len(tokens) > 1 && Kind(tokens[0]).IsList():
		return s.Named(Kind(tokens[0]), tokens[1])
	case len(tokens) > 0:
		return s.List(Kind(tokens[0]))
	default:
		return nil
	}
}

// MapText returns the surface with f applied to every string and member name in it.
func (s Surface) MapText(f func(string) string) Surface {
	items := slices.Clone(s.items)
	for i, it := range items {
		if mapped := it.Definition.MapText(f); !mapped.Equal(it.Definition) {
			items[i] = it.Redefine(mapped)
		}
	}
	s.ServerVersion = f(s.ServerVersion)
	return s.WithItems(items)
}

// Era is one of the two families of protocol revisions.
type Era string

// The eras. A recorded surface that names no revision has neither.
const (
	Legacy Era = "legacy" // opens with initialize
	Modern Era = "modern" // stateless, from 2026-07-28
)

// Era returns the era in which the surface was seen.
func (s Surface) Era() Era {
	switch {
	case s.ProtocolVersion == "":
		return ""
	case s.ProtocolVersion >= "2026-07-28":
		return Modern
	default:
		return Legacy
	}
}

// Overlay returns s, and the items of base whose names s lacks.
func (s Surface) Overlay(base Surface) Surface {
	items := slices.DeleteFunc(slices.Clone(base.Items()), func(it Item) bool { return len(s.Named(it.Kind, it.Name)) > 0 })
	return s.WithItems(append(items, s.Items()...))
}
