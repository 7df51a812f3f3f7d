package document

import (
	"bytes"
	"fmt"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

func (d *Draft) splice(from, to int, text string) { d.Text = d.Text[:from] + text + d.Text[to:] }

func (d *Draft) insertText(at int, text string) { d.splice(at, at, text) }

func (d *Draft) cannotEdit(at tree.Pointer) {
	d.fail(fmt.Errorf("%s: %s cannot be edited in place: write it out, with no alias or inline table", d.Name, at))
}

// SetRoot replaces the whole text of a JSON file with a value.
func (d *Draft) SetRoot(value *tree.Value) { d.Text = renderJSON(value, "", "  ") + "\n" }

// Insert adds a member before the one named before, or last if there is none of that name.
func (d *Draft) Insert(at tree.Pointer, value *tree.Value, before string) {
	o, ok := d.format.outline(d.Text, at.Parent())
	if !ok {
		d.cannotEdit(at)
		return
	}
	if len(o.members) == 0 {
		indent := strings.Repeat("  ", len(at.Tokens())-1)
		d.insertOnlyMember(o, indent+d.render(o, at, value, indent))
		return
	}
	if i := o.index(before); i >= 0 {
		next := o.members[i]
		d.insertText(next.start, d.render(o, at, value, d.indent(next))+d.separator(at, next))
		return
	}
	last := o.members[len(o.members)-1]
	d.insertText(last.end, d.separator(at, last)+d.render(o, at, value, d.indent(last)))
}

// insertOnlyMember puts the text of a member into an empty map or list.
func (d *Draft) insertOnlyMember(o outline, member string) {
	switch {
	case d.format == jsonFormat:
		d.insertText(o.open, member)
	case o.open == lineStart(d.Text, o.open):
		d.insertText(o.open, member+"\n")
	default:
		d.insertText(o.open, "\n"+member)
	}
}

// Replace gives a member another value, and returns the text that it had, comments included.
func (d *Draft) Replace(at tree.Pointer, value *tree.Value) (old string) {
	o, i := d.find(at)
	if i < 0 {
		d.cannotEdit(at)
		return ""
	}
	return d.ReplaceText(at, d.render(o, at, value, d.indent(o.members[i])))
}

// ReplaceText gives a member another text, key included, and returns the text that it had.
// It does nothing if the member is not there.
func (d *Draft) ReplaceText(at tree.Pointer, text string) (old string) {
	o, i := d.find(at)
	if i < 0 {
		return ""
	}
	m := o.members[i]
	old = d.Text[m.start:m.end]
	d.splice(m.start, m.end, text)
	return old
}

// Cut removes a member, which must be there, with the comments and white space between it and the previous member.
// It returns the removed text and the name of the previous member, which [Draft.Paste] needs.
func (d *Draft) Cut(at tree.Pointer) (text, after string) {
	o, i := d.find(at)
	m := o.members[i]
	switch {
	case len(o.members) == 1 && d.format == jsonFormat:
		if strings.HasPrefix(d.Text[m.end:], ",") {
			m.end++
		}
		text = d.Text[o.open:m.end]
		d.splice(o.open, m.end, "")
		return text, ""
	case len(o.members) == 1 && o.isList:
		from := d.afterColon(at.Parent())
		text = d.Text[from:m.end]
		d.splice(from, m.end, emptyList)
		return text, ""
	case i == 0:
		text = d.Text[m.start:m.end]
		d.Remove(at)
		return text, ""
	}
	previous := o.members[i-1]
	text = d.Text[previous.end:m.end]
	d.splice(previous.end, m.end, "")
	return text, previous.name
}

// emptyList is what Cut leaves of a YAML list when it takes the last item. Nothing at all would mean null.
const emptyList = " []"

// afterColon returns the offset that follows the colon of a YAML key.
func (d *Draft) afterColon(at tree.Pointer) int {
	o, i := d.find(at)
	start := o.members[i].start
	return start + strings.IndexByte(d.Text[start:], ':') + 1
}

// isEmptiedList reports whether a member is a YAML list as Cut leaves it without items.
func (d *Draft) isEmptiedList(at tree.Pointer) bool {
	return d.format == yamlFormat && d.Has(at) && strings.HasPrefix(d.Text[d.afterColon(at):], emptyList)
}

// Paste puts back what [Draft.Cut] returned. If the member named after is gone, the text goes last.
func (d *Draft) Paste(at tree.Pointer, text, after string) {
	o, previous := d.find(at.Parent().Child(after))
	if o.isList && d.format == yamlFormat && len(o.members) > 0 {
		text = reindent(text, d.indent(o.members[0]))
	}
	switch {
	case d.isEmptiedList(at.Parent()):
		from := d.afterColon(at.Parent())
		d.splice(from, from+len(emptyList), text)
	case len(o.members) == 0:
		d.insertOnlyMember(o, strings.TrimPrefix(text, ","))
	case after == "":
		first := o.members[0]
		d.insertText(first.start, strings.Trim(text, ", \t\n")+d.separator(at, first))
	case previous < 0:
		d.insertText(o.members[len(o.members)-1].end, text)
	default:
		d.insertText(o.members[previous].end, text)
	}
}

var itemStart = lazyregexp.New(`\n( *)-\s`)

// reindent moves an item of a YAML list to the indentation that the list has now, if the item starts on a new line.
func reindent(item, indent string) string {
	match := itemStart.FindStringSubmatch(item)
	if match == nil || strings.HasPrefix(item, "-") {
		return item
	}
	return strings.ReplaceAll(item, "\n"+match[1], "\n"+indent)
}

// Remove removes a member if it is there, and leaves the comments around it.
func (d *Draft) Remove(at tree.Pointer) {
	o, i := d.find(at)
	if i < 0 {
		return
	}
	m := o.members[i]
	isLast := i == len(o.members)-1
	before, after := d.Text[:m.start], d.Text[m.end:]
	if d.format == jsonFormat {
		// One comma goes too. Without comments the text has the same offsets, and no comma but its own.
		plain, _ := textfile.StripComments([]byte(d.Text))
		switch {
		case !isLast:
			after = withoutByte(after, bytes.IndexByte(plain[m.end:], ','))
		case i > 0:
			before = withoutByte(before, bytes.LastIndexByte(plain[:m.start], ','))
		default:
			after = strings.TrimPrefix(after, ",")
		}
	}
	const space = " \t\r\n"
	restOfLine, _, _ := strings.Cut(after, "\n")
	switch {
	case !isLast:
		after = strings.TrimLeft(after, space)
	case strings.Trim(restOfLine, space) == "":
		before = strings.TrimRight(before, space)
	default:
		before = strings.TrimRight(before, " \t") // a line end may be closing a comment
	}
	d.Text = before + after
}

func withoutByte(text string, at int) string { return text[:at] + text[at+1:] }

// indent returns the indentation of the line on which a member starts.
func (d *Draft) indent(m extent) string { return indentOf(d.Text[lineStart(d.Text, m.start):]) }

// separator returns what goes between a new member and its neighbour.
func (d *Draft) separator(at tree.Pointer, neighbour extent) string {
	newLine := "\n" + d.indent(neighbour)
	switch {
	case d.format == jsonFormat && strings.HasSuffix(d.Text[:neighbour.start], newLine):
		return "," + newLine
	case d.format == jsonFormat:
		return ", "
	case d.format == tomlFormat:
		return "\n\n"
	case at.Parent() == "":
		return "\n" + newLine
	default:
		return newLine
	}
}

// firstIndent finds the indentation of the first key in a JSON file, which is taken for that of each level.
var firstIndent = lazyregexp.New(`\n([ \t]+)"`)

// render formats a member of the map or list o, with its key, in the draft's format.
func (d *Draft) render(o outline, at tree.Pointer, value *tree.Value, indent string) string {
	switch d.format {
	case tomlFormat:
		return renderTable(at, value)
	case yamlFormat:
		if o.isList {
			return renderYAML(tree.NewArray(value), indent)
		}
		return renderYAML(tree.NewObject(tree.Member{Name: at.Last(), Value: value}), indent)
	default:
		var key, step string
		if !o.isList {
			key = tree.NewString(at.Last()).String() + ": "
		}
		if match := firstIndent.FindStringSubmatch(d.Text); match != nil {
			step = match[1]
		}
		return key + renderJSON(value, indent, step)
	}
}

// Set gives a key of a YAML file a value, and adds the maps that lead to it.
// A nil value removes the key, and the maps that this leaves empty.
func (d *Draft) Set(at tree.Pointer, value *tree.Value) {
	root := d.Root().Value
	if root.At(at).Equal(value) {
		return
	}
	parent := at.Parent()
	if parent != "" && root.At(parent) == nil {
		d.Set(parent, tree.NewObject(tree.Member{Name: at.Last(), Value: value}))
		return
	}
	if parent != "" && value == nil && len(root.At(parent).Members()) == 1 {
		d.Set(parent, nil)
		return
	}
	d.UseBlockStyle(parent)
	switch {
	case value == nil:
		d.Remove(at)
	case d.Has(at):
		d.Replace(at, value)
	default:
		d.Insert(at, value, "")
	}
}

// UseBlockStyle makes a place in a YAML file editable, by rewriting the maps in braces that lead to it
// with one member on each line. If it has to do so, the file keeps its comments, but not its blank lines.
func (d *Draft) UseBlockStyle(at tree.Pointer) {
	if _, editable := outlineYAML(d.Text, at); editable {
		return
	}
	var top yaml.Node
	if err := yaml.Unmarshal([]byte(d.Text), &top); err != nil || len(top.Content) == 0 {
		return
	}
	n := top.Content[0]
	toBlockStyle(n)
	for _, name := range at.Tokens() {
		key, value := yamlMember(n, name)
		if value == nil {
			break
		}
		toBlockStyle(value)
		if value.LineComment != "" { // only the key is left on that line
			key.LineComment = value.LineComment
			value.LineComment = ""
		}
		n = value
	}
	d.Text = encodeYAML(&top)
}

// toBlockStyle also turns an empty map into an empty value, since the encoder would write {} again.
func toBlockStyle(n *yaml.Node) {
	n.Style = blockStyle
	if len(n.Content) == 0 && n.Kind != yaml.AliasNode {
		n.Kind = yaml.ScalarNode
		n.Tag = "!!null"
		n.Value = ""
	}
}
