package proxy

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// errand is one request, and the decision on it.
type errand struct {
	*entry   // nil if it found none
	asked    request
	settings *settings
	sources  *provenance.Sources // that vouch for it; nil for those of the scope
	action   provenance.Node
	span     evidence.Span
	decision policy.Decision // less what a person has overruled
	refusal  *refusal        // for another cause than the policy
	taint    source
	round    int
	secrets  []string // among its arguments, if its span holds those
}

// request is what an agent asks for, in the terms of a span.
type request struct {
	method, name string
	arguments    jsontext.Value
}

func requestOf(r *mcpserver.Request) request {
	if r == nil {
		return request{method: createMessage}
	}
	q := request{method: r.Method, name: cmp.Or(r.Params.Text("name"), r.Params.Text("uri"))}
	switch {
	case r.Method == completeMethod:
		q.arguments = r.Params.Without("_meta").Bytes()
	case r.Params.Has("arguments"):
		q.arguments = r.Params.Get("arguments")
	}
	return q
}

// judge applies a policy to a call that would follow a trace.
type judge func(*policy.Policy, policy.Call, *provenance.Trace) policy.Decision

// decide adds an action to the trace, and applies judge unless that is nil. Nothing is labelled
// between the two. r is nil for a server's request for sampling.
func (s *session) decide(r *mcpserver.Request, e *entry, judge judge) *errand {
	sc := s.scope
	x := &errand{entry: e, asked: requestOf(r), settings: s.settingsFor(e), sources: s.sourcesFor(r)}
	if sc.quarantined(x.settings.quarantine) {
		x.refusal, judge = quarantined, nil
	}
	if err := s.rec.declarePolicy(x.settings); err != nil {
		x.refusal, judge = unrecorded, nil
	}
	call := x.policyCall()
	recordable := withinValueLimit(call.Parsed)

	sc.mu.Lock()
	sc.adopt(x.settings)
	sc.trace.UseSources(x.sources)
	if r != nil && r.UserPrompt != "" {
		sc.addPrompt(r.UserPrompt)
	}
	if judge != nil {
		x.decision = judge(x.settings.policy, call, &sc.trace)
	}
	labels := vouched(&sc.trace, recordable)
	x.action, x.taint = sc.trace.AddAction(), sc.source
	sc.trace.UseSources(nil)
	sc.mu.Unlock()

	x.span = sc.span(evidence.DecisionSpan, x.action)
	span := &x.span
	if e != nil {
		span.Server = e.standing.upstream.name
	}
	span.Method, span.Local, span.Anonymous = x.asked.method, call.Local, x.sources != nil
	span.Judged, span.TaintedBy = judge != nil, x.taint.span
	span.PolicyHash, span.LockHash = x.settings.policyHash, x.settings.view.LockHash()
	s.rec.describe(x, call, recordable, labels)
	return x
}

// policyCall returns the request as a policy sees it.
func (x *errand) policyCall() policy.Call {
	call := policy.Call{Arguments: x.asked.arguments, Declared: x.declared(), Reads: new(policy.ReadSet)}
	call.Parsed, _ = tree.Parse(call.Arguments) // a policy says so if they cannot be read
	if x.entry != nil && x.kind == surface.Tools && x.standing.phase == up {
		call.Tool, call.Resolve = x.name, x.standing.resolve
		call.Local = call.Resolve != nil
	}
	return call
}

// refuse records a request that did not get as far as the policy.
func (s *session) refuse(r *mcpserver.Request, e *entry, why *refusal) *refusal {
	x := s.decide(r, e, nil)
	x.refusal = cmp.Or(x.refusal, why)
	return s.enforce(x, "")
}

// decideCall leaves out the matches that a person has overruled for this very call.
func (s *session) decideCall(r *mcpserver.Request, e *entry, given consent) *errand {
	judge := func(p *policy.Policy, call policy.Call, t *provenance.Trace) policy.Decision {
		return p.Decide(call, t)
	}
	if given.round > 0 { // what the server has asked since would taint the call's own second round
		judge = nil
	}
	err := s.rec.declare(e.standing.upstream.name, e.name, e.shape())
	x := s.decide(r, e, judge)
	x.round = given.round
	x.decision = slices.DeleteFunc(x.decision, func(m policy.Match) bool { return m.Ask && slices.Contains(given.overruled, m.Rule) })
	if err != nil {
		x.refusal = unrecorded
	}
	return x
}

// admit decides on a request that is not for a tool. It uses a channel if it carries words of the agent.
func (s *session) admit(r *mcpserver.Request, e *entry, channel policy.Channel, used bool) (*errand, *refusal) {
	round := 0
	if given := s.redeem(r, e); given.round > 0 && given.covers(r, e) {
		round = given.round
	}
	used = used && round == 0
	x := s.decide(r, e, func(p *policy.Policy, _ policy.Call, t *provenance.Trace) policy.Decision {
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
func (s *session) admitURI(r *mcpserver.Request, uri string) (*errand, *refusal) {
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
	x := s.decide(nil, e, func(p *policy.Policy, _ policy.Call, _ *provenance.Trace) policy.Decision {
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
