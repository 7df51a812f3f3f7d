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

// Node is a value in a document. Reading one as the wrong type gives a zero
// value and leaves a complaint, with its line, in the document.
type Node struct {
	Value *tree.Value
	At    tree.Pointer
	doc   *document
}

// Root returns that of n's document.
func (n Node) Root() Node { return Node{Value: n.doc.value, doc: n.doc} }

// Err returns the first complaint about n's document.
func (n Node) Err() error { return n.doc.err }

// InYAML reports whether n was read from YAML.
func (n Node) InYAML() bool { return n.doc.yaml != nil }

// Get follows a path of keys. A value that is not there is absent.
func (n Node) Get(names ...string) Node {
	for _, name := range names {
		n = Node{n.Value.Get(name), n.At.Child(name), n.doc}
	}
	return n
}

// IsSet reports whether n is there and not null.
func (n Node) IsSet() bool { return n.Value.Kind() > tree.Null }

// Line is that of the nearest value that is there.
func (n Node) Line() int {
	at := n.At
	for at != "" && n.doc.lines[string(at)] == 0 {
		at = at.Parent()
	}
	return max(1, n.doc.lines[string(at)])
}

// Expect complains of a value that is set and of another kind.
func (n Node) Expect(kind tree.Kind, what string) {
	if n.IsSet() && n.Value.Kind() != kind {
		name := "the file"
		if n.At != "" {
			name = fmt.Sprintf("%q", strings.Join(n.At.Tokens(), "."))
		}
		n.Failf("%s must be %s", name, what)
	}
}

// Text accepts numbers and booleans too, as clients do.
func (n Node) Text() string {
	if kind := n.Value.Kind(); kind == tree.Number || kind == tree.Bool {
		return n.Value.String()
	}
	n.Expect(tree.String, "text")
	return n.Value.Text()
}

// Bool reads a boolean.
func (n Node) Bool(otherwise bool) bool {
	n.Expect(tree.Bool, "true or false")
	return n.Value.Bool(otherwise)
}

// Duration is zero if n is not set.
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
		items[i] = Node{v, n.At.Index(i), n.doc}
	}
	return items
}

// Texts reads a list of text.
func (n Node) Texts() (texts []string) {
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

// Only refuses members with other names than these.
func (n Node) Only(known ...string) {
	for name, member := range n.Members() {
		if !slices.Contains(known, name) {
			member.FailAtKey("unknown key %q%s", name, suggest.Instead(name, known))
		}
	}
}

// OneOf reads one of some words. what says what they are.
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
