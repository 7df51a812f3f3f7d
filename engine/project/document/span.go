package document

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"
	"gopkg.in/yaml.v3"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// span gives the byte offsets of a value in a text, and of all that the value holds.
type span struct {
	name    string   // the key, or the index in a list
	keys    [][2]int // where the key is written; TOML may repeat one
	start   int      // of the key, or of the value if there is no key
	value   int
	end     int
	flow    bool // the members are in brackets with commas between them, and not each on a line of its own
	isList  bool
	members []*span
}

// member returns the member of that name, or nil. The span may be nil too.
func (s *span) member(name string) *span {
	if s == nil {
		return nil
	}
	if i := slices.IndexFunc(s.members, func(m *span) bool { return m.name == name }); i >= 0 {
		return s.members[i]
	}
	return nil
}

func (s *span) addItem(item *span) {
	item.name = strconv.Itoa(len(s.members))
	item.start = item.value
	s.members = append(s.members, item)
}

func (s *span) addMember(name string, keyStart, keyEnd int, m *span) {
	m.name = name
	m.keys = [][2]int{{keyStart, keyEnd}}
	m.start = keyStart
	s.members = append(s.members, m)
}

// gap matches what may stand between two members in TOML or YAML.
var gap = lazyregexp.New(`^(?:[\s,]|#.*)*`)

// next returns the offset of what follows the span's last member, or its opening bracket if it has no member.
func (s *span) next(text string) int {
	from := s.value + 1
	if len(s.members) > 0 {
		from = s.members[len(s.members)-1].end
	}
	return from + len(gap.FindString(text[from:]))
}

// spans returns the span of a whole text, or nil if the text cannot be parsed.
func (f format) spans(text string) *span {
	switch f {
	case tomlFormat:
		return tomlSpans(text)
	case yamlFormat:
		var top yaml.Node
		if err := yaml.Unmarshal([]byte(text), &top); err != nil || len(top.Content) == 0 {
			return nil
		}
		return indexLines(text).span(top.Content[0])
	default:
		top, err := hujson.Parse([]byte(text + "\n")) // a comment on the last line needs its line end
		if err != nil {
			return nil
		}
		return jsonSpan(&top)
	}
}

func jsonSpan(v *hujson.Value) *span {
	s := &span{value: v.StartOffset, end: v.EndOffset}
	switch container := v.Value.(type) {
	case *hujson.Object:
		s.flow = true
		for _, m := range container.Members {
			s.addMember(literalText(&m.Name), m.Name.StartOffset, m.Name.EndOffset, jsonSpan(&m.Value))
		}
	case *hujson.Array:
		s.flow, s.isList = true, true
		for _, item := range container.Elements {
			s.addItem(jsonSpan(&item))
		}
	}
	return s
}

func tomlSpans(text string) *span {
	root := new(span)
	table := root
	var parser unstable.Parser
	parser.Reset([]byte(text))
	for parser.NextExpression() {
		if expr := parser.Expression(); expr.Kind == unstable.KeyValue {
			table.addTOMLPair(text, expr)
		} else {
			table = root.addTOMLKey(expr)
		}
	}
	if parser.Error() != nil {
		return nil
	}
	return root
}

// addTOMLKey returns the span that a dotted key names, and adds those on the way that are new.
func (s *span) addTOMLKey(expr *unstable.Node) *span {
	parts := expr.Key()
	for parts.Next() {
		name, raw := string(parts.Node().Data), parts.Node().Raw
		start, end := int(raw.Offset), int(raw.Offset+raw.Length)
		if known := s.member(name); known != nil {
			known.keys = append(known.keys, [2]int{start, end})
		} else {
			s.addMember(name, start, end, new(span))
		}
		s = s.member(name)
	}
	return s
}

// addTOMLPair adds a key with its value, and returns their span.
func (s *span) addTOMLPair(text string, pair *unstable.Node) *span {
	m := s.addTOMLKey(pair)
	afterKey := text[m.keys[len(m.keys)-1][1]:]
	m.readTOMLValue(text, len(text)-len(strings.TrimLeft(afterKey, " \t=")), pair.Value())
	return m
}

// readTOMLValue fills in the span of the value that starts at an offset. The parser gives only those of strings.
func (s *span) readTOMLValue(text string, at int, value *unstable.Node) {
	s.value = at
	s.isList = value.Kind == unstable.Array
	s.flow = s.isList || value.Kind == unstable.InlineTable
	if !s.flow {
		s.end = at + max(int(value.Raw.Length), len(value.Data))
		return
	}
	next := s.next(text)
	children := value.Children()
	for children.Next() {
		m := new(span)
		if s.isList {
			m.readTOMLValue(text, next, children.Node())
			s.addItem(m)
		} else {
			m = s.addTOMLPair(text, children.Node())
		}
		next = m.end + len(gap.FindString(text[m.end:]))
	}
	s.end = next + 1
}

var quotedYAML = lazyregexp.New(`^(?:"(?:[^"\\]|\\[\s\S])*"|'(?:[^']|'')*')`)

// span returns the span of a YAML node. That of a block of text or an alias is empty.
func (y yamlLines) span(n *yaml.Node) *span {
	line := min(n.Line, len(y.starts)-1)
	characters := []rune(y.text[y.starts[line-1]:y.starts[line]])
	start := y.starts[line-1] + len(string(characters[:min(n.Column-1, len(characters))]))
	s := &span{value: start, end: start, flow: n.Style&yaml.FlowStyle != 0, isList: n.Kind == yaml.SequenceNode}
	switch {
	case n.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			key := y.span(pair[0])
			s.addMember(pair[0].Value, key.value, key.end, y.span(pair[1]))
		}
	case s.isList:
		for _, item := range n.Content {
			s.addItem(y.span(item))
		}
	case n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		s.end += len(quotedYAML.FindString(y.text[start:]))
	case strings.HasPrefix(y.text[start:], n.Value):
		s.end += len(n.Value)
	}
	if s.flow {
		s.end = min(s.next(y.text)+1, len(y.text))
	} else if len(s.members) > 0 {
		s.end = s.members[len(s.members)-1].end
	}
	return s
}
