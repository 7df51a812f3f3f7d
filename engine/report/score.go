package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/monitor"
)

func points(score *int) string {
	if score == nil {
		return "unknown"
	}
	return strconv.Itoa(*score)
}

// Scores returns each assessment, with the entries of the ledger that it rests on.
func Scores(all []monitor.Assessment) string {
	const shownEntries, shownChanges = 4, 10
	var parts []string
	for _, a := range all {
		var p page
		p.line("%s", strings.Join(strings.Fields(fmt.Sprintln(a.Name, a.URL, a.Project, a.Status)), "  ")+"  (id "+a.ID+")")
		if a.Score == nil {
			p.line("score unknown: %s", a.Reason)
		} else {
			p.line("score %d, %s: %s", *a.Score, a.Verdict, a.Reason)
		}
		var rows [][]string
		for _, c := range a.Components.All() {
			row := []string{"  " + c.Name, points(c.Score), fmt.Sprintf("× %d%%", c.Weight), ""}
			if latest := c.Entries[max(0, len(c.Entries)-shownEntries):]; len(latest) > 0 {
				row[3] = "seq " + strings.Trim(fmt.Sprint(latest), "[]")
			}
			rows = append(rows, row)
			for _, reason := range c.Reasons {
				rows = append(rows, []string{"", "", "", reason})
			}
		}
		p.WriteString(Table(rows...))
		for _, c := range a.History[max(0, len(a.History)-shownChanges):] {
			what := string(c.Event)
			if c.Event == monitor.Drifted || c.Rules != nil {
				what += " " + c.Severity.String() + " " + strings.Trim(fmt.Sprint(c.Rules), "[]")
			}
			p.line("  %s  seq %d  %s", c.Time.Format(time.DateTime), c.Seq, strings.TrimSpace(what))
		}
		parts = append(parts, p.String())
	}
	return strings.Join(parts, "\n")
}
