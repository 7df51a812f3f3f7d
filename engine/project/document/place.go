package document

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// source is where a value was written in YAML. An item of a list has no key.
type source struct{ key, value *yaml.Node }

// locate notes the source of n and of all in it. The first of several wins, as in a merge.
func (d *document) locate(key, n *yaml.Node, at tree.Pointer) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if key == nil || key.Tag != "!!merge" {
		if _, known := d.yaml[at]; known {
			return
		}
		d.yaml[at] = source{key, n}
	}
	switch {
	case n.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			if pair[0].Tag == "!!merge" {
				defer d.locate(pair[0], pair[1], at)
			} else {
				d.locate(pair[0], pair[1], at.Child(pair[0].Value))
			}
		}
	case key != nil && key.Tag == "!!merge":
		for _, merged := range n.Content {
			d.locate(key, merged, at)
		}
	default:
		for i, item := range n.Content {
			d.locate(nil, item, at.Index(i))
		}
	}
}

// Failf complains of the value.
func (n Node) Failf(format string, args ...any) { n.failAt(n.doc.yaml[n.At].value, format, args...) }

// FailAtKey complains of its key.
func (n Node) FailAtKey(format string, args ...any) { n.failAt(n.doc.yaml[n.At].key, format, args...) }

func (n Node) failAt(at *yaml.Node, format string, args ...any) {
	place := fmt.Sprintf("line %d", n.Line())
	if at != nil && at.Kind == yaml.ScalarNode {
		place = fmt.Sprintf("line %d, column %d", at.Line, at.Column)
	}
	if n.doc.err == nil {
		n.doc.err = fmt.Errorf("%s: %s: %w", n.doc.name, place, fmt.Errorf(format, args...))
	}
}

// FailInText complains of the character at an offset in a text. Quoting and
// folding only add characters and change spaces, so it finds the others in turn.
func (n Node) FailInText(offset int, problem error) {
	at := *n.doc.yaml[n.At].value
	pending := []rune(strings.Join(strings.Fields(n.Text()[:offset]), ""))
	switch {
	case at.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		at.Line, at.Column = at.Line+1, 1
	case at.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		at.Column++
	}
	from := at
	for i, line := range strings.Split(string(n.doc.text), "\n") {
		for column, r := range []rune(line) {
			switch {
			case i+1 < from.Line, i+1 == from.Line && column+1 < from.Column, unicode.IsSpace(r):
			case len(pending) == 0:
				if offset < len(n.Text()) {
					at.Line, at.Column = i+1, column+1
				}
				n.failAt(&at, "%w", problem)
				return
			case r == pending[0]:
				pending, at.Line, at.Column = pending[1:], i+1, column+2
			}
		}
	}
	n.failAt(&at, "%w", problem)
}

// Typed returns a YAML value with its numbers as numbers.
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
	}
	if source := n.doc.yaml[n.At].value; source == nil || source.Tag != "!!int" && source.Tag != "!!float" {
		return n.Value
	}
	number, err := tree.Parse([]byte(n.Text()))
	if err != nil {
		n.Failf("write %s as a plain decimal number, or in quotes if it is text", n.Text())
	}
	return number
}
