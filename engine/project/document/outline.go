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

// outline is where the members of one map or list lie in a text.
type outline struct {
	open    int // where a first member would go
	list    bool
	members []span
}

// span is one member, from its key to the end of its value. An item of a list
// goes by its "name", or by its text, or else by its index.
type span struct {
	name       string
	start, end int
}

func (o outline) index(name string) int {
	return slices.IndexFunc(o.members, func(m span) bool { return m.name == name })
}

// outline is not ok if text has nothing at that place that can be edited a member at a time.
func (f format) outline(text string, at tree.Pointer) (_ outline, ok bool) {
	switch f {
	case tomlFormat:
		return outlineTOML(text, at)
	case yamlFormat:
		return outlineYAML(text, at)
	default:
		return outlineJSON(text, at)
	}
}

func outlineJSON(text string, at tree.Pointer) (o outline, ok bool) {
	top, err := hujson.Parse([]byte(text + "\n")) // which must end a comment
	v := top.Find(string(at))
	if err != nil || v == nil {
		return o, false
	}
	textOf := func(v *hujson.Value) string {
		literal, _ := v.Value.(hujson.Literal)
		return literal.String()
	}
	o.open = v.StartOffset + 1
	switch v := v.Value.(type) {
	case *hujson.Object:
		for _, m := range v.Members {
			o.members = append(o.members, span{textOf(&m.Name), m.Name.StartOffset, m.Value.EndOffset})
		}
	case *hujson.Array:
		o.list = true
		for i, item := range v.Elements {
			name := cmp.Or(textOf(cmp.Or(item.Find("/name"), &item)), strconv.Itoa(i))
			o.members = append(o.members, span{name, item.StartOffset, item.EndOffset})
		}
	default:
		return o, false
	}
	return o, true
}

// outlineTOML takes every table for a member, since those of servers may lie
// among the others. A server's span includes the sub-tables that follow it.
func outlineTOML(text string, at tree.Pointer) (o outline, ok bool) {
	var p unstable.Parser
	for p.Reset([]byte(text)); p.NextExpression(); {
		expr := p.Expression()
		if expr.Kind == unstable.KeyValue {
			continue
		}
		var keys []string
		var start int
		for key := expr.Key(); key.Next(); {
			keys = append(keys, string(key.Node().Data))
			start = lineStart(text, int(key.Node().Raw.Offset))
		}
		name := "[" + strings.Join(keys, ".") + "]"
		if len(keys) > 1 && keys[0] == at.Last() {
			name = keys[1]
		}
		if len(o.members) == 0 || o.members[len(o.members)-1].name != name {
			o.members = append(o.members, span{name: name, start: start})
		}
	}
	o.open = len(text)
	limit := len(text)
	for i, m := range slices.Backward(o.members) {
		o.members[i].end, limit = endOfBlock(text[:limit], m.start, func(string) bool { return true }), m.start
	}
	return o, p.Error() == nil
}

func outlineYAML(text string, at tree.Pointer) (o outline, ok bool) {
	var top yaml.Node
	if yaml.Unmarshal([]byte(text), &top) != nil {
		return o, false
	}
	if len(top.Content) == 0 {
		return outline{open: len(text)}, at == ""
	}
	starts := []int{0}
	for line := range strings.Lines(text) {
		starts = append(starts, starts[len(starts)-1]+len(line))
	}
	spanOf := func(name string, first *yaml.Node, isItem bool) span {
		line := min(first.Line, len(starts)) - 1
		for isItem && line > 0 && !strings.HasPrefix(strings.TrimLeft(text[starts[line]:], " "), "-") { // the dash may stand alone
			line--
		}
		start := starts[line]
		depth := len(indentOf(text[start:]))
		return span{name, start + depth, endOfBlock(text, start, func(line string) bool {
			// A list may be no deeper than its key.
			return len(indentOf(line)) > depth || !isItem && strings.HasPrefix(line, strings.Repeat(" ", depth)+"- ")
		})}
	}
	n := top.Content[0]
	o.open = len(text)
	for _, name := range at.Tokens() {
		var key *yaml.Node
		if key, n = yamlMember(n, name); n == nil {
			return o, false
		}
		o.open = spanOf(name, key, false).end
	}
	switch {
	case n.Style&yaml.FlowStyle != 0:
		return o, false
	case n.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			o.members = append(o.members, spanOf(pair[0].Value, pair[0], false))
		}
	case n.Kind == yaml.SequenceNode:
		o.list = true
		for _, item := range n.Content {
			if _, name := yamlMember(item, "name"); name != nil {
				o.members = append(o.members, spanOf(name.Value, item, true))
			}
		}
	default:
		return o, n.Kind == yaml.ScalarNode && n.Value == ""
	}
	return o, true
}

func yamlMember(n *yaml.Node, name string) (key, value *yaml.Node) {
	for pair := range slices.Chunk(n.Content, 2) {
		if n.Kind == yaml.MappingNode && pair[0].Value == name {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}

// endOfBlock returns the end of the last line that belongs with the one at
// start. Blank lines and comments after it belong to what follows.
func endOfBlock(text string, start int, belongs func(line string) bool) (end int) {
	at := start
	for line := range strings.Lines(text[start:]) {
		if content := strings.TrimSpace(line); content != "" && content[0] != '#' {
			if at > start && !belongs(line) {
				break
			}
			end = at + len(strings.TrimRight(line, "\r\n"))
		}
		at += len(line)
	}
	return end
}

func lineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }
