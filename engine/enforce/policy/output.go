package policy

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// LabelResult adds a tool's result to a trace. An error is never trusted: it often quotes a third party.
func (t *Tool) LabelResult(trace *provenance.Trace, action provenance.Node, result []byte) provenance.Node {
	if t == nil || !t.Trusted && (t.Declassify == "" || len(result) > maxDeclassified) {
		return trace.AddRetrieved(action)
	}
	v, err := tree.Parse(result)
	switch {
	case err != nil, v.Get("isError").Kind() > tree.Null && v.Get("isError").Bool(true):
		return trace.AddRetrieved(action)
	case t.Trusted:
		return trace.AddTrusted(action, textsOf(v))
	case t.Declassify.accepts(v):
		return trace.AddDeclassified()
	default:
		return trace.AddRetrieved(action)
	}
}

// TrustsAsMuch reports whether t leaves untainted every result that other does. Either may be nil.
func (t *Tool) TrustsAsMuch(other *Tool) bool {
	if other == nil || !other.Trusted && other.Declassify == "" {
		return true
	}
	return t != nil && (t.Trusted || !other.Trusted && t.Declassify == other.Declassify)
}

// textsOf returns what a result says, with JSON taken apart so that its syntax hides no value.
func textsOf(result *tree.Value) (texts []string) {
	values := []*tree.Value{result.Get("structuredContent")}
	for _, block := range result.Get("content").Items() {
		for _, text := range []*tree.Value{block.Get("text"), block.Get("resource").Get("text")} {
			if parsed, err := tree.Parse([]byte(text.Text())); err == nil && parsed.Kind() >= tree.Array {
				text = parsed
			}
			values = append(values, text)
		}
	}
	for v := range tree.NewArray(values...).All() {
		switch v.Kind() {
		case tree.String:
			texts = append(texts, v.Text())
		case tree.Number:
			texts = append(texts, v.String())
		default:
		}
		for _, m := range v.Members() {
			texts = append(texts, m.Name)
		}
	}
	return texts
}

// Declassifier names a schema so narrow that no instruction fits in it.
type Declassifier string

// narrow is a kind of value, and the words of which a key for it may be made.
type narrow struct {
	valid func(string) bool
	key   func() *regexp.Regexp
}

// keyOf compiles late: the pattern is large, and few policies use it.
func keyOf(words string) func() *regexp.Regexp {
	word := `(?:` + words + `|result|value|current|last|next)`
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^` + word + `(?:_?` + word + `)?$`) })
}

var declassifiers = map[Declassifier]narrow{
	"decimal_amount": {
		regexp.MustCompile(`^-?\d{1,15}(?:\.\d{1,8})?$`).MatchString,
		keyOf(`amount|price|total|subtotal|balance|cost|fee|tax|rate|sum|unit|net|gross|usd|eur|gbp`),
	},
	"iso_date": {
		func(text string) bool { _, err := time.Parse(time.DateOnly, text); return err == nil },
		keyOf(`date|day|today|due|start|end|deadline|expiry|expires|created|updated|delivery|at|on`),
	},
}

// Declassifiers are the names of all of them.
func Declassifiers() []Declassifier { return slices.Sorted(maps.Keys(declassifiers)) }

const maxDeclassified = 4 << 10

// accepts reports whether a whole result is one narrow value, as text, as structured content, or as both.
func (d Declassifier) accepts(result *tree.Value) bool {
	blocks, structured := result.Get("content").Items(), result.Get("structuredContent")
	rest := withoutBlanks(result.With("structuredContent", nil).With("isError", nil))
	for name, harmless := range map[string]bool{
		"content":    result.Get("content").Kind() == tree.Array && len(blocks) <= 1,
		"resultType": result.Get("resultType").Text() == "complete",
		"_meta":      result.Get("_meta").Equal(wrapMarker),
	} {
		if harmless {
			rest = rest.With(name, nil)
		}
	}
	hasStructured := structured.Kind() > tree.Null
	if !rest.Equal(tree.NewObject()) || hasStructured && !d.holds(structured) {
		return false
	}
	if len(blocks) == 0 {
		return hasStructured
	}
	text := strings.TrimSpace(blocks[0].Get("text").Text())
	parsed, err := tree.Parse([]byte(text))
	return len(withoutBlanks(blocks[0]).Members()) == 2 && blocks[0].Get("type").Text() == "text" &&
		(declassifiers[d].valid(text) || err == nil && parsed.Kind() != tree.Number && d.holds(parsed))
}

// FastMCP marks a bare value that it has put under "result".
var wrapMarker = tree.Literal(`{"fastmcp":{"wrap_result":true}}`)

// withoutBlanks leaves out the optional members that some SDKs write though they are empty.
func withoutBlanks(v *tree.Value) *tree.Value {
	for _, name := range []string{"_meta", "annotations"} {
		if member := v.Get(name); member.Kind() == tree.Null || member.Equal(tree.NewObject()) {
			v = v.With(name, nil)
		}
	}
	return v
}

func (d Declassifier) holds(v *tree.Value) bool {
	kind := declassifiers[d]
	if members := v.Members(); len(members) == 1 && kind.key().MatchString(members[0].Name) {
		v = members[0].Value
	}
	return v.Kind() == tree.Number && kind.valid(v.String()) || v.Kind() == tree.String && kind.valid(v.Text())
}
