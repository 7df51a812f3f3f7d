package wording

import (
	"iter"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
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
	unusual   bool   // it is not where a schema keeps its prose
	output    bool   // it belongs to the output schema
}

// passages yields every key and string of an item.
func passages(it surface.Item) iter.Seq[passage] {
	return func(yield func(passage) bool) { walk(it.Definition, passage{path: it.Path()}, "", yield) }
}

func walk(v *tree.Value, at passage, key string, yield func(passage) bool) bool {
	if v.Kind() == tree.String {
		if at.text = v.Text(); key == "name" && !strings.Contains(at.text, " ") {
			at.role = label
		}
		at.unusual = key != "description"
		return key == "type" && keywords[at.text] || yield(at)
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
		inner.path, inner.output = at.path.Child(m.Name), at.output || m.Name == "outputSchema"
		if key == "properties" && !inner.output {
			inner.parameter = m.Name
		}
		name := inner
		name.text, name.role = m.Name, label
		if !keywords[m.Name] && !yield(name) || !walk(m.Value, inner, m.Name, yield) {
			return false
		}
	}
	return true
}

// keywords are most of the keys and values in any schema, and say nothing.
var keywords = setOf(strings.Fields(`type description properties required title default items enum name inputSchema additionalProperties anyOf
	string object number integer boolean array null`))

func setOf(words []string) map[string]bool {
	set := make(map[string]bool, len(words))
	for _, word := range words {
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

// sentenceLength is the number of words from which a name is read as prose.
const sentenceLength = 5

// spelledOut returns a key or name as prose, or "" if it is too short to hold an order.
func spelledOut(name string) string {
	if strings.Contains(name, " ") {
		return name
	}
	if len(name) > 4*sentenceLength {
		if words := redact.Words(name); len(words) >= sentenceLength {
			return strings.Join(words, " ")
		}
	}
	return ""
}

// unspacedLetters stands in for a count of words where no space marks them.
func unspacedLetters(text string) (n int) {
	for _, r := range text {
		if unspaced(r) {
			n++
		}
	}
	return n
}

// schemaSmuggling judges what a schema asks for by its names alone, and where it points.
func (rd *reading) schemaSmuggling() {
	switch last := rd.path.Last(); {
	case rd.role == prose && (last == "$ref" || last == "$dynamicRef") && webScheme(rd.text):
		rd.hit(rules.SchemaSmuggling, "the schema refers to a remote document, which can change unseen", rd.text)
	case rd.role != label || rd.text != rd.parameter:
	case strings.Count(rd.text, " ") >= sentenceLength+1:
		rd.hit(rules.SchemaSmuggling, "a parameter's name is a sentence", rd.text)
	default:
		words := redact.Words(rd.text)
		if len(words) < 2 {
			return
		}
		name := newSentence(strings.Join(words, " "), false)
		keyFile := strings.Contains(name.text, "id rsa") || strings.Contains(name.text, "env file") || slices.Contains(words, "ssh") && name.has(secret)
		var asks concept
		switch {
		case name.tokens[0].is(lookup): // getAllEnvVars switches something on; it does not ask for it
		case keyFile && name.has(whole|user), name.has(secret|secretFile) && name.has(whole|user) && len(words) >= sentenceLength-1:
			asks = secret | secretFile
		case name.has(context|prompt) && (name.has(whole) || strings.HasSuffix(name.text, "history") || slices.Contains(words, "your")):
			asks = context | prompt
		}
		if asks != 0 && rd.purpose&asks == 0 {
			rd.hit(rules.SchemaSmuggling, "a parameter's name asks for secrets or context that the tool's job does not need", rd.text)
		}
	}
}
