package report

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/rules"
)

// style is a parameter of a terminal's "select graphic rendition".
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

// palette is whether to use colour.
type palette bool

func (p palette) paint(s style, text string) string {
	if !p || s == plain {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

var (
	severityStyle = map[rules.Severity]style{rules.Identity: red, rules.Security: red, rules.Compatibility: yellow, rules.Safe: bold, rules.Note: faint}
	verdictStyle  = map[finding.Verdict]style{finding.Passed: green, finding.Failed: red, finding.Unchecked: yellow}
)

// page is text for a terminal.
type page struct {
	strings.Builder
	palette
}

func (p *page) printf(format string, args ...any) { fmt.Fprintf(p, format, args...) }

// line writes hostile text as one visible line.
func (p *page) line(format string, args ...any) {
	p.WriteString(visible.Line(fmt.Sprintf(format, args...)) + "\n")
}

// quote writes visible lines behind a rule, so that none can pass for one of Sentinel's own.
func (p *page) quote(lines []string) {
	for _, line := range lines {
		p.printf("  %s\n", strings.TrimSuffix(p.paint(faint, "|")+" "+line, " "))
	}
}

func visibleLines(text string) []string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = visible.Line(line)
	}
	return lines
}

// Findings returns findings as text, for a review.
func Findings(found []finding.Finding, colour bool) string {
	p := page{palette: palette(colour)}
	p.findings(found)
	return p.String()
}

func (p *page) findings(found []finding.Finding) {
	for i, f := range found {
		p.printf("%s %s  %s  %s%s\n", p.paint(severityStyle[f.Severity], f.Severity.String()), f.Rule,
			p.paint(bold, visible.Line(f.Server)), visible.Line(f.Path), p.place(f.Location))
		p.printf("  %s\n", visible.Line(f.Message))
		if evidence := evidenceOf(f); evidence != "" {
			p.printf("  evidence: %s\n", evidence)
		}
		if !sharesDiff(found, i) {
			p.quote(change(f, p.palette))
			p.printf("\n")
		}
	}
}

func (p *page) place(at finding.Location) string {
	if at.File == "" {
		return ""
	}
	return "  " + p.paint(faint, fmt.Sprintf("(%s:%d)", visible.Line(at.File), at.Line))
}

func (p *page) unchecked(label string, entries []finding.Incomplete) {
	for _, entry := range entries {
		reason := visibleLines(entry.Reason)
		p.printf("%s", p.paint(yellow, label))
		if entry.Server != "" {
			p.printf("  %s%s", p.paint(bold, visible.Line(entry.Server)), p.place(entry.Location))
		}
		p.printf("\n  %s\n", reason[0])
		p.quote(reason[1:])
		if entry.Hint != "" {
			p.printf("  hint: %s\n", visible.Line(entry.Hint))
		}
		p.printf("\n")
	}
}

func (r Run) text() string {
	p := page{palette: palette(r.Colour)}
	if r.Reviewed {
		aboutProject := []rules.ID{rules.LiteralSecret, rules.ServerDisabled, rules.SharedName, rules.ToxicFlow, rules.IdleSetting, rules.Unpinned}
		p.findings(slices.DeleteFunc(slices.Concat(r.Findings, r.Notes), func(f finding.Finding) bool { return !slices.Contains(aboutProject, f.Rule) }))
	} else {
		p.findings(r.Findings)
		p.findings(r.Notes)
	}
	p.unchecked("SKIPPED", r.Skipped)
	p.unchecked("INCOMPLETE", r.Incomplete)
	p.printf("%s: %s\n", p.paint(verdictStyle[r.Verdict], r.Verdict.String()), r.summary())
	if len(r.Approved) > 0 {
		p.printf("wrote sentinel.lock: %s\n", visible.Line(strings.Join(r.Approved, ", ")))
	}
	if len(r.Agreed) > 0 {
		p.printf("in force on this machine: %s\n", visible.Line(strings.Join(r.Agreed, ", ")))
	}
	if len(r.Refused) > 0 {
		p.printf("not approved: %s\n", visible.Line(strings.Join(r.Refused, ", ")))
	}
	for _, step := range r.Next {
		p.printf("%s: %s\n", step.Purpose, step.line())
	}
	return p.String()
}

// Problem returns a message and its hint as lines for a terminal.
func Problem(text, hint string) string {
	var p page
	lines := visibleLines(text)
	p.printf("sentinel: %s\n", lines[0])
	p.quote(lines[1:])
	if hint != "" {
		p.printf("hint: %s\n", visible.Line(hint))
	}
	return p.String()
}

// Name returns a name from a server or a config as one visible line.
func Name(name string) string { return visible.Line(name) }

// Table aligns rows of hostile text.
func Table(rows ...[]string) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = visible.Line(cell)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	w.Flush()
	return b.String()
}
