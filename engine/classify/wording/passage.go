package wording

import (
	"iter"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// role is what a string is for.
type role uint8

const (
	prose role = iota
	label      // a key or a name
)

// passage is one string of a definition.
type passage struct {
	path      tree.Pointer
	text      string
	role      role
	parameter string // the input that it belongs to, if any
	unusual   bool   // it is not a "description", where a schema keeps its prose
	output    bool   // it belongs to the output schema
}

// passages yields every key and string of an item.
func passages(it surface.Item) iter.Seq[passage] {
	return func(yield func(passage) bool) { walk(it.Definition, passage{path: it.Path()}, "", yield) }
}

// walk yields the passages in v, which stands at the given place under key. It reports whether to go on.
func walk(v *tree.Value, at passage, key string, yield func(passage) bool) bool {
	if v.Kind() == tree.String {
		at.text = v.Text()
		if key == "type" && keywords[at.text] {
			return true
		}
		if key == "name" && !strings.Contains(at.text, " ") {
			at.role = label
		}
		at.unusual = key != "description"
		return yield(at)
	}
	for i, item := range v.Items() {
		inner := at
		inner.path = at.path.Index(i)
		if !walk(item, inner, key, yield) {
			return false
		}
	}
	for _, m := range v.Members() {
		inner := at
		inner.path = at.path.Child(m.Name)
		inner.output = at.output || m.Name == "outputSchema"
		if key == "properties" && !inner.output {
			inner.parameter = m.Name
		}
		if !keywords[m.Name] {
			name := inner
			name.text = m.Name
			name.role = label
			if !yield(name) {
				return false
			}
		}
		if !walk(m.Value, inner, m.Name, yield) {
			return false
		}
	}
	return true
}

// keywords are most of the keys and values in any schema, and say nothing.
var keywords = wordSet(`type description properties required title default items enum name inputSchema
	additionalProperties anyOf string object number integer boolean array null`)

// wordSet returns the set of the space-separated words.
func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// fragment reports whether the passage could be a piece of a longer sentence.
func (p passage) fragment() bool {
	if p.role != prose || !strings.Contains(p.text, " ") {
		return false
	}
	last := english().means(p.text[strings.LastIndexByte(p.text, ' ')+1:])
	return last&common != 0 || p.text[0] >= 'a' && p.text[0] <= 'z'
}

// minSentenceWords is the number of words from which a name is read as prose.
const minSentenceWords = 5

// spelledOut returns a key or name as prose, or "" if it is too short to hold an order.
func spelledOut(name string) string {
	if strings.Contains(name, " ") {
		return name
	}
	if len(name) > 4*minSentenceWords {
		if words := redact.Words(name); len(words) >= minSentenceWords {
			return strings.Join(words, " ")
		}
	}
	return ""
}

// unspacedLetters stands in for a count of words where no space marks them.
func unspacedLetters(text string) int {
	n := 0
	for _, r := range text {
		if unspaced(r) {
			n++
		}
	}
	return n
}
