package commands

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/monitor"
	"github.com/sentinel/sentinel/engine/report/terminal"
)

// assessmentsText returns each assessment, with the entries of the ledger that it rests on.
func assessmentsText(all []monitor.Assessment) string {
	var p terminal.Page
	for i, a := range all {
		if i > 0 {
			p.Line("")
		}
		words := strings.Fields(fmt.Sprintln(a.Name, a.URL, a.Project, a.Status))
		p.Line("%s  (id %s)", strings.Join(words, "  "), a.ID)
		if a.Score == nil {
			p.Line("score unknown: %s", a.Reason)
		} else {
			p.Line("score %d, %s: %s", *a.Score, a.Rating, a.Reason)
		}
		printComponents(&p, a)
		printHistory(&p, a)
	}
	return p.String()
}

func printComponents(p *terminal.Page, a monitor.Assessment) {
	const maxEntries = 4
	var rows [][]string
	for _, c := range a.Components.All() {
		points := "unknown"
		if c.Score != nil {
			points = strconv.Itoa(*c.Score)
		}
		var entries string
		if len(c.Entries) > 0 {
			entries = "seq " + spaced(lastN(c.Entries, maxEntries))
		}
		rows = append(rows, []string{"  " + c.Name, points, fmt.Sprintf("× %d%%", c.Weight), entries})
		for _, reason := range c.Reasons {
			rows = append(rows, []string{"", "", "", reason})
		}
	}
	p.WriteString(terminal.Table(rows...))
}

func printHistory(p *terminal.Page, a monitor.Assessment) {
	const maxChanges = 10
	for _, c := range lastN(a.History, maxChanges) {
		event := string(c.Event)
		if c.Event == monitor.Drifted || c.Rules != nil {
			event += " " + c.Severity.String() + " " + spaced(c.Rules)
		}
		p.Line("  %s  seq %d  %s", c.Time.Format(time.DateTime), c.Seq, strings.TrimSpace(event))
	}
}

func lastN[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }

// spaced returns the items with spaces between them.
func spaced[T any](items []T) string { return strings.Trim(fmt.Sprint(items), "[]") }
