package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/ledger"
	"github.com/sentinel/sentinel/engine/policy"
)

// Table aligns rows of hostile text.
func Table(rows ...[]string) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = visible.Line(cell)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	w.Flush()
	return b.String()
}

// Runs returns a line for each run.
func Runs(runs []*ledger.Run) string {
	rows := [][]string{{"RUN", "STATE", "DECISIONS", "DENIED", "FLAGGED", "UNSCREENED", "PROJECT"}}
	for _, r := range runs {
		rows = append(rows, slices.Concat([]string{r.ID}, strings.Fields(fmt.Sprintln(r.State, r.Decisions, r.Denied, r.Flagged, r.Unscreened())), []string{r.Project}))
	}
	return Table(rows...)
}

// Timeline returns a run's events, with each denial traced back to what tainted it.
func Timeline(r *ledger.Run, events []ledger.Event) string {
	t := timeline{events: events, several: slices.ContainsFunc(events, func(e ledger.Event) bool { return e.Agent != "" })}
	t.line("run %s (%s), in %s", r.ID, r.State, r.Project)
	for _, e := range events {
		t.add(e)
	}
	t.line("")
	t.line("%s, %d denied; %s, %d flagged, %d not wholly screened", count(r.Decisions, "decision"), r.Denied, count(r.Results, "result"), r.Flagged, r.Unscreened())
	if r.Torn {
		t.line("a crash cut the span after the last")
	}
	return t.String()
}

type timeline struct {
	strings.Builder
	events  []ledger.Event
	several bool // its agents have names
}

func (t *timeline) line(format string, args ...any) {
	t.WriteString(visible.Line(fmt.Sprintf(format, args...)) + "\n")
}

func (t *timeline) head(e ledger.Event, verb, format string, args ...any) {
	_, clock, _ := strings.Cut(e.Time, "T")
	if t.several {
		format, args = "[%s] "+format, append([]any{cmp.Or(e.Agent, "-")}, args...)
	}
	t.line("%.12s  %-6s %-7s %s", clock, fmt.Sprint("#", e.ID), verb, fmt.Sprintf(format, args...))
}

func (t *timeline) detail(format string, args ...any) {
	t.line("%29s%s", "", fmt.Sprintf(format, args...))
}

func (t *timeline) find(id ledger.SpanID) (e ledger.Event, ok bool) {
	i, ok := slices.BinarySearchFunc(t.events, id, func(e ledger.Event, id ledger.SpanID) int { return cmp.Compare(e.ID, id) })
	if ok {
		e = t.events[i]
	}
	return e, ok
}

const excerptLength = 200

func request(e ledger.Event) string {
	method := e.Method + " "
	if e.Method == "tools/call" {
		method = ""
	}
	return strings.TrimSpace(fmt.Sprint(method, strings.Trim(e.Server+"/"+e.Name, "/"), " ", visible.Clip(string(e.Arguments), excerptLength)))
}

func (t *timeline) add(e ledger.Event) {
	switch e.Kind {
	case ledger.StartSpan:
		if e.Policy == nil {
			t.head(e, "start", "%.10s, with no policy", e.Time)
		} else {
			t.head(e, "start", "%.10s, with the policy %.12s", e.Time, e.PolicyHash)
		}
	case ledger.DecisionSpan:
		t.decision(e)
	case ledger.ResultSpan:
		if e.Of == 0 {
			t.head(e, "seen", "%s: %s", e.Label, e.Text)
		} else {
			t.head(e, "result", "of #%d, %s, %s", e.Of, e.Label, count(e.Bytes, "byte"))
		}
	case ledger.PromptSpan:
		t.head(e, "prompt", "the user wrote something, which is not kept")
	case ledger.ShieldSpan:
		for _, f := range e.Flags {
			t.head(e, "FLAG", "on #%d, %s: %s", e.Of, f.Rule, f.Message)
			t.detail("%s", f.Evidence)
		}
		if e.Screened != ledger.Wholly {
			t.head(e, "shield", "did not screen all of #%d. %s", e.Of, e.Text)
		}
	case ledger.TrustSpan:
		t.head(e, "trust", "%+d to %d: %s", e.Change, *cmp.Or(e.Score, new(int)), e.Text)
	case ledger.ResetSpan, ledger.NoticeSpan:
		t.head(e, string(e.Kind), "%s", e.Text)
	default:
	}
}

func (t *timeline) decision(e ledger.Event) {
	verb := string(e.Outcome)
	if e.Outcome != policy.Allow {
		verb = strings.ToUpper(verb)
	}
	t.head(e, verb, "%s", request(e))
	for _, m := range e.Matches {
		t.detail("%s: %s", m.Rule, m.Cause)
	}
	if e.Rule != "" && e.Matches == nil {
		t.detail("%s: %s", e.Rule, e.Text)
	}
	if e.Person != "" {
		t.detail("a person %s", e.Person)
	}
	if e.Monitor {
		t.detail("not enforced: the proxy was only monitoring")
	}
	source, tainted := t.find(e.TaintedBy)
	if !tainted || e.Matches == nil {
		return
	}
	if call, ok := t.find(source.Of); ok {
		t.detail("tainted by #%d, the result of #%d: %s", source.ID, call.ID, request(call))
	} else {
		t.detail("tainted by #%d: %s", source.ID, source.Text)
	}
	if source.Result != nil {
		t.detail("| %s", visible.Clip(source.Said(), 2*excerptLength))
	}
}

// Replay returns the decisions that have changed or cannot be told, and a summary.
func Replay(all []ledger.Replayed) string {
	var t timeline
	changed, unknown := 0, 0
	for _, r := range all {
		what := request(ledger.Event{Span: ledger.Span{Method: r.Method, Server: r.Server, Name: r.Name}})
		switch {
		case r.Unknown != "":
			unknown++
			t.line("#%-5d %-15s  %s: %s", r.ID, r.Was+" → unknown", what, r.Unknown)
		case r.Changed:
			changed++
			t.line("#%-5d %-15s  %s", r.ID, r.Was+" → "+r.Is, what)
		default:
			t.line("#%-5d %-15s  %s", r.ID, r.Is, what)
		}
		for _, m := range r.Matches {
			t.line("       %s: %s", m.Rule, m.Cause)
		}
	}
	t.line("%s: %d the same, %d changed, %d unknown", count(len(all), "decision"), len(all)-changed-unknown, changed, unknown)
	return t.String()
}

// Verification returns the outcome of checking evidence.
func Verification(v *ledger.Verification, checkpoints []ledger.Checkpoint) string {
	var t timeline
	for _, b := range v.Broken {
		t.line("%v", b)
	}
	for _, text := range v.Incomplete {
		t.line("incomplete: %s", text)
	}
	if len(v.Broken)+len(v.Incomplete) > 0 {
		return t.String()
	}
	var spans uint64
	for _, r := range v.Runs {
		switch spans += r.Spans; {
		case r.Torn:
			t.line("run %s: a crash tore its last line; the %s before it are sound", r.ID, count(int(r.Spans), "span")) //nolint:gosec // no file has 2^63 lines
		case r.State == ledger.Interrupted && r.Unanchored > 0:
			t.line("run %s: interrupted, and its last %d of %d spans are not anchored", r.ID, r.Unanchored, r.Spans)
		}
	}
	for _, c := range checkpoints {
		t.line("the checkpoint at seq=%d holds; it was signed by %s", c.Seq, c.Key)
	}
	t.line("intact: entries %d, runs %d, spans %d; the head is %s", v.Head.Seq, len(v.Runs), spans, v.Head.Hash)
	return t.String()
}
