// Package terminal builds text for a terminal out of strings that may be hostile.
//
// A server or a config can put control characters, invisible characters or a CI runner's commands in any name or
// message. [Escape], [Table], [Problem] and [Page.Line] show those as escapes. [Page.Printf] and [Palette.Paint]
// escape nothing, so their callers must.
package terminal

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/sentinel/sentinel/engine/internal/visible"
)

// Style is a parameter of the escape sequence "select graphic rendition".
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// Palette is true if output may have colour.
type Palette bool

// Paint returns text in a style, or as it is if there is to be no colour.
func (p Palette) Paint(style Style, text string) string {
	if !p || style == Plain {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Page collects text for a terminal. The zero Page is empty and has no colour.
type Page struct {
	strings.Builder
	Palette
}

// Printf appends text that is already safe to show.
func (p *Page) Printf(format string, args ...any) { fmt.Fprintf(p, format, args...) }

// Line appends hostile text as one escaped line.
func (p *Page) Line(format string, args ...any) {
	p.WriteString(Escape(fmt.Sprintf(format, args...)) + "\n")
}

// Quote appends escaped lines behind a bar, so that none can pass for one of Sentinel's own.
func (p *Page) Quote(lines []string) {
	for _, line := range lines {
		p.Printf("  %s\n", strings.TrimSuffix(p.Paint(Faint, "|")+" "+line, " "))
	}
}

// Escape returns hostile text as one line in which every character is visible.
func Escape(text string) string { return visible.Line(text) }

// EscapeLines splits hostile text into lines, and escapes each.
func EscapeLines(text string) []string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Escape(line)
	}
	return lines
}

// Problem returns the lines that show an error or a log message, and its hint if there is one.
func Problem(text, hint string) string {
	var p Page
	lines := EscapeLines(text)
	p.Printf("sentinel: %s\n", lines[0])
	p.Quote(lines[1:])
	if hint != "" {
		p.Printf("hint: %s\n", Escape(hint))
	}
	return p.String()
}

// Table escapes rows of hostile text, and aligns their columns.
func Table(rows ...[]string) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Escape(cell)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	w.Flush()
	return b.String()
}

// Count returns a number with its noun, as in "1 server" and "2 servers".
func Count[N int | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
