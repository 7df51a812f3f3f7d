package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/ledger"
)

// Replay returns the decisions that have changed or cannot be told, and a summary.
func Replay(run *ledger.Run, all []ledger.Replayed) string {
	var p page
	p.run(run)
	changed, unknown := 0, 0
	for _, r := range all {
		what := request(ledger.Event{Span: evidence.Span{Method: r.Method, Server: r.Server, Name: r.Name}})
		switch {
		case r.Unknown != "":
			unknown++
			p.line("#%-5d %-15s  %s: %s", r.ID, r.Was+" → unknown", what, r.Unknown)
		case r.Changed:
			changed++
			p.line("#%-5d %-15s  %s", r.ID, r.Was+" → "+r.Is, what)
		default:
			p.line("#%-5d %-15s  %s", r.ID, r.Is, what)
		}
		for _, m := range r.Matches {
			p.line("       %s: %s", m.Rule, m.Cause)
		}
	}
	p.line("%s: %d the same, %d changed, %d unknown", count(len(all), "decision"), len(all)-changed-unknown, changed, unknown)
	return p.String()
}

// Verification returns the outcome of checking evidence.
func Verification(v *ledger.Verification, checkpoints []ledger.Checkpoint) string {
	var p page
	for _, b := range v.Broken {
		p.line("%v", b)
		if b.Hint != "" {
			p.line("hint: %s", b.Hint)
		}
	}
	for _, text := range v.Incomplete {
		p.line("incomplete: %s", text)
	}
	if len(v.Broken)+len(v.Incomplete) > 0 {
		return p.String()
	}
	var spans uint64
	for _, r := range v.Runs {
		switch spans += r.Spans; {
		case r.State == ledger.Lost:
			p.line("%v", r.Unavailable())
		case r.Torn:
			p.line("run %s: a crash tore its last line; the %s before it are sound", r.ID, count(int(r.Spans), "span")) //nolint:gosec // no file has 2^63 lines
		case r.State == ledger.Interrupted && r.Unanchored > 0:
			p.line("run %s: interrupted, and its last %d of %d spans are not anchored", r.ID, r.Unanchored, r.Spans)
		}
	}
	for _, c := range checkpoints {
		p.line("the checkpoint at seq=%d holds; it was signed by %s", c.Seq, c.Key)
	}
	p.line("intact: entries %d, runs %d, spans %d; the head is %s", v.Head.Seq, len(v.Runs), spans, v.Head.Hash)
	return p.String()
}

// Runs returns a line for each run.
func Runs(runs []*ledger.Run) string {
	rows := [][]string{{"RUN", "STATE", "DECISIONS", "DENIED", "UNENFORCED", "FLAGGED", "UNSCREENED", "PROJECT"}}
	for _, r := range runs {
		rows = append(rows, slices.Concat([]string{r.ID}, strings.Fields(fmt.Sprintln(r.State, r.Decisions, r.Denied, r.Unenforced, r.Flagged, r.Unscreened())), []string{r.Project}))
	}
	return Table(rows...)
}
