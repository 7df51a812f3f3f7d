// Package visible makes hostile text safe to show: every character that a
// person cannot see, or that a terminal or CI runner would obey, becomes an
// escape. Use [Line] for text and [JSON] for data.
package visible

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Hidden reports whether r leaves no mark of its own, or looks like a plain
// space without being one.
func Hidden(r rune) bool {
	if r < unicode.MaxASCII {
		return r < ' '
	}
	const brailleBlank = 0x2800
	return !unicode.IsPrint(r) || r == brailleBlank ||
		unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// RunnerCommands escapes what CI runners obey anywhere in a log line. The
// replacement means the same inside a JSON string.
var RunnerCommands = strings.NewReplacer("##[", `#\u0023[`, "##vso[", `#\u0023vso[`)

// Line returns s as one line of visible text.
func Line(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case !Hidden(r):
			b.WriteRune(r)
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\t':
			b.WriteString(`\t`)
		case r > 0xFFFF:
			fmt.Fprintf(&b, `\U%08x`, r)
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	line := RunnerCommands.Replace(b.String())
	if strings.HasPrefix(strings.TrimSpace(line), "::") {
		line = strings.Replace(line, "::", `:\u003a`, 1)
	}
	return line
}

// JSON returns v as indented JSON that is safe to show and ends in a newline.
func JSON(v any) ([]byte, error) {
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	text := string(data)
	if strings.Contains(text, "##") { // the replacer is slow on a large lock
		text = RunnerCommands.Replace(text)
	}
	shown := make([]byte, 0, len(text)+1)
	copied := 0
	for i, r := range text {
		// Layout is the only raw control character in valid JSON.
		if r < unicode.MaxASCII || !Hidden(r) {
			continue
		}
		shown = append(shown, text[copied:i]...)
		for _, unit := range utf16.AppendRune(nil, r) {
			shown = fmt.Appendf(shown, `\u%04x`, unit)
		}
		copied = i + utf8.RuneLen(r)
	}
	shown = append(shown, text[copied:]...)
	return append(shown, '\n'), nil
}

// Clip shortens s to at most n characters, marking the cut.
func Clip(s string, n int) string {
	kept := 0
	for i := range s {
		if kept >= n {
			return s[:i] + "…"
		}
		kept++
	}
	return s
}
