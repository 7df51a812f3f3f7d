package report

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/ledger"
	"github.com/sentinel/sentinel/engine/monitor"
)

// WriteAlert writes an alert as text, or as one line of JSON.
func WriteAlert(w io.Writer, a ledger.Alert, asJSON, colour bool) error {
	if !asJSON {
		head := fmt.Sprintf("ALERT %s  %s  %s  %s", a.ID, a.Time.Format(time.RFC3339), a.Server, a.URL)
		_, err := fmt.Fprint(w, visible.Line(strings.TrimSpace(head)), "\n", Findings(a.Findings, colour))
		return err
	}
	text, err := visible.JSON(a)
	line := jsontext.Value(text)
	if err == nil {
		err = line.Compact()
	}
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}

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
		var t timeline
		t.line("%s", strings.Join(strings.Fields(fmt.Sprintln(a.Name, a.URL, a.Project, a.Status)), "  ")+"  (id "+a.ID+")")
		if a.Score == nil {
			t.line("score unknown: %s", a.Reason)
		} else {
			t.line("score %d, %s: %s", *a.Score, a.Verdict, a.Reason)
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
		t.WriteString(Table(rows...))
		for _, c := range a.History[max(0, len(a.History)-shownChanges):] {
			what := string(c.Event)
			if c.Event == monitor.Drifted || c.Rules != nil {
				what += " " + c.Severity.String() + " " + strings.Trim(fmt.Sprint(c.Rules), "[]")
			}
			t.line("  %s  seq %d  %s", c.Time.Format(time.DateTime), c.Seq, strings.TrimSpace(what))
		}
		parts = append(parts, t.String())
	}
	return strings.Join(parts, "\n")
}
