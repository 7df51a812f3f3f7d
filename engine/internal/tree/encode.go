package tree

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// String returns v as compact JSON, and "" if it is absent.
func (v *Value) String() string { return string(v.Append(nil)) }

// MarshalJSON implements json.Marshaler.
func (v *Value) MarshalJSON() ([]byte, error) { return v.Append(nil), nil }

// Append appends v to b as compact JSON with sorted members.
func (v *Value) Append(b []byte) []byte {
	switch v.Kind() {
	case Absent:
		return b
	case String:
		return appendQuoted(b, v.text)
	case Array:
		b = append(b, '[')
		for i, item := range v.items {
			if i > 0 {
				b = append(b, ',')
			}
			b = item.Append(b)
		}
		return append(b, ']')
	case Object:
		b = append(b, '{')
		for i, m := range v.members {
			if i > 0 {
				b = append(b, ',')
			}
			b = appendQuoted(b, m.Name)
			b = append(b, ':')
			b = m.Value.Append(b)
		}
		return append(b, '}')
	default:
		return append(b, v.text...)
	}
}

// Outline returns v as JSON in which a long object has a line for each member, down to a depth.
func (v *Value) Outline(depth int) string {
	const width = 100
	text := v.String()
	if depth == 0 || len(text) <= width || v.Kind() != Object {
		return text
	}
	lines := make([]string, len(v.members))
	for i, m := range v.members {
		lines[i] = string(appendQuoted(nil, m.Name)) + ": " + m.Value.Outline(depth-1)
	}
	return "{\n  " + strings.ReplaceAll(strings.Join(lines, ",\n"), "\n", "\n  ") + "\n}"
}

func appendQuoted(b []byte, s string) []byte {
	b, _ = jsontext.AppendQuote(b, s) // fails only on invalid UTF-8, which it replaces
	return b
}

// Canonical reports whether Append gives the form of RFC 8785, which rounds large
// numbers and sorts names by UTF-16. That order differs from UTF-8's only beyond U+FFFF.
func (v *Value) Canonical() bool {
	for inner := range v.All() {
		if inner.Rounded() {
			return false
		}
		for _, m := range inner.members {
			if strings.ContainsFunc(m.Name, func(r rune) bool { return r > 0xFFFF }) {
				return false
			}
		}
	}
	return true
}
