package proxy

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/evidence"
	"github.com/sentinel/sentinel/engine/internal/front"
	"github.com/sentinel/sentinel/engine/internal/policy"
	"github.com/sentinel/sentinel/engine/internal/provenance"
	"github.com/sentinel/sentinel/engine/internal/surface"
	"github.com/sentinel/sentinel/engine/internal/wire"
)

// errand is one request, and the decision on it.
type errand struct {
	*entry   // nil if it found none
	settings *settings
	action   provenance.Node
	span     evidence.Span
	decision policy.Decision // less what a person has overruled
	refusal  *refusal        // for another cause than the policy
	taint    source
	round    int
	secrets  []string // among its arguments
}

// request is what an agent asks for, in the terms of a span.
type request struct {
	method, name string
	arguments    jsontext.Value
}

func requestOf(r *front.Request) request {
	q := request{method: r.Method, name: cmp.Or(r.Params.Text("name"), r.Params.Text("uri"))}
	switch {
	case r.Method == "completion/complete":
		q.arguments = r.Params.Without("_meta").Bytes()
	case r.Params.Has("arguments"):
		q.arguments = r.Params.Get("arguments")
	}
	return q
}

// judge applies a policy to a request that would follow a trace.
type judge func(*policy.Policy, *provenance.Trace) policy.Decision

// decide adds an action to the trace, and applies judge unless that is nil. Nothing is labelled between the two.
func (s *session) decide(q request, e *entry, judge judge) *errand {
	sc, x, arguments := s.scope, &errand{entry: e, settings: s.settingsFor(e)}, parseArguments(q.arguments)
	if sc.quarantined(x.settings.quarantine) {
		x.refusal, judge = quarantined, nil
	}
	if err := s.rec.declarePolicy(x.settings); err != nil {
		x.refusal, judge = unrecorded, nil
	}
	sc.mu.Lock()
	sc.adopt(x.settings)
	if judge != nil {
		x.decision = judge(x.settings.policy, &sc.trace)
	}
	labels := vouched(&sc.trace, arguments)
	x.action, x.taint = sc.trace.Act(), sc.source
	sc.mu.Unlock()

	x.span = sc.span(evidence.DecisionSpan, x.action)
	span, kept := &x.span, s.rec.excerpt()
	if !pointersFit(labels) {
		arguments = nil
	}
	// Arguments that became text have no pointers, and their keys may be secrets.
	if span.Arguments = kept.arguments(q.arguments, arguments); span.Arguments.Kind() == q.arguments.Kind() {
		span.Vouched = labels
	}
	span.Partial, span.Method, span.Name, x.secrets = kept.partial, q.method, q.name, kept.named
	if e == nil || e.kind == surface.Resources { // no person has approved the name
		span.Name = s.rec.text(q.name)
	}
	if e != nil {
		span.Server = e.standing.upstream.name
	}
	span.Judged, span.TaintedBy = judge != nil, x.taint.span
	span.PolicyHash, span.LockHash = x.settings.policyHash, x.settings.view.LockHash()
	for _, m := range x.decision {
		m.Cause = s.rec.text(m.Cause, x.secrets...)
		span.Matches = append(span.Matches, m)
	}
	return x
}

// refuse records a request that did not get as far as the policy.
func (s *session) refuse(r *front.Request, e *entry, why *refusal) *refusal {
	x := s.decide(requestOf(r), e, nil)
	x.refusal = cmp.Or(x.refusal, why)
	return s.enforce(x, "")
}

// decideCall leaves out the matches that a person has overruled for this very call.
func (s *session) decideCall(r *front.Request, e *entry, given consent) *errand {
	q, shape := requestOf(r), e.shape()
	judge := func(p *policy.Policy, t *provenance.Trace) policy.Decision {
		return p.Decide(policy.Call{Tool: e.name, Arguments: q.arguments, Declared: shape}, t)
	}
	if given.round > 0 { // what the server has asked since would taint the call's own second round
		judge = nil
	}
	err := s.rec.declare(e.standing.upstream.name, e.name, shape)
	x := s.decide(q, e, judge)
	x.round = given.round
	x.decision = slices.DeleteFunc(x.decision, func(m policy.Match) bool { return m.Ask && slices.Contains(given.overruled, m.Rule) })
	if err != nil {
		x.refusal = unrecorded
	}
	return x
}

// admit decides on a request that is not for a tool. It uses a channel if it carries words of the agent.
func (s *session) admit(r *front.Request, e *entry, channel policy.Channel, used bool) (*errand, *refusal) {
	round := 0
	if given := s.redeem(r, e); given.round > 0 && given.covers(r, e) {
		round = given.round
	}
	used = used && round == 0
	x := s.decide(requestOf(r), e, func(p *policy.Policy, t *provenance.Trace) policy.Decision {
		if !used {
			return nil
		}
		return p.DecideChannel(e.standing.upstream.name, channel, t.Provenance())
	})
	if x.round = round; used {
		x.span.Channel = channel
	}
	return x, s.enforce(x, "")
}

// admitURI finds the server of a resource, and decides whether it may be told the URI.
func (s *session) admitURI(r *front.Request, uri string) (*errand, *refusal) {
	e, refused := s.routeURI(r, uri)
	if e == nil || refused != nil {
		return nil, s.refuse(r, e, cmp.Or(refused, unknown(surface.Resources)))
	}
	u := e.standing.upstream
	listed := func(c *catalogue) bool {
		listers, _ := s.owners.of(uri)
		return c.claims[key{surface.Resources, uri}] != nil || slices.Contains(listers, u)
	}
	closed := s.settingsFor(e).policy.DecideChannel(u.name, policy.Resources, provenance.Retrieved) != nil
	if closed && s.scope.taint().what != "" && !listed(s.current()) {
		s.listUntil(r, listed)
	}
	return s.admit(r, e, policy.Resources, !listed(s.current()))
}

// admitSampling decides on the reply before the model is asked for it: the request itself would bring the taint.
func (s *session) admitSampling(u *upstream) *refusal {
	e := &entry{standing: &standing{upstream: u}}
	x := s.decide(request{method: createMessage}, e, func(p *policy.Policy, _ *provenance.Trace) policy.Decision {
		return p.DecideChannel(u.name, policy.Sampling, provenance.Retrieved)
	})
	x.taint, x.span.Channel = source{}, policy.Sampling // a server is not told what the agent has read
	return s.enforce(x, "")
}

// asksForSampling reports whether a modern server's result does.
func asksForSampling(result wire.Object) bool {
	for _, request := range result.Object("inputRequests").All() {
		if wire.ObjectOf(request).Text("method") == createMessage {
			return true
		}
	}
	return false
}
