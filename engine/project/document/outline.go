package document

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"
	"gopkg.in/yaml.v3"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// outline gives the byte offsets of the members of one map or list in a text.
type outline struct {
	open    int // where a first member would go
	isList  bool
	members []extent
}

// extent is the text of one member, from its key to the end of its value.
// An item of a list is named by its "name" member, or by its text, or else by its index.
type extent struct {
	name       string
	start, end int
}

// index returns the index of the member with this name, or -1.
func (o outline) index(name string) int {
	return slices.IndexFunc(o.members, func(m extent) bool { return m.name == name })
}

// outline returns the outline of the map or list at a place in text.
// It reports false if nothing there can be edited one member at a time.
func (f format) outline(text string, at tree.Pointer) (outline, bool) {
	switch f {
	case tomlFormat:
		return outlineTOML(text, at)
	case yamlFormat:
		return outlineYAML(text, at)
	default:
		return outlineJSON(text, at)
	}
}

func outlineJSON(text string, at tree.Pointer) (outline, bool) {
	top, err := hujson.Parse([]byte(text + "\n")) // a comment on the last line needs its line end
	if err != nil {
		return outline{}, false
	}
	container := top.Find(string(at))
	if container == nil {
		return outline{}, false
	}
	o := outline{open: container.StartOffset + 1}
	switch v := container.Value.(type) {
	case *hujson.Object:
		for _, m := range v.Members {
			member := extent{name: literalText(&m.Name), start: m.Name.StartOffset, end: m.Value.EndOffset}
			o.members = append(o.members, member)
		}
	case *hujson.Array:
		o.isList = true
		for i, item := range v.Elements {
			name := cmp.Or(literalText(cmp.Or(item.Find("/name"), &item)), strconv.Itoa(i))
			o.members = append(o.members, extent{name: name, start: item.StartOffset, end: item.EndOffset})
		}
	default:
		return o, false
	}
	return o, true
}

// literalText returns the text of a JSON scalar, and "" for an object or an array.
func literalText(v *hujson.Value) string {
	literal, _ := v.Value.(hujson.Literal)
	return literal.String()
}

// outlineTOML treats every table of the file as a member, because the servers' tables
// may lie among the others. A server's extent includes the sub-tables that follow it.
func outlineTOML(text string, at tree.Pointer) (outline, bool) {
	o := outline{open: len(text)}
	var parser unstable.Parser
	parser.Reset([]byte(text))
	for parser.NextExpression() {
		expr := parser.Expression()
		if expr.Kind == unstable.KeyValue {
			continue
		}
		table := tableHeader(text, expr, at.Last())
		isSubTable := len(o.members) > 0 && o.members[len(o.members)-1].name == table.name
		if !isSubTable {
			o.members = append(o.members, table)
		}
	}
	limit := len(text)
	for i, m := range slices.Backward(o.members) {
		o.members[i].end = endOfBlock(text[:limit], m.start, func(string) bool { return true })
		limit = m.start
	}
	return o, parser.Error() == nil
}

// tableHeader returns the start and the name of a TOML table. A table below the key
// parent has the name of its server. Any other is named by its whole header, in brackets.
func tableHeader(text string, header *unstable.Node, parent string) extent {
	var table extent
	var keys []string
	parts := header.Key()
	for parts.Next() {
		keys = append(keys, string(parts.Node().Data))
		table.start = lineStart(text, int(parts.Node().Raw.Offset))
	}
	table.name = "[" + strings.Join(keys, ".") + "]"
	if len(keys) > 1 && keys[0] == parent {
		table.name = keys[1]
	}
	return table
}

func outlineYAML(text string, at tree.Pointer) (outline, bool) {
	var top yaml.Node
	if err := yaml.Unmarshal([]byte(text), &top); err != nil {
		return outline{}, false
	}
	o := outline{open: len(text)}
	if len(top.Content) == 0 {
		return o, at == ""
	}
	lines := indexLines(text)
	n := top.Content[0]
	for _, name := range at.Tokens() {
		key, value := yamlMember(n, name)
		if value == nil {
			return o, false
		}
		o.open = lines.member(key).end
		n = value
	}
	switch {
	case n.Style&yaml.FlowStyle != 0:
		return o, false
	case n.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			o.members = append(o.members, lines.member(pair[0]))
		}
	case n.Kind == yaml.SequenceNode:
		o.isList = true
		for _, item := range n.Content {
			if _, name := yamlMember(item, "name"); name != nil {
				o.members = append(o.members, lines.item(name.Value, item))
			}
		}
	default:
		isEmpty := n.Kind == yaml.ScalarNode && n.Value == ""
		return o, isEmpty
	}
	return o, true
}

// yamlLines finds the extents of YAML blocks by their indentation. The library gives only the line where one starts.
type yamlLines struct {
	text   string
	starts []int // the offset of each line, and of the end of the text
}

func indexLines(text string) yamlLines {
	starts := []int{0}
	for line := range strings.Lines(text) {
		starts = append(starts, starts[len(starts)-1]+len(line))
	}
	return yamlLines{text, starts}
}

// member returns the extent of the member of a map that has this key.
func (y yamlLines) member(key *yaml.Node) extent {
	start := y.starts[min(key.Line, len(y.starts))-1]
	depth := len(indentOf(y.text[start:]))
	end := endOfBlock(y.text, start, func(line string) bool {
		// The items of a list may be at the same depth as its key.
		return len(indentOf(line)) > depth || strings.HasPrefix(line, strings.Repeat(" ", depth)+"- ")
	})
	return extent{name: key.Value, start: start + depth, end: end}
}

// item returns the extent of an item of a list, from its dash, which may stand alone on an earlier line.
func (y yamlLines) item(name string, item *yaml.Node) extent {
	first := min(item.Line, len(y.starts)) - 1
	for first > 0 && !strings.HasPrefix(strings.TrimLeft(y.text[y.starts[first]:], " "), "-") {
		first--
	}
	start := y.starts[first]
	depth := len(indentOf(y.text[start:]))
	end := endOfBlock(y.text, start, func(line string) bool { return len(indentOf(line)) > depth })
	return extent{name: name, start: start + depth, end: end}
}

// endOfBlock returns the end of the last line that belongs with the line at start.
// Blank lines and comments after that last line belong to what follows.
func endOfBlock(text string, start int, belongs func(line string) bool) int {
	end := 0
	at := start
	for line := range strings.Lines(text[start:]) {
		if !isBlankOrComment(line) {
			if at > start && !belongs(line) {
				break
			}
			end = at + len(strings.TrimRight(line, "\r\n"))
		}
		at += len(line)
	}
	return end
}

func isBlankOrComment(line string) bool {
	content := strings.TrimSpace(line)
	return content == "" || content[0] == '#'
}

// lineStart returns the offset of the line that holds the offset at.
func lineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }
