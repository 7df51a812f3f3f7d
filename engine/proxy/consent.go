package proxy

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// consent lets one call go on. It never leaves the proxy, so there is nothing to forge.
type consent struct {
	call      digest
	policy    chain.Hash // under which it was given
	answer    answer
	overruled []string // the rules that a person has been shown
	round     int      // how often the server of a call that was allowed has asked for input
}

// covers reports whether the consent is for this request, under the policy that is in force for it.
// After any change of policy the call is decided afresh, since a rule may have kept only its id.
func (c consent) covers(r *mcpserver.Request, e *entry) bool {
	return c.call == digestOf(r, e) && c.policy == e.standing.settings.policyHash
}

// answer is what came of asking a person. It completes "a person".
type answer string

const (
	approved answer = "approved it"
	declined answer = "did not approve it"
	unasked  answer = "could approve it, but this client cannot ask"
	unread   answer = "could approve it, but its arguments are too long to show"
	void     answer = "has not approved it: the approval is unknown, used, expired or for another call"
)

// digest stands for one request to one definition.
type digest [sha256.Size]byte

func digestOf(r *mcpserver.Request, e *entry) digest {
	arguments := r.Params.Get("arguments")
	if parsed, err := tree.Parse(arguments); err == nil { // a client may spell them anew for each round
		arguments = parsed.Append(nil)
	}
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %s %s", r.Method, e.standing.upstream.name, e.name, r.Params.Text("uri"), e.item.Hash, arguments))
}

const (
	timeForAPerson = 30 * time.Minute
	approvalKey    = "sentinel-approval"
	approvalForm   = `{"type":"object","properties":{"approve":{"type":"boolean","title":"Allow this one call","default":false}},"required":["approve"]}`
)

// form returns the question for a person, or else why there can be none.
func (s *session) form(r *mcpserver.Request, x *errand) (wire.Object, answer) {
	can := s.capabilitiesOf(r).Object("elicitation")
	if !can.IsObject() || can.Has("url") && !can.Has("form") {
		return wire.Object{}, unasked
	}
	message, whole := question(r, x)
	if !whole {
		return wire.Object{}, unread
	}
	return wire.Object{}.With("message", wire.Quote(message)).With("requestedSchema", []byte(approvalForm)), ""
}

// seekConsent asks a person about a call. A modern client is given the question as its result, and repeats the call.
func (s *session) seekConsent(r *mcpserver.Request, x *errand, given consent, form wire.Object) (wire.Object, *wire.Error) {
	if refused := s.recordQuestion(x); refused != nil {
		return refused.answer(r)
	}
	sought := consent{call: digestOf(r, x.entry), policy: x.settings.policyHash}
	if given.covers(r, x.entry) {
		sought.overruled = slices.Clone(given.overruled)
	}
	for _, m := range x.decision {
		sought.overruled = append(sought.overruled, m.Rule)
	}
	if r.Modern {
		state := approvalKey + ":" + rand.Text()
		s.issue(state, sought, r.Params)
		request := wire.Object{}.With("method", wire.Quote(elicit)).With("params", form.With("mode", wire.Quote("form")).Bytes())
		return askForInput(state, wire.Object{}.With(approvalKey, request.Bytes())), nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), timeForAPerson)
	defer cancel()
	reply, _ := s.askDuring(r, wire.Message{Method: elicit, Params: form})(ctx) // no reply approves nothing
	// The lock and the taint may have changed while the person read.
	return s.use(r, surface.Tools, func(e *entry) (wire.Object, *wire.Error) { return s.call(r, e, sought.answered(reply.Result)) })
}

// answered needs the box ticked, since some clients accept a form unseen.
func (c consent) answered(reply wire.Object) consent {
	if reply.Text("action") != "accept" || !isTrue(reply.Object("content"), "approve") {
		return consent{answer: declined}
	}
	c.answer = approved
	return c
}

// question shows the arguments whole, or else reports that it cannot.
func question(r *mcpserver.Request, x *errand) (text string, whole bool) {
	const longest = 32 << 10
	lines := []string{fmt.Sprintf("Sentinel has stopped a call to the tool %q of %s.", x.name, server(x.standing.upstream.name)), ""}
	for _, m := range x.decision {
		lines = append(lines, fmt.Sprintf("Rule %s: %s.", m.Rule, m.Cause))
	}
	if x.taint.what != "" {
		lines = append(lines, "Untrusted content came from "+x.taint.forPerson()+".")
	}
	lines = append(lines, "", "Arguments, which the model wrote:")
	arguments, _ := tree.Parse(r.Params.Get("arguments")) // the policy has read them
	for _, m := range arguments.Members() {
		lines = append(lines, fmt.Sprintf("  %s: %s", m.Name, m.Value))
	}
	if len(r.Params.Get("arguments")) > longest {
		return "", false
	}
	for i, line := range lines {
		lines[i] = visible.Line(line)
	}
	return strings.Join(lines, "\n"), true
}

// ticket is a consent that waits for a modern client to repeat its request.
type ticket struct {
	consent
	expires time.Time
	carried wire.Object // the round of the server's own that the question interrupted
}

type ticketKey struct {
	call  digest
	state string
}

func (s *session) issue(state string, c consent, params wire.Object) {
	const most = 1 << 10
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.tickets, func(_ ticketKey, t ticket) bool { return len(s.tickets) >= most || time.Now().After(t.expires) })
	carried := wire.Object{}.With("requestState", params.Get("requestState")).With("inputResponses", params.Get("inputResponses"))
	s.tickets[ticketKey{c.call, state}] = ticket{c, time.Now().Add(timeForAPerson), wire.ObjectOf(carried.Bytes())}
}

// nextRound returns a result. If that asks for input, the decision on the call covers its repetition.
func (s *session) nextRound(r *mcpserver.Request, x *errand, result wire.Object) wire.Object {
	if x.settings.policy != nil && x.round < maxRounds && result.Text("resultType") == inputRequired {
		next := consent{call: digestOf(r, x.entry), policy: x.settings.policyHash, round: x.round + 1}
		s.issue(result.Text("requestState"), next, wire.Object{})
	}
	return result
}

// redeem returns the consent that a repeated request holds, which then holds it
// no more. An answer to the proxy's own question is taken out of the request.
func (s *session) redeem(r *mcpserver.Request, e *entry) consent {
	if !r.Params.Has("requestState") && !r.Params.Has("inputResponses") {
		return consent{}
	}
	k := ticketKey{digestOf(r, e), r.Params.Text("requestState")}
	s.mu.Lock()
	t := s.tickets[k]
	delete(s.tickets, k)
	s.mu.Unlock()
	if time.Now().After(t.expires) {
		t = ticket{}
	}
	if t.round > 0 || !strings.HasPrefix(k.state, approvalKey+":") {
		return t.consent
	}
	reply := r.Params.Object("inputResponses").Object(approvalKey)
	r.Params = r.Params.With("requestState", t.carried.Get("requestState")).With("inputResponses", t.carried.Get("inputResponses"))
	if t.overruled == nil {
		return consent{answer: void}
	}
	return t.answered(reply)
}
