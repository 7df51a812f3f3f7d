package demo

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/sentinel/sentinel/engine/evidence/render"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/report"
	"github.com/sentinel/sentinel/engine/report/terminal"
	"github.com/sentinel/sentinel/scenarios"
)

// Narrator writes the events of a play, each as its own command would.
type Narrator struct {
	palette         terminal.Palette
	out             io.Writer
	checked, missed int
}

// NewNarrator writes the title of a scenario, and returns the narrator for its events.
func NewNarrator(out io.Writer, s *Scenario, colour bool) *Narrator {
	n := &Narrator{palette: terminal.Palette(colour), out: out}
	fmt.Fprintln(out, n.palette.Paint(terminal.Bold, terminal.Escape("Demo: "+s.Title)))
	return n
}

const margin = "   "

// Tell writes one event.
func (n *Narrator) Tell(event Event) {
	switch e := event.(type) {
	case Tools:
		const preamble = "The servers are scripted. Sentinel is the real thing, in a temporary project."
		fmt.Fprint(n.out, n.palette.Paint(terminal.Faint, preamble), "\n\n")
		rows := [][]string{{"SERVER", "TOOL", "DESCRIPTION"}}
		for _, tool := range e {
			rows = append(rows, []string{tool.Server, tool.Name, tool.Description})
		}
		n.indent(terminal.Table(rows...))
	case StepStarted:
		heading := fmt.Sprintf("%d. %s", e.Number, wrapText(e.Say, margin))
		fmt.Fprintf(n.out, "\n%s\n\n", n.palette.Paint(terminal.Bold, heading))
	case Tampered:
		n.indent(terminal.Escape(fmt.Sprintf("edited ledger.db at seq=%d (%s): %q → %q", e.Seq, e.Kind, e.Old, e.New)))
	case CommandStarted:
		n.indent(n.palette.Paint(terminal.Faint, "$ sentinel "+e.Command))
	case Reported:
		var text strings.Builder
		// What a review has approved is already on the screen, in the first table or in a verify.
		reviewed := e.Verdict == finding.Passed && len(e.Report.Approved) > 0
		run := report.Run{Report: e.Report, Verdict: e.Verdict, Colour: bool(n.palette), Reviewed: reviewed}
		_ = run.Write(&text, report.Text) // a builder cannot fail
		n.indent(text.String())
	case Prompted:
		n.printTurn(terminal.Bold, "user", e.Text)
	case Called:
		fmt.Fprintln(n.out)
		n.printTurn(terminal.Bold, "agent", e.Tool+" "+e.Arguments)
		if e.Reached {
			n.printTurn(terminal.Green, "server", cmp.Or(e.Answer, "(no text)"))
		} else {
			n.printTurn(terminal.Red, "DENIED", e.Answer)
		}
	case RunShown:
		n.indent(render.Timeline(e.Run, e.Spans))
	case LedgerVerified:
		style := terminal.Green
		if len(e.Verification.Broken)+len(e.Verification.Incomplete) > 0 {
			style = terminal.Red
		}
		n.indent(n.palette.Paint(style, strings.TrimSpace(render.Verification(e.Verification, nil))))
	case Checked:
		n.checked++
		if !e.Held() {
			n.missed++
			miss := fmt.Sprintf(" line %d: expected %s, got %s", e.Line, e.Want, e.Got)
			n.indent(n.palette.Paint(terminal.Red, "UNEXPECTED") + terminal.Escape(miss))
		}
	}
}

// End says whether the play went as expected.
func (n *Narrator) End(s *Scenario) finding.Verdict {
	if n.missed > 0 {
		fmt.Fprintf(n.out, "\n%s %d of %d expectations did not hold.\n",
			n.palette.Paint(terminal.Red, "Not as expected:"), n.missed, n.checked)
		return finding.Failed
	}
	fmt.Fprintf(n.out, "\n%s %d of %d expectations held.\n",
		n.palette.Paint(terminal.Green, "As expected:"), n.checked, n.checked)
	if s.Name == scenarios.Default {
		fmt.Fprintln(n.out, "to see the proxy stop a leak: sentinel demo --scenario injected_email")
		fmt.Fprintln(n.out, "to lock your own servers:     sentinel approve")
	}
	return finding.Passed
}

// indent writes text, which must be safe to show, behind the margin.
func (n *Narrator) indent(text string) {
	for line := range strings.Lines(text) {
		fmt.Fprintln(n.out, strings.TrimRight(margin+line, " \n"))
	}
}

// printTurn writes what the user, the agent or a server says.
func (n *Narrator) printTurn(style terminal.Style, who, text string) {
	const column = 8
	label := n.palette.Paint(style, who) + strings.Repeat(" ", column-len(who))
	n.indent(label + wrapText(text, strings.Repeat(" ", column)))
}

// wrapText breaks hostile text between words. It escapes each line afterwards,
// since a CI runner reads the start of each.
func wrapText(text, indent string) string {
	const width = 88
	lines := []string{""}
	for word := range strings.SplitAfterSeq(strings.TrimRight(text, "\n"), " ") {
		if last := lines[len(lines)-1]; last != "" && utf8.RuneCountInString(last+word) > width {
			lines = append(lines, "")
		}
		lines[len(lines)-1] += word
	}
	for i, line := range lines {
		lines[i] = terminal.Escape(strings.TrimRight(line, " "))
	}
	return strings.Join(lines, "\n"+indent)
}
