package project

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

// draft is a config that is being edited a member at a time, so that every
// other byte stays. paste undoes cut exactly, and drop undoes insert.
type draft struct {
	name     string // from the root
	path     string // with links followed, so that a link stays one
	format   format
	original []byte // nil if there is no file
	// text has neither the file's byte order mark nor, if crlf, its carriage
	// returns: what one checkout cuts, another with other line ends may paste.
	text, opened string
	crlf         bool
	err          error // the first edit that failed
}

func openDraft(root, name string) (*draft, error) {
	d := &draft{name: name, path: filepath.Join(root, name), format: formatOf(name)}
	path, err := filepath.EvalSymlinks(d.path)
	if errors.Is(err, fs.ErrNotExist) {
		return d, nil
	} else if err != nil {
		return nil, err
	}
	d.path = path
	if d.original, err = os.ReadFile(path); err != nil {
		return nil, err
	}
	if d.text, err = textfile.Encoding(d.original).NewDecoder().String(string(d.original)); err != nil {
		return nil, err
	}
	// Only a line end that no cut can take will tell a later draft the same.
	lasting := strings.HasSuffix(d.text, "\n") || strings.HasPrefix(d.text, "{\r\n")
	if lasting && strings.Count(d.text, "\n") == strings.Count(d.text, "\r\n") {
		d.text, d.crlf = strings.ReplaceAll(d.text, "\r\n", "\n"), true
	}
	d.opened = d.text
	return d, nil
}

// content is nil if nothing is left of the file.
func (d *draft) content() ([]byte, error) {
	text := d.text
	switch {
	case text == d.opened:
		return d.original, d.err
	case strings.TrimSpace(text) == "":
		return nil, d.err
	}
	if d.crlf {
		text = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(text)
	}
	content, err := textfile.Encoding(d.original).NewEncoder().Bytes([]byte(text))
	return content, cmp.Or(d.err, err)
}

func (d *draft) root() node {
	doc, err := parseDocument([]byte(d.text), d.name, clientOf(d.name).wanted())
	if err != nil {
		d.err, doc = cmp.Or(d.err, err), new(document)
	}
	return doc.root()
}

// find returns the outline that holds a member, and the member's index in it or -1.
func (d *draft) find(at tree.Pointer) (outline, int) {
	o, _ := d.format.outline(d.text, at.Parent())
	return o, o.index(at.Last())
}

func (d *draft) has(at tree.Pointer) bool {
	_, i := d.find(at)
	return i >= 0
}

func (d *draft) splice(from, to int, text string) { d.text = d.text[:from] + text + d.text[to:] }

// insert adds a member before the named one, or else last.
func (d *draft) insert(at tree.Pointer, value *tree.Value, before string) {
	o, ok := d.format.outline(d.text, at.Parent())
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
func (d *draft) fill(o outline, member string) {
	switch {
	case d.format == jsonFormat:
	case o.open == lineStart(d.text, o.open):
		member += "\n"
	default:
		member = "\n" + member
	}
	d.splice(o.open, o.open, member)
}

// replace gives a member another value, and returns the text that it had, comments included.
func (d *draft) replace(at tree.Pointer, value *tree.Value) (old string) {
	o, i := d.find(at)
	if i < 0 {
		d.cannotEdit(at)
		return ""
	}
	return d.overwrite(at, d.render(o, at, value, d.indent(o.members[i])))
}

// overwrite exchanges the text of a member that is there.
func (d *draft) overwrite(at tree.Pointer, text string) (old string) {
	if o, i := d.find(at); i >= 0 {
		m := o.members[i]
		old = d.text[m.start:m.end]
		d.splice(m.start, m.end, text)
	}
	return old
}

func (d *draft) cannotEdit(at tree.Pointer) {
	d.err = cmp.Or(d.err, fmt.Errorf("%s: %s cannot be edited in place: write it out, with no alias or inline table", d.name, at))
}

// cut removes a member with all that lies between it and the one before, which it names.
func (d *draft) cut(at tree.Pointer) (text, after string) {
	o, i := d.find(at)
	m := o.members[i]
	switch {
	case len(o.members) == 1 && d.format == jsonFormat:
		if strings.HasPrefix(d.text[m.end:], ",") {
			m.end++
		}
		text = d.text[o.open:m.end]
		d.splice(o.open, m.end, "")
		return text, ""
	case len(o.members) == 1 && o.list:
		from := d.valueAt(at.Parent())
		text = d.text[from:m.end]
		d.splice(from, m.end, emptyList)
		return text, ""
	case i == 0:
		text = d.text[m.start:m.end]
		d.drop(at)
		return text, ""
	}
	previous := o.members[i-1]
	text = d.text[previous.end:m.end]
	d.splice(previous.end, m.end, "")
	return text, previous.name
}

// emptyList is left of a list in YAML, where nothing at all would be null.
const emptyList = " []"

// valueAt returns where the colon of a key in YAML ends.
func (d *draft) valueAt(at tree.Pointer) int {
	o, i := d.find(at)
	start := o.members[i].start
	return start + strings.IndexByte(d.text[start:], ':') + 1
}

func (d *draft) emptied(at tree.Pointer) bool {
	return d.format == yamlFormat && d.has(at) && strings.HasPrefix(d.text[d.valueAt(at):], emptyList)
}

// paste puts back what cut took, and puts it last if the member that it followed is gone.
func (d *draft) paste(at tree.Pointer, text, after string) {
	switch o, i := d.find(at.Parent().Child(after)); {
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

// drop removes a member if it is there, and leaves the comments around it.
func (d *draft) drop(at tree.Pointer) {
	o, i := d.find(at)
	if i < 0 {
		return
	}
	m, last := o.members[i], i == len(o.members)-1
	before, after := d.text[:m.start], d.text[m.end:]
	if d.format == jsonFormat {
		plain, _ := textfile.Uncommented([]byte(d.text))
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
	d.text = before + after
}

func (d *draft) indent(m span) string { return indentOf(d.text[lineStart(d.text, m.start):]) }

// separator returns what goes between a new member and its neighbour.
func (d *draft) separator(at tree.Pointer, neighbour span) string {
	line := "\n" + d.indent(neighbour)
	switch {
	case d.format == jsonFormat && strings.HasSuffix(d.text[:neighbour.start], line):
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

func (d *draft) render(o outline, at tree.Pointer, value *tree.Value, indent string) string {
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
		if match := firstIndent.FindStringSubmatch(d.text); match != nil {
			step = match[1]
		}
		return key + renderJSON(value, indent, step)
	}
}

// set gives a key of a YAML file a value, and adds the maps that lead to it.
// An absent value removes the key, and the maps that this leaves empty.
func (d *draft) set(at tree.Pointer, value *tree.Value) {
	old := d.root().value.At(at)
	if old.Equal(value) {
		return
	}
	if parent := at.Parent(); parent != "" && d.root().value.At(parent) == nil {
		d.set(parent, tree.NewObject(tree.Member{Name: at.Last(), Value: value}))
		return
	} else if parent != "" && value == nil && len(d.root().value.At(parent).Members()) == 1 {
		d.set(parent, nil)
		return
	}
	d.unfold(at.Parent())
	switch {
	case value == nil:
		d.drop(at)
	case d.has(at):
		d.replace(at, value)
	default:
		d.insert(at, value, "")
	}
}

// unfold respells the maps in braces that lead to a place in a YAML file. That
// keeps the file's comments, but not its blank lines.
func (d *draft) unfold(at tree.Pointer) {
	var top yaml.Node
	if _, ok := outlineYAML(d.text, at); ok || yaml.Unmarshal([]byte(d.text), &top) != nil || len(top.Content) == 0 {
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
	d.text = encodeYAML(&top)
}
