package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/report/terminal"
	"github.com/sentinel/sentinel/rules"
)

var (
	severityStyle = map[rules.Severity]terminal.Style{
		rules.Identity:      terminal.Red,
		rules.Security:      terminal.Red,
		rules.Compatibility: terminal.Yellow,
		rules.Safe:          terminal.Bold,
		rules.Note:          terminal.Faint,
	}
	verdictStyle = map[finding.Verdict]terminal.Style{
		finding.Passed:    terminal.Green,
		finding.Failed:    terminal.Red,
		finding.Unchecked: terminal.Yellow,
	}
)

// projectRules find what the review of a single server does not show.
var projectRules = []rules.ID{
	rules.LiteralSecret, rules.ServerDisabled, rules.SharedName, rules.ToxicFlow, rules.IdleSetting, rules.Unpinned,
}

func newPage(colour bool) *terminal.Page { return &terminal.Page{Palette: terminal.Palette(colour)} }

func (r Run) text() string {
	p := newPage(r.Colour)
	if r.Reviewed {
		alreadyShown := func(f finding.Finding) bool { return !slices.Contains(projectRules, f.Rule) }
		printFindings(p, slices.DeleteFunc(slices.Concat(r.Findings, r.Notes), alreadyShown))
	} else {
		printFindings(p, r.Findings)
		printFindings(p, r.Notes)
	}
	printUnchecked(p, "SKIPPED", r.Skipped)
	printUnchecked(p, "INCOMPLETE", r.Incomplete)
	p.Printf("%s: %s\n", p.Paint(verdictStyle[r.Verdict], r.Verdict.String()), r.summary())
	printNames(p, "wrote sentinel.lock", r.Approved)
	printNames(p, "in force on this machine", r.Agreed)
	printNames(p, "not approved", r.Refused)
	for _, step := range r.Next {
		p.Printf("%s: %s\n", step.Purpose, step.shellLine())
	}
	return p.String()
}

// Findings returns findings as text, with no summary or verdict.
func Findings(found []finding.Finding, colour bool) string {
	p := newPage(colour)
	printFindings(p, found)
	return p.String()
}

// Surface returns the whole of a surface as text, each item's prose first.
func Surface(s surface.Surface, colour bool) string {
	p := newPage(colour)
	if s.ProtocolVersion != "" {
		p.Printf("protocol: %s (%s)\n", terminal.Escape(s.ProtocolVersion), s.Era())
	}
	if s.ServerVersion != "" {
		p.Printf("version: %s\n", terminal.Escape(s.ServerVersion))
	}
	p.Printf("root: %s\n", s.Root())
	for _, item := range s.Items() {
		p.Printf("\n%s", item.Kind.Noun())
		if item.Kind.IsList() {
			p.Printf(" %s", p.Paint(terminal.Bold, terminal.Escape(item.Name)))
		}
		p.Printf("\n")
		p.Quote(terminal.EscapeLines(item.String()))
	}
	return p.String()
}

func printFindings(p *terminal.Page, found []finding.Finding) {
	for i, f := range found {
		severity := p.Paint(severityStyle[f.Severity], f.Severity.String())
		subject := p.Paint(terminal.Bold, terminal.Escape(f.Name()))
		p.Printf("%s %s  %s  %s%s\n", severity, f.Rule, subject, terminal.Escape(f.Path), locationText(p, f.Location))
		p.Printf("  %s\n", terminal.Escape(f.Message))
		if evidence := evidenceText(f); evidence != "" {
			p.Printf("  evidence: %s\n", evidence)
		}
		if !sharesDiffWithNext(found, i) {
			p.Quote(diffLines(f, p.Palette))
			p.Printf("\n")
		}
	}
}

func printUnchecked(p *terminal.Page, label string, entries []finding.Incomplete) {
	for _, entry := range entries {
		p.Printf("%s", p.Paint(terminal.Yellow, label))
		if entry.Server != "" {
			p.Printf("  %s%s", p.Paint(terminal.Bold, terminal.Escape(entry.Server)), locationText(p, entry.Location))
		}
		reason := terminal.EscapeLines(entry.Reason)
		p.Printf("\n  %s\n", reason[0])
		p.Quote(reason[1:])
		if entry.Hint != "" {
			p.Printf("  hint: %s\n", terminal.Escape(entry.Hint))
		}
		p.Printf("\n")
	}
}

func printNames(p *terminal.Page, label string, names []string) {
	if len(names) > 0 {
		p.Printf("%s: %s\n", label, terminal.Escape(strings.Join(names, ", ")))
	}
}

func locationText(p *terminal.Page, at finding.Location) string {
	if at.File == "" {
		return ""
	}
	return "  " + p.Paint(terminal.Faint, fmt.Sprintf("(%s:%d)", terminal.Escape(at.File), at.Line))
}
