package proxy

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/enforce/answers"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// This file puts the question of an [enforce.Decision] to a person, by elicitation. A legacy client is
// sent a request. A modern client gets the question as its result, and repeats the call with the answer.

const (
	// personTimeout is how long a person has to answer a question.
	personTimeout = 30 * time.Minute

	approvalKey = "sentinel-approval"
	// The form has one field. Its value is a scope, or one of these choices.
	choiceField = "allow"
	choiceLater = "later"
	choiceNo    = "no"
)

// canShowForm reports whether the client can ask its user to fill in a form during a request.
func (s *session) canShowForm(r *mcpserver.Request) bool {
	modes := s.capabilitiesOf(r).Object("elicitation")
	return modes.IsObject() && (modes.Has("form") || !modes.Has("url"))
}

// askPerson serves a tool call whose outcome is Ask.
func (s *session) askPerson(r *mcpserver.Request, decision *enforce.Decision) (wire.Object, *wire.Error) {
	form := formFor(decision.Question)
	if r.Modern {
		requestState := approvalKey + ":" + rand.Text()
		s.issueTicket(requestState, decision.Pending(), r.Params)
		request := inputRequest(methodElicit, form.With("mode", wire.Quote("form")))
		return inputRequiredResult(requestState, wire.Object{}.With(approvalKey, request)), nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), personTimeout)
	defer cancel()
	await := s.askClient(r, wire.Message{Method: methodElicit, Params: form})
	response, _ := await(ctx) // no response approves nothing

	// The lock and the taint may have changed while the person read, so the call is routed and decided again.
	return s.withRoute(r, surface.Tools, func(rt *route) (wire.Object, *wire.Error) {
		call := s.newCall(r, rt)
		call.Consent = s.withAnswer(r, decision.Pending(), response.Result)
		return s.decideAndCall(r, rt, call)
	})
}

// formFor returns the parameters of the elicitation that puts a question. The field is required and has no default,
// so a client that accepts forms unseen approves nothing, and Claude Code stays on the form until the person chooses.
func formFor(question *enforce.Question) wire.Object {
	// Codex marks the first choice, and a person who is typing a prompt may press Enter. That must decide nothing.
	values := []*tree.Value{tree.NewString(choiceLater)}
	labels := []*tree.Value{tree.NewString("Later, at a terminal")}
	for _, choice := range question.Choices {
		values = append(values, tree.NewString(string(choice.Scope)))
		labels = append(labels, tree.NewString(choice.Label))
	}
	// Every revision of MCP that has elicitation has enumNames. Only the later ones have oneOf.
	field := tree.Literal(`{"type":"string","title":"Allow"}`).
		With("description", tree.NewString(question.Reason)).
		With("enum", tree.NewArray(append(values, tree.NewString(choiceNo))...)).
		With("enumNames", tree.NewArray(append(labels, tree.NewString("No"))...))
	schema := fmt.Appendf(nil, `{"type":"object","properties":{%q:%s},"required":[%[1]q]}`, choiceField, field)
	return wire.Object{}.With("message", wire.Quote(question.Text)).With("requestedSchema", schema)
}

// withAnswer returns a pending consent with a client's response to the form.
func (s *session) withAnswer(r *mcpserver.Request, pending enforce.Consent, response wire.Object) enforce.Consent {
	action, content := response.Text("action"), response.Object("content")
	switch {
	case action == "decline" && !s.declinesUnseen(r):
		return pending.Declined()
	case action != "accept":
		return pending.Unanswered()
	case content.Text(choiceField) == choiceNo:
		return pending.Declined()
	case isTrue(content, "approve"): // the field of the first release, which a program may still fill in
		return pending.Approved(answers.Once)
	default: // anything but a scope that was offered leaves the question unanswered
		return pending.Approved(answers.Scope(content.Text(choiceField)))
	}
}

// declinesUnseen reports whether the client may decline a form without showing it. Codex does if its approval policy
// is "never", and nothing tells that from a person's key. Clients that run headless otherwise cancel.
func (s *session) declinesUnseen(r *mcpserver.Request) bool {
	return s.isCodex() || r.Meta.Has("x-codex-turn-metadata")
}

// ticket is a consent that waits for a modern client to repeat its request.
type ticket struct {
	consent enforce.Consent
	expires time.Time
	// These are what the request had for its server, if the question has interrupted a round of the server's own.
	requestState, inputResponses jsontext.Value
}

type ticketKey struct {
	call         enforce.Digest
	requestState string
}

// issueTicket keeps a consent for the repetition of a request, which will have requestState in place of that in params.
func (s *session) issueTicket(requestState string, consent enforce.Consent, params wire.Object) {
	const maxTickets = 1 << 10
	now := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, t := range s.tickets {
		if len(s.tickets) >= maxTickets || now.After(t.expires) {
			delete(s.tickets, key)
		}
	}
	s.tickets[ticketKey{consent.Call(), requestState}] = ticket{
		consent:        consent,
		expires:        now.Add(personTimeout),
		requestState:   bytes.Clone(params.Get("requestState")),
		inputResponses: bytes.Clone(params.Get("inputResponses")),
	}
}

// allowNextRound lets the decision on a request cover its repetition, if its result asks for input.
func (s *session) allowNextRound(checked *checkedRequest, result wire.Object) {
	if !asksForInput(result) {
		return
	}
	if consent, ok := checked.decision.NextRound(); ok {
		s.issueTicket(result.Text("requestState"), consent, wire.Object{})
	}
}

// redeemTicket returns the consent that a repeated request holds. A ticket works once.
// An answer to the proxy's own question is taken out of the request, so that the server does not see it.
func (s *session) redeemTicket(r *mcpserver.Request, call *enforce.Call) enforce.Consent {
	if !r.Params.Has("requestState") && !r.Params.Has("inputResponses") {
		return enforce.Consent{}
	}
	key := ticketKey{call.Digest(), r.Params.Text("requestState")}
	s.mu.Lock()
	t := s.tickets[key]
	delete(s.tickets, key)
	s.mu.Unlock()
	if time.Now().After(t.expires) {
		t = ticket{}
	}
	if t.consent.IsLaterRound() || !strings.HasPrefix(key.requestState, approvalKey+":") {
		return t.consent
	}
	answer := r.Params.Object("inputResponses").Object(approvalKey)
	r.Params = r.Params.With("requestState", t.requestState).With("inputResponses", t.inputResponses)
	return s.withAnswer(r, t.consent, answer)
}
