package commands

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sentinel/sentinel/engine/demo"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/report"
	"github.com/sentinel/sentinel/scenarios"
)

// narrator prints the events of a play, each as its own command would.
type narrator struct {
	colour          bool
	checked, missed int
}

// ink is a parameter of a terminal's "select graphic rendition".
type ink string

const bold, faint, red, green ink = "1", "2", "31", "32"

func (n *narrator) paint(i ink, text string) string {
	if !n.colour {
		return text
	}
	return "\x1b[" + string(i) + "m" + text + "\x1b[0m"
}

const margin = "   "

func (n *narrator) tell(event demo.Event) {
	switch e := event.(type) {
	case demo.Cast:
		fmt.Print(n.paint(faint, "The servers are scripted. Sentinel is the real thing, in a temporary project."), "\n\n")
		rows := [][]string{{"SERVER", "TOOL", "DESCRIPTION"}}
		for _, tool := range e {
			rows = append(rows, []string{tool.Server, tool.Name, tool.Description})
		}
		n.indent(report.Table(rows...))
	case demo.Scene:
		fmt.Printf("\n%s\n\n", n.paint(bold, fmt.Sprintf("%d. %s", e.Number, fold(e.Say, margin))))
	case demo.Tampered:
		n.indent(report.Name(fmt.Sprintf("edited ledger.db at seq=%d (%s): %q → %q", e.Seq, e.Kind, e.Old, e.New)))
	case demo.Ran:
		n.indent(n.paint(faint, "$ sentinel "+e.Command))
	case demo.Reported:
		var text strings.Builder
		// What a review has approved is already on the screen, in the cast or in a verify.
		reviewed := e.Verdict == finding.Passed && len(e.Report.Approved) > 0
		_ = report.Run{Report: e.Report, Verdict: e.Verdict, Colour: n.colour, Reviewed: reviewed}.Write(&text, report.Text) // a builder cannot fail
		n.indent(text.String())
	case demo.Prompted:
		n.speak(bold, "user", e.Text)
	case demo.Called:
		fmt.Println()
		if n.speak(bold, "agent", e.Tool+" "+e.Arguments); e.Reached {
			n.speak(green, "server", cmp.Or(e.Answer, "(no text)"))
		} else {
			n.speak(red, "DENIED", e.Answer)
		}
	case demo.Traced:
		n.indent(report.Timeline(e.Run, e.Spans))
	case demo.Audited:
		text, i := report.Verification(e.Verification, nil), green
		if len(e.Verification.Broken)+len(e.Verification.Incomplete) > 0 {
			i = red
		}
		n.indent(n.paint(i, strings.TrimSpace(text)))
	case demo.Checked:
		if n.checked++; !e.Held() {
			n.missed++
			n.indent(n.paint(red, "UNEXPECTED") + report.Name(fmt.Sprintf(" line %d: expected %s, got %s", e.Line, e.Want, e.Got)))
		}
	}
}

func (n *narrator) end(s *demo.Scenario) finding.Verdict {
	if n.missed > 0 {
		fmt.Printf("\n%s %d of %d expectations did not hold.\n", n.paint(red, "Not as expected:"), n.missed, n.checked)
		return finding.Failed
	}
	fmt.Printf("\n%s %d of %d expectations held.\n", n.paint(green, "As expected:"), n.checked, n.checked)
	if s.Name == scenarios.Default {
		fmt.Println("to see the proxy stop a leak: sentinel demo --scenario injected_email")
		fmt.Println("to lock your own servers:     sentinel approve")
	}
	return finding.Passed
}

// indent takes text that is already safe to show.
func (*narrator) indent(text string) {
	for line := range strings.Lines(text) {
		fmt.Println(strings.TrimRight(margin+line, " \n"))
	}
}

func (n *narrator) speak(i ink, who, text string) {
	const column = 8
	n.indent(n.paint(i, who) + strings.Repeat(" ", column-len(who)) + fold(text, strings.Repeat(" ", column)))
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
		lines[i] = report.Name(strings.TrimRight(line, " "))
	}
	return strings.Join(lines, "\n"+indent)
}
