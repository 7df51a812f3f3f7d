package report

import (
	"fmt"
	"strings"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/report/terminal"
	"github.com/sentinel/sentinel/rules"
)

// markdown keeps all text from outside in code spans and fences, where a
// renderer makes no link, image or mention of it. It leaves out the least
// severe findings if the page would pass limit bytes.
func (r Run) markdown(limit int) string {
	b := markdownPage{limit: limit}
	fmt.Fprintf(&b, "## Sentinel: %s\n\n%s.\n", r.Verdict, r.summary())
	b.unchecked("Not checked", r.Incomplete)
	b.unchecked("Skipped", r.Skipped)
	b.findings(r.Findings)
	if len(r.Notes) > 0 {
		fmt.Fprintf(&b, "\n<details><summary>%s</summary>\n", terminal.Count(len(r.Notes), "note"))
		b.findings(r.Notes)
		b.WriteString("\n</details>\n")
	}
	if b.omitted > 0 {
		fmt.Fprintf(&b, "\n**%d more did not fit here.** The job's log has them all.\n", b.omitted)
	}
	for _, step := range r.Next {
		fmt.Fprintf(&b, "\n%s%s:\n\n%s", strings.ToUpper(step.Purpose[:1]), step.Purpose[1:], fence([]string{step.shellLine()}))
	}
	return b.String()
}

type markdownPage struct {
	strings.Builder
	limit, omitted int
}

func (b *markdownPage) section(text string) {
	if b.Len()+len(text) > b.limit {
		b.omitted++
		return
	}
	b.WriteString(text)
}

func (b *markdownPage) unchecked(heading string, entries []finding.Incomplete) {
	for _, entry := range entries {
		text, lines := "\n### "+heading+"\n\n", terminal.EscapeLines(entry.Reason)
		if entry.Server != "" {
			text += "Server " + span(entry.Server) + "\n\n"
		}
		if entry.Hint != "" {
			lines = append(lines, "hint: "+visible.Line(entry.Hint))
		}
		b.section(text + fence(lines))
	}
}

func (b *markdownPage) findings(found []finding.Finding) {
	for i, f := range found {
		rule := f.Rule.Rule()
		place := "At " + span(f.Path)
		if f.Server != "" {
			place = "Server " + span(f.Server) + ", at " + span(f.Path)
		}
		lines := []string{visible.Line(f.Message)}
		if evidence := evidenceText(f); evidence != "" {
			lines = append(lines, "evidence: "+evidence)
		}
		if f.Old != f.New && !sharesDiffWithNext(found, i) {
			lines = append(append(lines, ""), diffLines(f, false)...)
		}
		text := fmt.Sprintf("\n### %s %s: %s\n\n%s\n\n%s", f.Severity, f.Rule, rule.Title, place, fence(lines))
		if f.Severity >= rules.Security {
			text += fmt.Sprintf("\n%s %s\n", rule.Why, rule.Remedy)
		}
		b.section(text)
	}
}

// backticks returns a run of at least n that is longer than any in text.
func backticks(text string, n int) string {
	run := 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		n = max(n, run+1)
	}
	return strings.Repeat("`", n)
}

func span(text string) string {
	if text = visible.Line(text); text == "" || strings.Contains(text, "`") {
		text = " " + text + " "
	}
	return backticks(text, 1) + text + backticks(text, 1)
}

func fence(lines []string) string {
	text := strings.Join(lines, "\n")
	return backticks(text, 3) + "text\n" + text + "\n" + backticks(text, 3) + "\n"
}
