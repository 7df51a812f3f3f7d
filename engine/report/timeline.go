package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/evidence"
	"github.com/sentinel/sentinel/engine/internal/policy"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/ledger"
)

// Timeline returns a run's events, with each denial traced back to what tainted it.
func Timeline(r *ledger.Run, events []ledger.Event) string {
	t := timeline{events: events, several: slices.ContainsFunc(events, func(e ledger.Event) bool { return e.Agent != "" })}
	t.run(r)
	for _, e := range events {
		t.add(e)
	}
	t.line("")
	t.line("%s, %d denied; %s, %d flagged, %d not wholly screened", count(r.Decisions, "decision"), r.Denied, count(r.Results, "result"), r.Flagged, r.Unscreened())
	if r.Unenforced > 0 {
		t.line("the proxy was only monitoring: the policy objected to %s that went ahead", count(r.Unenforced, "call"))
	}
	if r.Torn {
		t.line("a crash cut the span after the last")
	}
	return t.String()
}

func (p *page) run(r *ledger.Run) { p.line("run %s (%s), in %s", r.ID, r.State, r.Project) }

type timeline struct {
	page
	events  []ledger.Event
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

func (t *timeline) find(id evidence.SpanID) (e ledger.Event, ok bool) {
	i, ok := slices.BinarySearchFunc(t.events, id, func(e ledger.Event, id evidence.SpanID) int { return cmp.Compare(e.ID, id) })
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
	for _, fact := range e.Facts.Notable() {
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
	} else if e.Excerpt != "" {
		t.detail("| %s", e.Excerpt)
	}
}
