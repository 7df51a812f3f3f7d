package commands

import (
	"os"

	"github.com/sentinel/sentinel/engine/enforce/replay"
	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/evidence/render"
	"github.com/sentinel/sentinel/engine/report/terminal"
)

// replayText returns a line for each replayed decision, with the rules that match it now, and a summary.
func replayText(run *ledger.Run, decisions []replay.Decision) string {
	var p terminal.Page
	p.WriteString(render.RunHeading(run))
	var changed, unknown int
	for _, d := range decisions {
		request := render.RequestName(d.Method, d.Server, d.Name)
		switch {
		case d.Unknown != "":
			unknown++
			p.Line("#%-5d %-15s  %s: %s", d.ID, d.Was+" → unknown", request, d.Unknown)
		case d.Changed:
			changed++
			p.Line("#%-5d %-15s  %s", d.ID, d.Was+" → "+d.Is, request)
		default:
			p.Line("#%-5d %-15s  %s", d.ID, d.Is, request)
		}
		for _, m := range d.Matches {
			p.Line("       %s: %s", m.Rule, m.Cause)
		}
	}
	same := len(decisions) - changed - unknown
	p.Line("%s: %d the same, %d changed, %d unknown", terminal.Count(len(decisions), "decision"), same, changed, unknown)
	return p.String()
}

func printReplayJSON(run *ledger.Run, decisions []replay.Decision) error {
	return render.WriteRunJSON(os.Stdout, run, "decisions", func(yield func(replay.Decision, error) bool) {
		for _, decision := range decisions {
			if !yield(decision, nil) {
				return
			}
		}
	})
}
