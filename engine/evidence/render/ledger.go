// Package render shows stored evidence to people: a run as a [Timeline] or as JSON, the list of [Runs], and the
// [Verification] of the ledger.
//
// Evidence holds what servers and agents said, so all of it is escaped as hostile text.
package render

import (
	"fmt"

	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/report/terminal"
)

// Verification returns the outcome of checking the ledger and the journals, and the checkpoints that held.
func Verification(v *ledger.Verification, checkpoints []ledger.Checkpoint) string {
	var p terminal.Page
	for _, broken := range v.Broken {
		p.Line("%v", broken)
		if broken.Hint != "" {
			p.Line("hint: %s", broken.Hint)
		}
	}
	for _, text := range v.Incomplete {
		p.Line("incomplete: %s", text)
	}
	if len(v.Broken)+len(v.Incomplete) > 0 {
		return p.String()
	}
	var spans uint64
	for _, r := range v.Runs {
		spans += r.Spans
		switch {
		case r.State == ledger.Lost:
			p.Line("%v", r.Unavailable())
		case r.Torn:
			p.Line("run %s: a crash tore its last line; the %s before it are sound",
				r.ID, terminal.Count(r.Spans, "span"))
		case r.State == ledger.Interrupted && r.Unanchored > 0:
			p.Line("run %s: interrupted, and its last %d of %d spans are not anchored", r.ID, r.Unanchored, r.Spans)
		}
	}
	for _, c := range checkpoints {
		p.Line("the checkpoint at seq=%d holds; it was signed by %s", c.Seq, c.Key)
	}
	p.Line("intact: entries %d, runs %d, spans %d; the head is %s", v.Head.Seq, len(v.Runs), spans, v.Head.Hash)
	return p.String()
}

// Runs returns a table with a row for each run.
func Runs(runs []*ledger.Run) string {
	rows := [][]string{{"RUN", "STATE", "DECISIONS", "DENIED", "UNENFORCED", "FLAGGED", "UNSCREENED", "PROJECT"}}
	for _, r := range runs {
		var row []string
		cells := []any{r.ID, r.State, r.Decisions, r.Denied, r.Unenforced, r.Flagged, r.Unscreened(), r.Project}
		for _, cell := range cells {
			row = append(row, fmt.Sprint(cell))
		}
		rows = append(rows, row)
	}
	return terminal.Table(rows...)
}
