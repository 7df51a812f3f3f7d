package policy

import (
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

var (
	// unclearSQL matches what dialects read differently, such as comments and escapes, and a URL to read from.
	unclearSQL = lazyregexp.New(`[\\#\[]|--|/\*|\$\D|\bq'|://`)
	sqlQuote   = lazyregexp.New("'[^']*'|\"[^\"]*\"|`[^`]*`")
	sqlWord    = lazyregexp.New(`([^\s(),=<>+*/|-]+)(\s*\()?`)
)

// changingSQL is the screen for the statements that may do more than read.
func changingSQL(_ env, argument string, v *tree.Value) ([]Value, error) {
	var values []Value
	for leaf := range v.All() {
		if leaf.Text() != "" && !isPlainQuery(leaf.Text()) {
			values = append(values, Value{Argument: argument, Text: leaf.Text()})
		}
	}
	return values, nil
}

// isPlainQuery reports whether a text is one statement that only reads, in any dialect. A function
// can write or reach another host, so the statement may call only the common ones.
func isPlainQuery(text string) bool {
	text = strings.TrimRight(strings.ToLower(text), "; \t\r\n")
	if unclearSQL.MatchString(text) {
		return false
	}
	text = sqlQuote.ReplaceAllStringFunc(text, func(quoted string) string {
		if quoted[0] == '\'' {
			return " 0 "
		}
		return " name " // which is no common function
	})
	if strings.ContainsAny(text, ";'\"`") {
		return false
	}
	found := sqlWord.FindAllStringSubmatch(text, -1)
	for _, match := range found {
		word, isCall := match[1], match[2] != ""
		if isCall && !words.Has("sql before a bracket", word) {
			return false
		}
		if words.Has("sql that changes", strings.TrimLeft(word, "0123456789.")) { // some dialects read 1into as two
			return false
		}
	}
	return len(found) > 0 && words.Has("sql that reads", found[0][1])
}
