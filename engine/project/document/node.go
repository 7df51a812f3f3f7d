package document

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/internal/suggest"
)

// Node is a value in a document, or the place of an absent one. Reading a Node as
// the wrong type returns a zero value and records an error, which [Node.Err] returns.
type Node struct {
	Value *tree.Value
	At    tree.Pointer
	doc   *document
}

// Root returns the root of n's document.
func (n Node) Root() Node { return Node{Value: n.doc.value, doc: n.doc} }

// InYAML reports whether n was read from YAML.
func (n Node) InYAML() bool { return n.doc.yaml != nil }

// Get follows a path of keys. If there is no such member, the result has a nil Value.
func (n Node) Get(names ...string) Node {
	for _, name := range names {
		n = Node{Value: n.Value.Get(name), At: n.At.Child(name), doc: n.doc}
	}
	return n
}

// IsSet reports whether n is there and not null.
func (n Node) IsSet() bool { return n.Value.Kind() > tree.Null }

// Line returns the line of n. For an absent value, it returns the line of the nearest value that would hold it.
func (n Node) Line() int {
	at := n.At
	for at != "" && n.doc.lines[at] == 0 {
		at = at.Parent()
	}
	return max(1, n.doc.lines[at])
}

// Expect records an error if n is set and of another kind. what names the kind for the user.
func (n Node) Expect(kind tree.Kind, what string) {
	if n.IsSet() && n.Value.Kind() != kind {
		name := "the file"
		if n.At != "" {
			name = fmt.Sprintf("%q", strings.Join(n.At.Tokens(), "."))
		}
		n.Failf("%s must be %s", name, what)
	}
}

// Text reads a string. It accepts numbers and booleans too, as clients do.
func (n Node) Text() string {
	if kind := n.Value.Kind(); kind == tree.Number || kind == tree.Bool {
		return n.Value.String()
	}
	n.Expect(tree.String, "text")
	return n.Value.Text()
}

// Bool reads a boolean, and returns otherwise if n is not set.
func (n Node) Bool(otherwise bool) bool {
	n.Expect(tree.Bool, "true or false")
	return n.Value.Bool(otherwise)
}

// Duration reads a positive duration, and returns zero if n is not set.
func (n Node) Duration() time.Duration {
	d, err := time.ParseDuration(n.Text())
	if n.IsSet() && (err != nil || d <= 0) {
		n.Failf("%q must be a duration such as 90s or 2m", n.At.Last())
	}
	return d
}

// Items reads a list.
func (n Node) Items() []Node {
	n.Expect(tree.Array, "a list")
	items := make([]Node, len(n.Value.Items()))
	for i, v := range n.Value.Items() {
		items[i] = Node{Value: v, At: n.At.Index(i), doc: n.doc}
	}
	return items
}

// Texts reads a list of strings. It returns nil for an empty list.
func (n Node) Texts() []string {
	var texts []string
	for _, item := range n.Items() {
		if !item.IsSet() {
			item.Failf("%q has an empty item", n.At.Last())
		}
		texts = append(texts, item.Text())
	}
	return texts
}

// Members reads a map, in the order of its names.
func (n Node) Members() iter.Seq2[string, Node] {
	n.Expect(tree.Object, "a map of names to values")
	return func(yield func(string, Node) bool) {
		for _, m := range n.Value.Members() {
			if !yield(m.Name, n.Get(m.Name)) {
				return
			}
		}
	}
}

// Only records an error if n has a key that is not among the known ones.
func (n Node) Only(known ...string) {
	for name, member := range n.Members() {
		if !slices.Contains(known, name) {
			member.FailAtKey("unknown key %q%s", name, suggest.Instead(name, known))
		}
	}
}

// OneOf reads a string that must be one of the known ones. what names their kind for the user.
func OneOf[T ~string](n Node, what string, known []T) T {
	var names []string
	for _, k := range known {
		names = append(names, string(k))
	}
	if !slices.Contains(names, n.Text()) {
		n.Failf("unknown %s %q%s", what, n.Text(), suggest.Instead(n.Text(), names))
	}
	return T(n.Text())
}

// Typed returns n's value with its YAML numbers as numbers. In Value they are strings.
func (n Node) Typed() *tree.Value {
	switch n.Value.Kind() {
	case tree.Array:
		var items []*tree.Value
		for _, item := range n.Items() {
			items = append(items, item.Typed())
		}
		return tree.NewArray(items...)
	case tree.Object:
		var members []tree.Member
		for name, member := range n.Members() {
			members = append(members, tree.Member{Name: name, Value: member.Typed()})
		}
		return tree.NewObject(members...)
	default:
		return n.typedScalar()
	}
}

func (n Node) typedScalar() *tree.Value {
	source := n.doc.yaml[n.At].value
	isNumber := source != nil && (source.Tag == "!!int" || source.Tag == "!!float")
	if !isNumber {
		return n.Value
	}
	number, err := tree.Parse([]byte(n.Text()))
	if err != nil {
		n.Failf("write %s as a plain decimal number, or in quotes if it is text", n.Text())
	}
	return number
}
