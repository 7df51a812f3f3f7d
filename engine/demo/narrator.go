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

// Narrate writes the title of a scenario.
func Narrate(out io.Writer, s *Scenario, colour bool) *Narrator {
	n := &Narrator{palette: terminal.Palette(colour), out: out}
	fmt.Fprintln(out, n.palette.Paint(terminal.Bold, terminal.Escape("Demo: "+s.Title)))
	return n
}

const margin = "   "

// Tell writes one event.
func (n *Narrator) Tell(event Event) {
	switch e := event.(type) {
	case Cast:
		fmt.Fprint(n.out, n.palette.Paint(terminal.Faint, "The servers are scripted. Sentinel is the real thing, in a temporary project."), "\n\n")
		rows := [][]string{{"SERVER", "TOOL", "DESCRIPTION"}}
		for _, tool := range e {
			rows = append(rows, []string{tool.Server, tool.Name, tool.Description})
		}
		n.indent(terminal.Table(rows...))
	case Scene:
		fmt.Fprintf(n.out, "\n%s\n\n", n.palette.Paint(terminal.Bold, fmt.Sprintf("%d. %s", e.Number, fold(e.Say, margin))))
	case Tampered:
		n.indent(terminal.Escape(fmt.Sprintf("edited ledger.db at seq=%d (%s): %q → %q", e.Seq, e.Kind, e.Old, e.New)))
	case Ran:
		n.indent(n.palette.Paint(terminal.Faint, "$ sentinel "+e.Command))
	case Reported:
		var text strings.Builder
		// What a review has approved is already on the screen, in the cast or in a verify.
		reviewed := e.Verdict == finding.Passed && len(e.Report.Approved) > 0
		_ = report.Run{Report: e.Report, Verdict: e.Verdict, Colour: bool(n.palette), Reviewed: reviewed}.Write(&text, report.Text) // a builder cannot fail
		n.indent(text.String())
	case Prompted:
		n.speak(terminal.Bold, "user", e.Text)
	case Called:
		fmt.Fprintln(n.out)
		if n.speak(terminal.Bold, "agent", e.Tool+" "+e.Arguments); e.Reached {
			n.speak(terminal.Green, "server", cmp.Or(e.Answer, "(no text)"))
		} else {
			n.speak(terminal.Red, "DENIED", e.Answer)
		}
	case Traced:
		n.indent(render.Timeline(e.Run, e.Spans))
	case Audited:
		text, i := render.Verification(e.Verification, nil), terminal.Green
		if len(e.Verification.Broken)+len(e.Verification.Incomplete) > 0 {
			i = terminal.Red
		}
		n.indent(n.palette.Paint(i, strings.TrimSpace(text)))
	case Checked:
		if n.checked++; !e.Held() {
			n.missed++
			n.indent(n.palette.Paint(terminal.Red, "UNEXPECTED") + terminal.Escape(fmt.Sprintf(" line %d: expected %s, got %s", e.Line, e.Want, e.Got)))
		}
	}
}

// End says whether the play went as expected.
func (n *Narrator) End(s *Scenario) finding.Verdict {
	if n.missed > 0 {
		fmt.Fprintf(n.out, "\n%s %d of %d expectations did not hold.\n", n.palette.Paint(terminal.Red, "Not as expected:"), n.missed, n.checked)
		return finding.Failed
	}
	fmt.Fprintf(n.out, "\n%s %d of %d expectations held.\n", n.palette.Paint(terminal.Green, "As expected:"), n.checked, n.checked)
	if s.Name == scenarios.Default {
		fmt.Fprintln(n.out, "to see the proxy stop a leak: sentinel demo --scenario injected_email")
		fmt.Fprintln(n.out, "to lock your own servers:     sentinel approve")
	}
	return finding.Passed
}

// indent takes text that is already safe to show.
func (n *Narrator) indent(text string) {
	for line := range strings.Lines(text) {
		fmt.Fprintln(n.out, strings.TrimRight(margin+line, " \n"))
	}
}

func (n *Narrator) speak(style terminal.Style, who, text string) {
	const column = 8
	n.indent(n.palette.Paint(style, who) + strings.Repeat(" ", column-len(who)) + fold(text, strings.Repeat(" ", column)))
}

// fold breaks hostile text between words. It escapes each line afterwards, since a CI runner reads the start of each.
func fold(text, indent string) string {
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
