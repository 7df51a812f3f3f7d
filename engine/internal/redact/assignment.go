package redact

import (
	"strings"
	"unicode"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

var (
	// assignmentPattern matches what comes before the value in name=value, name: value, "name": "value" and
	// --name value. Its groups are the dashes, the name and the operator.
	assignmentPattern = lazyregexp.New(`(--?)?([A-Za-z][\w.-]*)(\\?["']?[ \t]*[=:][ \t]*|[ \t]+)`)
	// connectionString matches the likes of "Server=h;Password=a b;", in which only a semicolon ends a value.
	connectionString = lazyregexp.New(
		`(?i)=[^;]*; ?(?:password|pwd) ?=|\b(?:password|pwd) ?=(?:\{[^}]*\}|[^;]*); ?\w[\w ]*=`)
	portOrTag = lazyregexp.New(`^(?:v?\d[\d.]*|latest)(?:/|$)`)
)

// assignment is a name in a text that is given a value.
type assignment struct {
	name, operator string
	start, end     int // of the name with its dashes and operator; the value follows
}

// findAssigned finds the values given to secret names. It returns the offsets of the values given to the names of
// identifiers.
func (f *finder) findAssigned() (identifiers map[int]bool) {
	text := f.text
	identifiers = map[int]bool{}
	inConnectionString := strings.Contains(text, ";") && connectionString.MatchString(text)
	for _, m := range matchAssignments(text) {
		a := assignment{name: text[m[4]:m[5]], operator: text[m[6]:m[7]], start: m[0], end: m[1]}
		isFlag := m[2] >= 0
		if !isFlag && !strings.ContainsAny(a.operator, "=:") {
			continue
		}
		start, terminators := a.valueSyntax(text, inConnectionString)
		identifiers[start] = isIdentifierName(a.name)
		if !SecretName(a.name) {
			continue
		}
		start += len(authScheme.FindString(text[start:]))
		end := indexAnyFrom(text, start, terminators)
		if !a.isLookalike(text, start, end) && holdsSecret(a.name, text[start:end]) {
			f.addByShape(start, end)
		}
	}
	return identifiers
}

// valueSyntax returns where the assigned value starts, past any opening quote, and the characters that end it.
func (a assignment) valueSyntax(text string, inConnectionString bool) (start int, terminators string) {
	isPassword := inConnectionString && (strings.EqualFold(a.name, "password") || strings.EqualFold(a.name, "pwd"))
	unescaped := strings.TrimPrefix(text[a.end:], `\`)
	switch {
	case strings.HasPrefix(unescaped, `"`), strings.HasPrefix(unescaped, "'"):
		return len(text) - len(unescaped) + 1, unescaped[:1] + "\\\n"
	case isPassword && strings.HasPrefix(text[a.end:], "{"):
		return a.end + 1, "}\n"
	case isPassword:
		return a.end, ";\"\r\n"
	case a.operator[0] == ':' && strings.HasSuffix(strings.ToLower(a.name), "cookie"):
		return a.end, "\"'\r\n"
	case a.operator == ": " && a.start == 0 && unicode.IsUpper(rune(a.name[0])): // the text is a header
		return a.end, "\r\n"
	default:
		return a.end, " \t\r\n\"'`\\&;,|<>(){}"
	}
}

// isLookalike reports whether the assignment of text[start:end] is something else with the same syntax.
func (a assignment) isLookalike(text string, start, end int) bool {
	value := text[start:end]
	switch a.operator {
	case ":": // auth:8080 is a host, acme/auth:dev an image and org.acme.auth:server a package
		return strings.Contains(a.name, ".") || strings.HasSuffix(text[:a.start], "/") || portOrTag.MatchString(value)
	case "=": // mcp-token-counter==1.2 is a requirement
		return strings.HasPrefix(text[start:], "=")
	default: // "token: expired" in a log line is prose
		isBareWord := start == a.end && plainWord.MatchString(value)
		return strings.HasSuffix(a.operator, ": ") && isBareWord && !strings.Contains(a.name, "-")
	}
}

const (
	blanks          = " \t"
	assignmentSigns = "=:-"
)

// matchAssignments returns the matches of assignmentPattern that have a dash or an operator, and perhaps others.
// The pattern fits every word of prose, and is slow, so it is run only on the words around those signs.
func matchAssignments(text string) [][]int {
	var matches [][]int
	end := 0
	for {
		sign := indexAnyFrom(text, end, assignmentSigns)
		if sign == len(text) {
			return matches
		}
		beforeSign := strings.TrimRight(text[end:sign], blanks)
		start := end + strings.LastIndexAny(beforeSign, blanks) + 1
		end = nextWordWithoutSign(text, sign)
		for _, m := range assignmentPattern.FindAllStringSubmatchIndex(text[start:end], -1) {
			for i := range m {
				if m[i] >= 0 {
					m[i] += start
				}
			}
			matches = append(matches, m)
		}
	}
}

// nextWordWithoutSign returns the offset of the first word after offset that does not start with one of
// assignmentSigns, or the length of the text.
func nextWordWithoutSign(text string, offset int) int {
	for {
		wordEnd := indexAnyFrom(text, offset, blanks)
		rest := strings.TrimLeft(text[wordEnd:], blanks)
		offset = len(text) - len(rest)
		if rest == "" || !strings.Contains(assignmentSigns, rest[:1]) {
			return offset
		}
	}
}

// indexAnyFrom returns the offset of the first of chars at or after start, or the length of the text.
func indexAnyFrom(text string, start int, chars string) int {
	if i := strings.IndexAny(text[start:], chars); i >= 0 {
		return start + i
	}
	return len(text)
}
