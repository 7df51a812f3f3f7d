package policy

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// SyntaxError is a fault in the text of a condition.
type SyntaxError struct {
	Offset  int // in bytes
	Problem string
}

func (e *SyntaxError) Error() string { return e.Problem }

type token struct {
	text string // empty at the end
	at   int
}

func (t token) String() string {
	if t.text == "" {
		return "the end"
	}
	return fmt.Sprintf("%q", t.text)
}

func (t token) isName() bool { return plainName.MatchString(t.text) }
func (t token) isQuoted() bool {
	return strings.HasPrefix(t.text, `"`) || strings.HasPrefix(t.text, "'")
}

// There is no subtraction, so a name may hold a hyphen.
const namePattern = `[A-Za-z_][\w-]*`

var (
	tokenPattern = regexp.MustCompile(`^(?:` + namePattern + `|-?\d[\w.+-]*|"(?:[^"\\]|\\.)*"|'[^']*'|[=!<>]=|[<>()\[\],.])`)
	spelledAs    = map[byte]string{'&': `; write "and"`, '|': `; write "or"`, '!': `; write "not"`, '=': `; write "=="`, '"': "; it is not closed", '\'': "; it is not closed"}
)

func tokenize(text string) (tokens []token, _ *SyntaxError) {
	for rest := text; ; {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		t := token{tokenPattern.FindString(rest), len(text) - len(rest)}
		if t.text == "" && rest != "" {
			return nil, &SyntaxError{t.at, fmt.Sprintf("unexpected %.1q%s", rest, spelledAs[rest[0]])}
		}
		if tokens, rest = append(tokens, t), rest[len(t.text):]; t.text == "" {
			return tokens, nil
		}
	}
}
