package report

import (
	"fmt"
	"strings"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/visible"
)

// JobSummary returns Markdown to append to a GitHub job summary that already
// holds used bytes. GitHub drops a summary whole if it passes 1 MiB.
func (r Run) JobSummary(used int) string {
	const limit = 1 << 20
	const closingLines = 16 << 10
	return "\n" + r.markdown(limit-closingLines-used)
}

var (
	dataEscaper     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	propertyEscaper = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	// An annotation has no code span to keep an address or a name from becoming a link.
	linkBreaker = strings.NewReplacer("://", "[:]//", "@", "[at]", "www.", "www[.]", "](", "] (")
)

// Annotations returns workflow commands that make GitHub Actions show the findings beside the code.
// GitHub keeps only ten of each level for a step, so the worst come first.
func (r Run) Annotations() string {
	const maxPerLevel = 10
	var b strings.Builder
	written := map[string]int{}
	for _, f := range r.results() {
		level := strings.Replace(sarifLevel(f.Rule.Rule()), "note", "notice", 1)
		if written[level] < maxPerLevel {
			written[level]++
			b.WriteString(annotation(level, f))
		}
	}
	return b.String()
}

func annotation(level string, f finding.Finding) string {
	const maxLength = 500
	text := strings.TrimPrefix(strings.TrimSpace(f.Name()+" "+f.Path)+": "+f.Message, ": ")
	if f.Evidence != "" {
		text += "; evidence: " + f.Evidence
	}
	text = visible.Line(linkBreaker.Replace(visible.Clip(text, maxLength)))
	file := propertyEscaper.Replace(visible.Line(f.File))
	title := propertyEscaper.Replace(string(f.Rule) + " " + f.Rule.Rule().Title)
	return fmt.Sprintf("::%s file=%s,line=%d,title=%s::%s\n",
		level, file, max(1, f.Line), title, dataEscaper.Replace(text))
}
