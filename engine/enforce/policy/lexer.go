package policy

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// token is a name, a literal or a piece of punctuation in a condition.
type token struct {
	text   string // empty at the end of the condition
	offset int
}

// String returns the token as an error message shows it.
func (t token) String() string {
	if t.isEnd() {
		return "the end"
	}
	return fmt.Sprintf("%q", t.text)
}

func (t token) isEnd() bool  { return t.text == "" }
func (t token) isName() bool { return plainName.MatchString(t.text) }

func (t token) isQuoted() bool {
	return strings.HasPrefix(t.text, `"`) || strings.HasPrefix(t.text, "'")
}

// There is no subtraction, so a name may hold a hyphen.
const namePattern = `[A-Za-z_][\w-]*`

var (
	plainName    = lazyregexp.New(`^` + namePattern + `$`)
	tokenPattern = lazyregexp.New(`^(?:` + namePattern +
		`|-?\d[\w.+-]*` + // a number, or a mistake for one
		`|"(?:[^"\\]|\\.)*"|'[^']*'` + // text
		`|[=!<>]=|[<>()\[\],./])`)
)

// adviceByCharacter says what to do about a character that starts no token.
var adviceByCharacter = map[byte]string{
	'&':  `; write "and"`,
	'|':  `; write "or"`,
	'!':  `; write "not"`,
	'=':  `; write "=="`,
	'"':  "; it is not closed",
	'\'': "; it is not closed",
}

// tokenize splits a condition into tokens, of which the last marks the end.
func tokenize(text string) ([]token, error) {
	var tokens []token
	rest := text
	for {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		t := token{text: tokenPattern.FindString(rest), offset: len(text) - len(rest)}
		tokens = append(tokens, t)
		if rest == "" {
			return tokens, nil
		}
		if t.text == "" {
			problem := fmt.Sprintf("unexpected %.1q%s", rest, adviceByCharacter[rest[0]])
			return nil, &SyntaxError{Offset: t.offset, Problem: problem}
		}
		rest = rest[len(t.text):]
	}
}
