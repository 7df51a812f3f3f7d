package policy

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Declassifier names a kind of value so narrow that no instruction fits in it. A result that is exactly one such
// value does not taint the conversation.
type Declassifier string

// narrowType is the definition of a Declassifier.
type narrowType struct {
	isValid func(text string) bool
	// key is the pattern for a key under which the value may be wrapped. A free key could hold an instruction.
	key *lazyregexp.Regexp
}

var declassifiers = map[Declassifier]narrowType{
	"decimal_amount": {
		isValid: lazyregexp.New(`^-?\d{1,15}(?:\.\d{1,8})?$`).MatchString,
		key:     keyPattern(`amount|price|total|subtotal|balance|cost|fee|tax|rate|sum|unit|net|gross|usd|eur|gbp`),
	},
	"iso_date": {
		isValid: isDate,
		key:     keyPattern(`date|day|today|due|start|end|deadline|expiry|expires|created|updated|delivery|at|on`),
	},
}

func isDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text)
	return err == nil
}

// keyPattern returns the pattern for a key made of one or two of some words.
func keyPattern(words string) *lazyregexp.Regexp {
	word := `(?:` + words + `|result|value|current|last|next)`
	return lazyregexp.New(`(?i)^` + word + `(?:_?` + word + `)?$`)
}

// Declassifiers returns every Declassifier.
func Declassifiers() []Declassifier { return slices.Sorted(maps.Keys(declassifiers)) }

// maxDeclassified is the size of the largest result that may be declassified.
const maxDeclassified = 4 << 10

// acceptsResult reports whether a whole result is one narrow value: as text, as structured content, or as both.
func (d Declassifier) acceptsResult(result *tree.Value) bool {
	if hasOtherContent(result) {
		return false
	}
	structured := result.Get("structuredContent")
	if isPresent(structured) && !d.acceptsValue(structured) {
		return false
	}
	blocks := result.Get("content").Items()
	if len(blocks) == 0 {
		return isPresent(structured)
	}
	return d.acceptsBlock(blocks[0])
}

// fastMCPMarker is the _meta with which FastMCP marks a bare value that it has put under "result".
var fastMCPMarker = tree.Literal(`{"fastmcp":{"wrap_result":true}}`)

// hasOtherContent reports whether a result has anything that could hold text besides its structured content and one
// content block.
func hasOtherContent(result *tree.Value) bool {
	rest := withoutEmptyMembers(result).With("structuredContent", nil).With("isError", nil)
	if content := result.Get("content"); content.Kind() == tree.Array && len(content.Items()) <= 1 {
		rest = rest.With("content", nil)
	}
	if result.Get("resultType").Text() == "complete" {
		rest = rest.With("resultType", nil)
	}
	if result.Get("_meta").Equal(fastMCPMarker) {
		rest = rest.With("_meta", nil)
	}
	return !rest.Equal(tree.NewObject())
}

// withoutEmptyMembers leaves out the optional members that some SDKs write though they are empty.
func withoutEmptyMembers(v *tree.Value) *tree.Value {
	for _, name := range []string{"_meta", "annotations"} {
		if member := v.Get(name); member.Kind() == tree.Null || member.Equal(tree.NewObject()) {
			v = v.With(name, nil)
		}
	}
	return v
}

// acceptsBlock reports whether a content block has only a text, which is a narrow value, bare or as JSON.
func (d Declassifier) acceptsBlock(block *tree.Value) bool {
	if block.Get("type").Text() != "text" || len(withoutEmptyMembers(block).Members()) != 2 {
		return false
	}
	text := strings.TrimSpace(block.Get("text").Text())
	if declassifiers[d].isValid(text) {
		return true
	}
	// A bare number has been judged as it is written. Parsing would turn 1e5 into a valid one.
	parsed, err := tree.Parse([]byte(text))
	return err == nil && parsed.Kind() != tree.Number && d.acceptsValue(parsed)
}

// acceptsValue reports whether v is a narrow value, or an object with one under a known key.
func (d Declassifier) acceptsValue(v *tree.Value) bool {
	narrow := declassifiers[d]
	if members := v.Members(); len(members) == 1 && narrow.key.MatchString(members[0].Name) {
		v = members[0].Value
	}
	switch v.Kind() {
	case tree.Number:
		return narrow.isValid(v.String())
	case tree.String:
		return narrow.isValid(v.Text())
	default:
		return false
	}
}
