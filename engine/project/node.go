package project

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/internal/suggest"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// node is a value in a document. Reading one as the wrong type gives a zero
// value and leaves a complaint, with its line, in the document.
type node struct {
	value *tree.Value
	at    tree.Pointer
	doc   *document
}

func (d *document) root() node { return node{value: d.value, doc: d} }

func (n node) get(names ...string) node {
	for _, name := range names {
		n = node{n.value.Get(name), n.at.Child(name), n.doc}
	}
	return n
}

// set reports whether n is there and not null.
func (n node) set() bool { return n.value.Kind() > tree.Null }

func (n node) line() int {
	at := n.at
	for at != "" && n.doc.lines[string(at)] == 0 {
		at = at.Parent()
	}
	return max(1, n.doc.lines[string(at)])
}

func (n node) expect(kind tree.Kind, what string) {
	if n.set() && n.value.Kind() != kind {
		name := "the file"
		if n.at != "" {
			name = fmt.Sprintf("%q", strings.Join(n.at.Tokens(), "."))
		}
		n.failf("%s must be %s", name, what)
	}
}

// text accepts numbers and booleans too, as clients do.
func (n node) text() string {
	if kind := n.value.Kind(); kind == tree.Number || kind == tree.Bool {
		return n.value.String()
	}
	n.expect(tree.String, "text")
	return n.value.Text()
}

func (n node) flag(otherwise bool) bool {
	n.expect(tree.Bool, "true or false")
	return n.value.Bool(otherwise)
}

func (n node) duration() time.Duration {
	d, err := time.ParseDuration(n.text())
	if n.set() && (err != nil || d <= 0) {
		n.failf("%q must be a duration such as 90s or 2m", n.at.Last())
	}
	return d
}

func (n node) items() []node {
	n.expect(tree.Array, "a list")
	items := make([]node, len(n.value.Items()))
	for i, v := range n.value.Items() {
		items[i] = node{v, n.at.Index(i), n.doc}
	}
	return items
}

func (n node) texts() (texts []string) {
	for _, item := range n.items() {
		if !item.set() {
			item.failf("%q has an empty item", n.at.Last())
		}
		texts = append(texts, item.text())
	}
	return texts
}

func (n node) members() iter.Seq2[string, node] {
	n.expect(tree.Object, "a map of names to values")
	return func(yield func(string, node) bool) {
		for _, m := range n.value.Members() {
			if !yield(m.Name, n.get(m.Name)) {
				return
			}
		}
	}
}

// only refuses members with other names than these.
func (n node) only(known ...string) {
	for name, member := range n.members() {
		if !slices.Contains(known, name) {
			member.failAtKey("unknown key %q%s", name, suggest.Instead(name, known))
		}
	}
}
