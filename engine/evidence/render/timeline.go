package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/report/terminal"
)

const (
	flushSize     = 32 << 10 // how much text WriteTimeline holds before it writes
	excerptLength = 200
)

// WriteTimeline writes a run's spans one by one, with each denial traced back to what tainted it.
func WriteTimeline(w io.Writer, r *ledger.Run, spans *ledger.Spans) error {
	t := timeline{namedAgents: spans.NamedAgents}
	t.WriteString(RunHeading(r))
	for e, err := range spans.All() {
		if err != nil {
			return err
		}
		if err := t.add(e, spans.Find); err != nil {
			return err
		}
		if t.Len() > flushSize {
			if _, err := io.WriteString(w, t.String()); err != nil {
				return err
			}
			t.Reset()
		}
	}
	t.summary(r)
	_, err := io.WriteString(w, t.String())
	return err
}

// Timeline is WriteTimeline for spans that are in memory.
func Timeline(r *ledger.Run, events []ledger.Event) string {
	find := func(id evidence.SpanID) (*ledger.Event, error) {
		i := slices.IndexFunc(events, func(e ledger.Event) bool { return e.ID == id })
		if i < 0 {
			return nil, nil //nolint:nilnil // a missing span is no error
		}
		return &events[i], nil
	}
	t := timeline{namedAgents: slices.ContainsFunc(events, func(e ledger.Event) bool { return e.Agent != "" })}
	t.WriteString(RunHeading(r))
	for _, e := range events {
		_ = t.add(e, find) // only find could make it fail
	}
	t.summary(r)
	return t.String()
}

func (t *timeline) summary(r *ledger.Run) {
	t.Line("")
	t.Line("%s, %d denied; %s, %d flagged, %d not wholly screened",
		terminal.Count(r.Decisions, "decision"), r.Denied, terminal.Count(r.Results, "result"), r.Flagged, r.Unscreened())
	if r.Unenforced > 0 {
		t.Line("the proxy was only monitoring: the policy objected to %s that went ahead",
			terminal.Count(r.Unenforced, "call"))
	}
	if r.Torn {
		t.Line("a crash cut the span after the last")
	}
}

// RunHeading returns the line that introduces a run.
func RunHeading(r *ledger.Run) string {
	return terminal.Escape(fmt.Sprintf("run %s (%s), in %s", r.ID, r.State, r.Project)) + "\n"
}

// timeline is the text of a run, as far as it has been rendered.
type timeline struct {
	terminal.Page
	namedAgents bool // each line says which agent it is about
}

// head writes the first line of a span: its time, its id, what happened, and a description.
func (t *timeline) head(e ledger.Event, verb, format string, args ...any) {
	_, clock, _ := strings.Cut(e.Time, "T")
	text := fmt.Sprintf(format, args...)
	if t.namedAgents {
		text = "[" + cmp.Or(e.Agent, "-") + "] " + text
	}
	t.Line("%.12s  %-6s %-7s %s", clock, fmt.Sprint("#", e.ID), verb, text)
}

// detail writes a further line of a span, under its description.
func (t *timeline) detail(format string, args ...any) {
	t.Line("%29s%s", "", fmt.Sprintf(format, args...))
}

// RequestName names a request as server/name, after its method unless it calls a tool.
func RequestName(method, server, name string) string {
	target := strings.Trim(server+"/"+name, "/")
	if method == "tools/call" {
		return strings.TrimSpace(target)
	}
	return strings.TrimSpace(method + " " + target)
}

// request names the request of a span, with the start of its arguments.
func request(e ledger.Event) string {
	arguments := visible.Clip(string(e.Arguments), excerptLength)
	return strings.TrimSpace(RequestName(e.Method, e.Server, e.Name) + " " + arguments)
}

// add writes a span, and then what tainted it, for which find looks up earlier spans.
func (t *timeline) add(e ledger.Event, find func(evidence.SpanID) (*ledger.Event, error)) error {
	t.span(e)
	taint, err := ledger.TraceTaint(e, find)
	if taint != nil {
		t.taint(e, taint.Source, taint.Call)
	}
	return err
}

func (t *timeline) span(e ledger.Event) {
	switch e.Kind {
	case evidence.StartSpan:
		if e.Policy == nil {
			t.head(e, "start", "%.10s, with no policy", e.Time)
		} else {
			t.head(e, "start", "%.10s, with the policy %.12s", e.Time, e.PolicyHash)
		}
	case evidence.PolicySpan:
		if e.Policy == nil {
			t.head(e, "policy", "removed")
		} else {
			t.head(e, "policy", "changed to %.12s", e.PolicyHash)
		}
	case evidence.UnansweredSpan:
		t.head(e, "LOST", "#%d: %s", e.Of, e.Text)
	case evidence.DecisionSpan:
		t.decision(e)
	case evidence.ResultSpan:
		if e.Of == 0 {
			t.head(e, "seen", "%s: %s", e.Label, e.Text)
		} else {
			t.head(e, "result", "of #%d, %s, %s", e.Of, e.Label, terminal.Count(e.Bytes, "byte"))
		}
	case evidence.PromptSpan:
		t.head(e, "prompt", "the user wrote something, which is not kept")
	case evidence.ShieldSpan:
		for _, f := range e.Flags {
			t.head(e, "FLAG", "on #%d, %s: %s", e.Of, f.Rule, f.Message)
			t.detail("%s", f.Evidence)
		}
		if e.Method != "" {
			t.detail("in the result of %s", request(e))
		}
		if e.Screened != evidence.ScreenedWhole {
			t.head(e, "shield", "did not screen all of #%d. %s", e.Of, e.Text)
		}
	case evidence.TrustSpan:
		t.head(e, "trust", "%+d to %d: %s", e.Change, *cmp.Or(e.Score, new(int)), e.Text)
	case evidence.ResetSpan, evidence.NoticeSpan:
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
	for _, fact := range e.Facts.Describe() {
		t.detail("%s", visible.Clip(fact, excerptLength))
	}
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
}

// taint writes the span that tainted a decision, and the call that fetched it if there was one.
func (t *timeline) taint(decision, source ledger.Event, call *ledger.Event) {
	if call != nil {
		t.detail("tainted by #%d, the result of #%d: %s", source.ID, call.ID, request(*call))
	} else {
		t.detail("tainted by #%d: %s", source.ID, source.Text)
	}
	if source.Result != nil {
		t.detail("| %s", visible.Clip(source.ResultText(), 2*excerptLength))
	} else if decision.Excerpt != "" {
		t.detail("| %s", decision.Excerpt)
	}
}
