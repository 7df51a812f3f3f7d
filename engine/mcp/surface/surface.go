// Package surface holds what an MCP server declares, and fingerprints it.
//
// A [Surface] is a sorted list of items. Each [Item] is one definition that a model can read: a tool, a prompt,
// the server's instructions and so on. An item has a [Hash], and [Surface.Root] combines those into one.
//
// [Parse] builds a surface from JSON text. [FromHandshake] and [FromPage] build one from a live server's results.
// The package does no I/O.
//
// The fingerprints are stored in lockfiles, so the way they are computed never
// changes within a lockfile version. docs/lockfile.md specifies it.
package surface

import (
	"cmp"
	"slices"
	"sort"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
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

// Kinds lists the parts in the order in which a surface holds them.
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

// Sent records how a live server sent a definition, so that the proxy can relay it unchanged and in order.
type Sent struct {
	Bytes []byte // may hold secrets
	Index int    // in the server's list
}

// Redefine returns the item with a new definition, such as a redacted one. It keeps the bytes that were sent.
func (it Item) Redefine(definition *tree.Value) Item {
	redefined := NewItem(it.Kind, definition)
	redefined.Sent = it.Sent
	return redefined.Bounded()
}

// NewItem fingerprints a definition. A resource's size and modification time are left out, since they change in use.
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

var timestamp = lazyregexp.New(`^\d[\dTZ:+. -]*$`)

// withoutLiveData removes a resource's size and modification time, but only if they are a number and a
// timestamp. Any other text in those members would reach the model without a fingerprint.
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
	const parameterDepth = 3 // inputSchema, properties, and each parameter
	if description := it.Definition.Get("description").Text(); description != "" {
		return description + "\n" + it.Definition.With("description", nil).Outline(parameterDepth)
	}
	return cmp.Or(it.Definition.Text(), it.Definition.Outline(parameterDepth))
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

	// Partial is set when a saved list has further pages.
	Partial bool

	items []Item
}

// WithItems returns a copy of s that holds items in place of its own.
func (s Surface) WithItems(items []Item) Surface {
	// Items that share a name keep their order: it decides which one a client uses.
	s.items = slices.SortedStableFunc(slices.Values(items), Item.Compare)
	return s
}

// Items returns every item, in order. The caller must not change them.
func (s Surface) Items() []Item { return s.items }

// List returns the items of one kind.
func (s Surface) List(kind Kind) []Item {
	return s.search(func(it Item) int { return Item{Kind: it.Kind}.Compare(Item{Kind: kind}) })
}

// Named returns the items of one kind and name: one, unless the server repeats a name.
func (s Surface) Named(kind Kind, name string) []Item {
	return s.search(func(it Item) int { return it.Compare(Item{Kind: kind, Name: name}) })
}

// search returns the run of items for which compare returns zero.
func (s Surface) search(compare func(Item) int) []Item {
	from := sort.Search(len(s.items), func(i int) bool { return compare(s.items[i]) >= 0 })
	to := sort.Search(len(s.items), func(i int) bool { return compare(s.items[i]) > 0 })
	return s.items[from:to:to]
}

// ItemsAt returns the items that path points to, or into.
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

// Overlay returns s with the items of base added, except those that s has under the same kind and name.
func (s Surface) Overlay(base Surface) Surface {
	var items []Item
	for _, it := range base.items {
		if len(s.Named(it.Kind, it.Name)) == 0 {
			items = append(items, it)
		}
	}
	return s.WithItems(append(items, s.items...))
}
