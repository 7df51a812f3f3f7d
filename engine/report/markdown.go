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
		purpose := strings.ToUpper(step.Purpose[:1]) + step.Purpose[1:]
		fmt.Fprintf(&b, "\n%s:\n\n%s", purpose, codeBlock([]string{step.shellLine()}))
	}
	return b.String()
}

// markdownPage is a Markdown document that leaves out the sections which do not fit.
type markdownPage struct {
	strings.Builder
	limit   int // bytes
	omitted int // sections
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
		text := "\n### " + heading + "\n\n"
		lines := terminal.EscapeLines(entry.Reason)
		if entry.Server != "" {
			text += "Server " + codeSpan(entry.Server) + "\n\n"
		}
		if entry.Hint != "" {
			lines = append(lines, "hint: "+visible.Line(entry.Hint))
		}
		b.section(text + codeBlock(lines))
	}
}

func (b *markdownPage) findings(found []finding.Finding) {
	for i, f := range found {
		rule := f.Rule.Rule()
		place := "At " + codeSpan(f.Path)
		if f.Kind() == finding.ServerSubject {
			place = "Server " + codeSpan(f.Server) + ", at " + codeSpan(f.Path)
		}
		lines := []string{visible.Line(f.Message)}
		if evidence := evidenceText(f); evidence != "" {
			lines = append(lines, "evidence: "+evidence)
		}
		if f.Old != f.New && !sharesDiffWithNext(found, i) {
			lines = append(lines, "")
			lines = append(lines, diffLines(f, false)...)
		}
		text := fmt.Sprintf("\n### %s %s: %s\n\n%s\n\n%s", f.Severity, f.Rule, rule.Title, place, codeBlock(lines))
		if f.Severity >= rules.Security {
			text += fmt.Sprintf("\n%s %s\n", rule.Why, rule.Remedy)
		}
		b.section(text)
	}
}

// backticks returns at least n backticks, and more than any run of them in text, so that text cannot close them.
func backticks(text string, n int) string {
	run := 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		n = max(n, run+1)
	}
	return strings.Repeat("`", n)
}

func codeSpan(text string) string {
	text = visible.Line(text)
	if text == "" || strings.Contains(text, "`") {
		text = " " + text + " "
	}
	return backticks(text, 1) + text + backticks(text, 1)
}

func codeBlock(lines []string) string {
	text := strings.Join(lines, "\n")
	return backticks(text, 3) + "text\n" + text + "\n" + backticks(text, 3) + "\n"
}
