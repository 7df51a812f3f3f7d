package document

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Draft is a config that is being edited. Paste undoes Cut exactly, and Drop undoes Insert.
type Draft struct {
	Name     string // from the root
	Path     string // with links followed, so that a link stays one
	Original []byte // nil if there is no file
	// Text has neither the file's byte order mark nor, if crlf, its carriage
	// returns: what one checkout cuts, another with other line ends may paste.
	Text string

	format format
	wanted [][]string
	opened string // the first Text
	crlf   bool
	err    error // the first edit that failed
}

// Open returns the draft of a file, which need not exist. Root reads it as Parse would.
func Open(root, name string, wanted [][]string) (*Draft, error) {
	d := &Draft{Name: name, Path: filepath.Join(root, name), format: formatOf(name), wanted: wanted}
	path, err := filepath.EvalSymlinks(d.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return d, nil
	} else if err != nil {
		return nil, err
	}
	d.Path = path
	if d.Original, err = os.ReadFile(path); err != nil {
		return nil, err
	}
	if d.Text, err = textfile.Encoding(d.Original).NewDecoder().String(string(d.Original)); err != nil {
		return nil, err
	}
	// Only a line end that no cut can take will tell a later draft the same.
	lasting := strings.HasSuffix(d.Text, "\n") || strings.HasPrefix(d.Text, "{\r\n")
	if lasting && strings.Count(d.Text, "\n") == strings.Count(d.Text, "\r\n") {
		d.Text, d.crlf = strings.ReplaceAll(d.Text, "\r\n", "\n"), true
	}
	d.opened = d.Text
	return d, nil
}

// Content is nil if nothing is left of the file.
func (d *Draft) Content() ([]byte, error) {
	text := d.Text
	switch {
	case !d.Changed():
		return d.Original, d.err
	case strings.TrimSpace(text) == "":
		return nil, d.err
	}
	if d.crlf {
		text = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(text)
	}
	content, err := textfile.Encoding(d.Original).NewEncoder().Bytes([]byte(text))
	return content, cmp.Or(d.err, err)
}

// Changed reports whether the text has been edited.
func (d *Draft) Changed() bool { return d.Text != d.opened }

// Root reads the text as it is now. If that fails, it is absent, and Content says why.
func (d *Draft) Root() Node {
	top, err := Parse([]byte(d.Text), d.Name, d.wanted)
	if err != nil {
		d.err, top = cmp.Or(d.err, err), Node{doc: new(document)}
	}
	return top
}

// Begin gives a JSON file that is blank its value.
func (d *Draft) Begin(value *tree.Value) { d.Text = renderJSON(value, "", "  ") + "\n" }

// find returns the outline that holds a member, and the member's index in it or -1.
func (d *Draft) find(at tree.Pointer) (outline, int) {
	o, _ := d.format.outline(d.Text, at.Parent())
	return o, o.index(at.Last())
}

// Has reports whether a member is there, and can be edited in place.
func (d *Draft) Has(at tree.Pointer) bool {
	_, i := d.find(at)
	return i >= 0
}

// HasPlace reports whether a member could be put there.
func (d *Draft) HasPlace(at tree.Pointer) bool {
	_, ok := d.format.outline(d.Text, at.Parent())
	return ok || d.emptied(at.Parent())
}

// InList reports whether a member is an item of a list, which goes by its "name".
func (d *Draft) InList(at tree.Pointer) bool {
	o, _ := d.find(at)
	return o.list
}

// Offset returns where a member starts in the text, and zero if it is not there.
func (d *Draft) Offset(at tree.Pointer) int {
	if o, i := d.find(at); i >= 0 {
		return o.members[i].start
	}
	return 0
}

func (d *Draft) splice(from, to int, text string) { d.Text = d.Text[:from] + text + d.Text[to:] }

// Insert adds a member before the named one, or else last.
func (d *Draft) Insert(at tree.Pointer, value *tree.Value, before string) {
	o, ok := d.format.outline(d.Text, at.Parent())
	if !ok {
		d.cannotEdit(at)
		return
	}
	if len(o.members) == 0 {
		indent := strings.Repeat("  ", len(at.Tokens())-1)
		d.fill(o, indent+d.render(o, at, value, indent))
	} else if i := o.index(before); i >= 0 {
		m := o.members[i]
		d.splice(m.start, m.start, d.render(o, at, value, d.indent(m))+d.separator(at, m))
	} else {
		m := o.members[len(o.members)-1]
		d.splice(m.end, m.end, d.separator(at, m)+d.render(o, at, value, d.indent(m)))
	}
}

// fill adds the only member.
func (d *Draft) fill(o outline, member string) {
	switch {
	case d.format == jsonFormat:
	case o.open == lineStart(d.Text, o.open):
		member += "\n"
	default:
		member = "\n" + member
	}
	d.splice(o.open, o.open, member)
}

// Replace gives a member another value, and returns the text that it had, comments included.
func (d *Draft) Replace(at tree.Pointer, value *tree.Value) (old string) {
	o, i := d.find(at)
	if i < 0 {
		d.cannotEdit(at)
		return ""
	}
	return d.Overwrite(at, d.render(o, at, value, d.indent(o.members[i])))
}

// Overwrite exchanges the text of a member that is there.
func (d *Draft) Overwrite(at tree.Pointer, text string) (old string) {
	if o, i := d.find(at); i >= 0 {
		m := o.members[i]
		old = d.Text[m.start:m.end]
		d.splice(m.start, m.end, text)
	}
	return old
}

func (d *Draft) cannotEdit(at tree.Pointer) {
	d.err = cmp.Or(d.err, fmt.Errorf("%s: %s cannot be edited in place: write it out, with no alias or inline table", d.Name, at))
}

// Cut removes a member with all that lies between it and the one before, which it names.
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
	case len(o.members) == 1 && o.list:
		from := d.valueAt(at.Parent())
		text = d.Text[from:m.end]
		d.splice(from, m.end, emptyList)
		return text, ""
	case i == 0:
		text = d.Text[m.start:m.end]
		d.Drop(at)
		return text, ""
	}
	previous := o.members[i-1]
	text = d.Text[previous.end:m.end]
	d.splice(previous.end, m.end, "")
	return text, previous.name
}

// emptyList is left of a list in YAML, where nothing at all would be null.
const emptyList = " []"

// valueAt returns where the colon of a key in YAML ends.
func (d *Draft) valueAt(at tree.Pointer) int {
	o, i := d.find(at)
	start := o.members[i].start
	return start + strings.IndexByte(d.Text[start:], ':') + 1
}

func (d *Draft) emptied(at tree.Pointer) bool {
	return d.format == yamlFormat && d.Has(at) && strings.HasPrefix(d.Text[d.valueAt(at):], emptyList)
}

// Paste puts back what Cut took, and puts it last if the member that it followed is gone.
func (d *Draft) Paste(at tree.Pointer, text, after string) {
	o, i := d.find(at.Parent().Child(after))
	if o.list && d.format == yamlFormat && len(o.members) > 0 {
		text = reindented(text, d.indent(o.members[0]))
	}
	switch {
	case d.emptied(at.Parent()):
		from := d.valueAt(at.Parent())
		d.splice(from, from+len(emptyList), text)
	case len(o.members) == 0:
		d.fill(o, strings.TrimPrefix(text, ","))
	case after == "":
		m := o.members[0]
		d.splice(m.start, m.start, strings.Trim(text, ", \t\n")+d.separator(at, m))
	default:
		if i < 0 {
			i = len(o.members) - 1
		}
		d.splice(o.members[i].end, o.members[i].end, text)
	}
}

var itemStart = regexp.MustCompile(`\n( *)-\s`)

// reindented moves an item of a YAML list, which starts on a new line, to the depth of those that are there now.
func reindented(text, indent string) string {
	if m := itemStart.FindStringSubmatch(text); m != nil && !strings.HasPrefix(text, "-") && m[1] != indent {
		return strings.ReplaceAll(text, "\n"+m[1], "\n"+indent)
	}
	return text
}

// Drop removes a member if it is there, and leaves the comments around it.
func (d *Draft) Drop(at tree.Pointer) {
	o, i := d.find(at)
	if i < 0 {
		return
	}
	m, last := o.members[i], i == len(o.members)-1
	before, after := d.Text[:m.start], d.Text[m.end:]
	if d.format == jsonFormat {
		plain, _ := textfile.StripComments([]byte(d.Text))
		without := func(text string, at int) string { return text[:at] + text[at+1:] }
		switch {
		case !last:
			after = without(after, strings.IndexByte(string(plain[m.end:]), ','))
		case i > 0:
			before = without(before, strings.LastIndexByte(string(plain[:m.start]), ','))
		default:
			after = strings.TrimPrefix(after, ",")
		}
	}
	const space = " \t\r\n"
	if !last {
		after = strings.TrimLeft(after, space)
	} else if rest, _, _ := strings.Cut(after, "\n"); strings.Trim(rest, space) == "" {
		before = strings.TrimRight(before, space)
	} else {
		before = strings.TrimRight(before, " \t") // a line end may be closing a comment
	}
	d.Text = before + after
}

func (d *Draft) indent(m span) string { return indentOf(d.Text[lineStart(d.Text, m.start):]) }

// separator returns what goes between a new member and its neighbour.
func (d *Draft) separator(at tree.Pointer, neighbour span) string {
	line := "\n" + d.indent(neighbour)
	switch {
	case d.format == jsonFormat && strings.HasSuffix(d.Text[:neighbour.start], line):
		return "," + line
	case d.format == jsonFormat:
		return ", "
	case d.format == tomlFormat:
		return "\n\n"
	case at.Parent() == "":
		return "\n" + line
	default:
		return line
	}
}

var firstIndent = regexp.MustCompile(`\n([ \t]+)"`)

func (d *Draft) render(o outline, at tree.Pointer, value *tree.Value, indent string) string {
	switch d.format {
	case tomlFormat:
		return renderTable(at, value)
	case yamlFormat:
		if o.list {
			return renderYAML(tree.NewArray(value), indent)
		}
		return renderYAML(tree.NewObject(tree.Member{Name: at.Last(), Value: value}), indent)
	default:
		var key, step string
		if !o.list {
			key = tree.NewString(at.Last()).String() + ": "
		}
		if match := firstIndent.FindStringSubmatch(d.Text); match != nil {
			step = match[1]
		}
		return key + renderJSON(value, indent, step)
	}
}

// Set gives a key of a YAML file a value, and adds the maps that lead to it.
// An absent value removes the key, and the maps that this leaves empty.
func (d *Draft) Set(at tree.Pointer, value *tree.Value) {
	old := d.Root().Value.At(at)
	if old.Equal(value) {
		return
	}
	if parent := at.Parent(); parent != "" && d.Root().Value.At(parent) == nil {
		d.Set(parent, tree.NewObject(tree.Member{Name: at.Last(), Value: value}))
		return
	} else if parent != "" && value == nil && len(d.Root().Value.At(parent).Members()) == 1 {
		d.Set(parent, nil)
		return
	}
	d.Unfold(at.Parent())
	switch {
	case value == nil:
		d.Drop(at)
	case d.Has(at):
		d.Replace(at, value)
	default:
		d.Insert(at, value, "")
	}
}

// Unfold respells the maps in braces that lead to a place in a YAML file. That
// keeps the file's comments, but not its blank lines.
func (d *Draft) Unfold(at tree.Pointer) {
	var top yaml.Node
	if _, ok := outlineYAML(d.Text, at); ok || yaml.Unmarshal([]byte(d.Text), &top) != nil || len(top.Content) == 0 {
		return
	}
	var key *yaml.Node
	for n, path := top.Content[0], at.Tokens(); n != nil; path = path[1:] {
		if n.Style = 0; len(n.Content) == 0 && n.Kind != yaml.AliasNode {
			n.Kind, n.Tag, n.Value = yaml.ScalarNode, "!!null", ""
		}
		if key != nil && n.LineComment != "" {
			key.LineComment, n.LineComment = n.LineComment, ""
		}
		if len(path) == 0 {
			break
		}
		key, n = yamlMember(n, path[0])
	}
	d.Text = encodeYAML(&top)
}
