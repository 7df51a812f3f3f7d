package report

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
)

// WriteTimeline writes a run's spans one by one, with each denial traced back to what tainted it.
func WriteTimeline(w io.Writer, r *ledger.Run, spans *ledger.Spans) error {
	t := timeline{several: spans.NamedAgents}
	t.run(r)
	for e, err := range spans.All() {
		if err == nil {
			err = t.add(e, spans.Find)
		}
		if err == nil && t.Len() > 32<<10 {
			_, err = io.WriteString(w, t.String())
			t.Reset()
		}
		if err != nil {
			return err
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
			return nil, nil //nolint:nilnil // as for Spans.Find
		}
		return &events[i], nil
	}
	t := timeline{several: slices.ContainsFunc(events, func(e ledger.Event) bool { return e.Agent != "" })}
	t.run(r)
	for _, e := range events {
		_ = t.add(e, find) // which cannot fail
	}
	t.summary(r)
	return t.String()
}

func (t *timeline) summary(r *ledger.Run) {
	t.line("")
	t.line("%s, %d denied; %s, %d flagged, %d not wholly screened", count(r.Decisions, "decision"), r.Denied, count(r.Results, "result"), r.Flagged, r.Unscreened())
	if r.Unenforced > 0 {
		t.line("the proxy was only monitoring: the policy objected to %s that went ahead", count(r.Unenforced, "call"))
	}
	if r.Torn {
		t.line("a crash cut the span after the last")
	}
}

func (p *page) run(r *ledger.Run) { p.line("run %s (%s), in %s", r.ID, r.State, r.Project) }

type timeline struct {
	page
	several bool // its agents have names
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

const excerptLength = 200

func request(e ledger.Event) string {
	method := e.Method + " "
	if e.Method == "tools/call" {
		method = ""
	}
	return strings.TrimSpace(fmt.Sprint(method, strings.Trim(e.Server+"/"+e.Name, "/"), " ", visible.Clip(string(e.Arguments), excerptLength)))
}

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
			t.head(e, "result", "of #%d, %s, %s", e.Of, e.Label, count(e.Bytes, "byte"))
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
		if e.Screened != evidence.Wholly {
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

func (t *timeline) taint(decision, source ledger.Event, call *ledger.Event) {
	if call != nil {
		t.detail("tainted by #%d, the result of #%d: %s", source.ID, call.ID, request(*call))
	} else {
		t.detail("tainted by #%d: %s", source.ID, source.Text)
	}
	if source.Result != nil {
		t.detail("| %s", visible.Clip(source.Said(), 2*excerptLength))
	} else if decision.Excerpt != "" {
		t.detail("| %s", decision.Excerpt)
	}
}
