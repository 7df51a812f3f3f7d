package document

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// The methods in this file edit inside an entry, in any of the formats. They move values as source text, and each can
// be undone from the edited text alone. An item of a list is named by its index.

// Element is an item for a list, or a member for a map.
type Element struct {
	Key    string // empty for an item
	Source string // of the value
}

// Quote returns the source of a string, which is the same in all formats.
func Quote(text string) string { return tree.NewString(text).String() }

// span returns the span of a value, or nil if the text does not spell it out there.
func (d *Draft) span(at tree.Pointer) *span {
	s := d.format.spans(d.Text)
	for _, name := range at.Tokens() {
		s = s.member(name)
	}
	return s
}

// editable is like span, but the edit fails if there is none, and the span is then empty.
func (d *Draft) editable(at tree.Pointer) (_ *span, ok bool) {
	s := d.span(at)
	if s == nil {
		d.cannotEdit(at)
		return new(span), false
	}
	return s, true
}

// Source returns a value as it is written.
func (d *Draft) Source(at tree.Pointer) string {
	s, _ := d.editable(at)
	return d.Text[s.value:s.end]
}

// SetSource replaces the source of a value.
func (d *Draft) SetSource(at tree.Pointer, source string) {
	if s, ok := d.editable(at); ok {
		d.splice(s.value, s.end, source)
	}
}

// Rename gives a member another key, in the same quotes.
func (d *Draft) Rename(at tree.Pointer, key string) {
	s, _ := d.editable(at)
	for _, old := range slices.Backward(s.keys) {
		d.splice(old[0], old[1], strings.Replace(d.Text[old[0]:old[1]], s.name, key, 1))
	}
}

// Prepend puts elements at the start of a list or map. If there is none, it makes one after the member named after.
//
// [Draft.Take] must tell a list that Prepend made from one that was there but empty. So the
// elements in the second have a space on either side, and those in the first have none.
func (d *Draft) Prepend(at tree.Pointer, after string, elements ...Element) {
	if len(elements) == 0 {
		return
	}
	var texts []string
	for _, e := range elements {
		texts = append(texts, d.spell(e))
	}
	s := d.span(at)
	switch {
	case s == nil:
		d.create(at, after, texts, elements[0].Key == "")
	case len(s.members) > 0:
		separator := d.separatorAt(s, s.members[0])
		d.insertText(s.members[0].start, strings.Join(texts, separator)+separator)
	case s.flow:
		d.insertText(s.value+1, " "+strings.Join(texts, ", ")+" ")
	default:
		d.cannotEdit(at)
	}
}

// create adds a list or map with these elements after a member of its parent.
func (d *Draft) create(at tree.Pointer, after string, texts []string, isList bool) {
	parent, _ := d.editable(at.Parent())
	previous := parent.member(after)
	if previous == nil {
		d.cannotEdit(at)
		return
	}
	separator := d.separatorAt(parent, previous)
	member := d.spell(Element{Key: at.Last(), Source: "{" + strings.Join(texts, ", ") + "}"})
	if isList {
		member = d.spell(Element{Key: at.Last(), Source: "[" + strings.Join(texts, ", ") + "]"})
	} else if d.format == yamlFormat && !parent.flow { // in braces, a URL would need quotes
		member = strings.Join(slices.Insert(texts, 0, at.Last()+":"), separator+"  ")
	}
	end := previous.end
	if !parent.flow { // a comment stays on its line
		restOfLine, _, _ := strings.Cut(d.Text[end:], "\n")
		end += len(restOfLine)
	}
	d.insertText(end, separator+member)
}

func (d *Draft) spell(e Element) string {
	switch {
	case e.Key == "":
		return e.Source
	case d.format == tomlFormat:
		return tomlKey(e.Key) + " = " + e.Source
	case d.format == yamlFormat:
		return e.Key + ": " + e.Source
	default:
		return Quote(e.Key) + ": " + e.Source
	}
}

// separatorAt returns what goes between a member of s and a new neighbour, in the layout of that member.
func (d *Draft) separatorAt(s, member *span) string {
	lead := d.Text[lineStart(d.Text, member.start):member.start]
	switch {
	case s.flow && strings.TrimSpace(lead) == "":
		return ",\n" + lead
	case s.flow:
		return ", "
	case d.format == yamlFormat && !s.isList: // the map may start behind the dash of an item
		return "\n" + strings.ReplaceAll(lead, "-", " ")
	default:
		return "\n" + lead
	}
}

// Take removes the named elements from a list or map, and so undoes [Draft.Prepend].
// If nothing is left, the list or map goes too, unless Prepend had found it empty.
func (d *Draft) Take(at tree.Pointer, names ...string) {
	if len(names) == 0 {
		return
	}
	s, ok := d.editable(at)
	if !ok {
		return
	}
	if slices.ContainsFunc(s.members, func(m *span) bool { return !slices.Contains(names, m.name) }) {
		for _, m := range slices.Backward(s.members) {
			if slices.Contains(names, m.name) {
				d.takeElement(at.Child(m.name))
			}
		}
		return
	}
	if s.flow && len(s.members) > 0 {
		first, last := s.members[0], s.members[len(s.members)-1]
		if d.Text[s.value+1:first.start] == " " && d.Text[last.end] == ' ' {
			d.splice(s.value+1, last.end+1, "")
			return
		}
	}
	d.takeWithGapBefore(at)
}

// takeElement removes an element that is not the only one, with the gap that follows it.
func (d *Draft) takeElement(at tree.Pointer) {
	parent, _ := d.editable(at.Parent())
	i := slices.Index(parent.members, parent.member(at.Last()))
	if i < 0 || i == len(parent.members)-1 {
		d.takeWithGapBefore(at)
		return
	}
	d.splice(parent.members[i].start, parent.members[i+1].start, "")
}

// takeWithGapBefore removes a member with the gap before it, but leaves a comment in that gap.
func (d *Draft) takeWithGapBefore(at tree.Pointer) {
	parent, _ := d.editable(at.Parent())
	m := parent.member(at.Last())
	switch i := slices.Index(parent.members, m); {
	case i < 0:
		d.cannotEdit(at)
	case i == 0 && len(parent.members) > 1 && d.format != tomlFormat:
		d.splice(m.start, parent.members[1].start, "")
	case !parent.flow:
		end := m.end
		if end == 0 && len(m.members) > 0 { // a table under a header of its own
			end = m.members[len(m.members)-1].end
		}
		from := max(lineStart(d.Text, m.start)-1, 0)
		d.splice(from, max(from, end), "")
	case i > 0 && strings.TrimSpace(d.Text[parent.members[i-1].end:m.start]) == ",":
		d.splice(parent.members[i-1].end, m.end, "")
	case d.format == jsonFormat:
		d.Remove(at)
	default:
		d.cannotEdit(at)
	}
}
