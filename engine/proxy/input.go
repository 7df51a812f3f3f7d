package proxy

import (
	"crypto/rand"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/delay"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// A legacy server asks for input by a request of its own, and a modern one by
// ending the client's request, to be repeated. This file turns each into the other.

const (
	inputRequired = "input_required"
	maxRounds     = 10 // that one decision covers
)

func mayAskForInput(method string) bool {
	return method == "tools/call" || method == "prompts/get" || method == "resources/read"
}

// gatherInput relays a legacy client's request to a modern server, round by round.
func (s *session) gatherInput(r *mcpserver.Request, x *errand, request wire.Message) (wire.Object, *wire.Error) {
	const pause = 100 * time.Millisecond
	c := x.standing.connection
	for round := range maxRounds {
		m, refused := s.follow(r, x, c.launch(r, x, request))
		if refused != nil {
			return refused.answer(r)
		}
		if m.Result.Text("resultType") != inputRequired {
			return inbound(r, c, m)
		}
		responses, err := s.askEach(r, m.Result.Object("inputRequests"))
		if err != nil {
			return wire.Object{}, err
		}
		if !responses.Present() && !delay.Sleep(r.Context(), pause<<(round/2)) { // state alone means "later"
			break
		}
		if refused := s.stillServed(r, x.entry); refused != nil {
			return refused.answer(r)
		}
		request.Params = request.Params.With("inputResponses", responses.Bytes()).With("requestState", m.Result.Get("requestState"))
	}
	return wire.Object{}, wire.Errorf(wire.InternalError, "sentinel: %s asked for input more than %d times", server(c.name), maxRounds)
}

// stillServed holds a further round to the lock, as a modern client's retry is.
func (s *session) stillServed(r *mcpserver.Request, e *entry) *refusal {
	var now *entry
	var refused *refusal
	if r.Method == "resources/read" {
		now, refused = s.routeURI(r, r.Params.Text("uri"))
	} else {
		now, refused = s.route(r, named(e.key))
	}
	if refused == nil && (now == nil || now.standing.connection != e.standing.connection) {
		return lost(e.standing.name)
	}
	return refused
}

func (s *session) askEach(r *mcpserver.Request, requests wire.Object) (responses wire.Object, _ *wire.Error) {
	for name, value := range requests.All() {
		request := wire.ObjectOf(value)
		m := wire.Message{Method: request.Text("method"), Params: request.Object("params")}
		if capability := inputCapability[m.Method]; !s.capabilities.Load().Has(capability) {
			return responses, wire.Errorf(wire.InternalError, "sentinel: the server needs %s, which the client does not offer", capability)
		}
		if m.Params.Text("mode") == "url" && !m.Params.Has("elicitationId") {
			m.Params = m.Params.With("elicitationId", wire.Quote(rand.Text()))
		}
		answer, err := s.askDuring(r, m)(r.Context())
		switch {
		case err != nil:
			return responses, wire.Errorf(wire.InternalError, "sentinel: %v", err)
		case answer.Error != nil:
			return responses, answer.Error
		}
		responses = responses.With(name, answer.Result.Bytes())
	}
	return responses, nil
}

// parking is a legacy server's call that waits while a modern client fetches input.
type parking struct {
	entry  *entry
	flight *flight // nil if the call waits for roots, or for a page to be visited
	asked  []wire.Message
	method string
	expiry *time.Timer
}

// park ends a client's request with input_required. The state is a random key
// that works once, so it can be neither forged nor used again.
func (s *session) park(r *mcpserver.Request, p *parking) wire.Object {
	state := rand.Text()
	p.method = r.Method
	s.mu.Lock()
	s.parked[state] = p
	p.expiry = time.AfterFunc(timeForAPerson, func() {
		if s.unpark(state, func(*parking) bool { return true }) != nil && p.flight != nil {
			const why = "the client gave no input"
			p.flight.abandon(why, why)
		}
	})
	s.mu.Unlock()
	var requests wire.Object
	for i, m := range p.asked {
		if !m.Params.Present() { // the Go SDK cannot read a request without
			m.Params = wire.ObjectOf([]byte("{}"))
		}
		requests = requests.With(inputKey(i), wire.Object{}.With("method", wire.Quote(m.Method)).With("params", m.Params.Bytes()).Bytes())
	}
	return askForInput(state, requests)
}

func askForInput(state string, requests wire.Object) wire.Object {
	return wire.Object{}.With("resultType", wire.Quote(inputRequired)).With("inputRequests", requests.Bytes()).With("requestState", wire.Quote(state))
}

func inputKey(i int) string { return "input-" + strconv.Itoa(i+1) }

func (s *session) unpark(state string, fits func(*parking) bool) *parking {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.parked[state]
	if p == nil || !fits(p) {
		return nil
	}
	delete(s.parked, state)
	p.expiry.Stop()
	return p
}

// bridgeInput relays a modern client's request to a legacy server. Only its state ties input to a question.
func (s *session) bridgeInput(r *mcpserver.Request, x *errand, request wire.Message) (wire.Object, *wire.Error) {
	request.Params = request.Params.Without("requestState", "inputResponses")
	switch c := x.standing.connection; {
	case r.Params.Has("requestState"):
		return s.resume(r, x, request)
	case mayAskForInput(r.Method) && s.capabilitiesOf(r).Has("roots") && c.lacksRoots():
		return s.nextRound(r, x, s.park(r, &parking{entry: x.entry, asked: []wire.Message{{Method: listRoots}}})), nil
	default:
		return s.await(r, x, c.launch(r, x, request))
	}
}

// resume gives a parked call its input. It never starts one that may have run.
func (s *session) resume(r *mcpserver.Request, x *errand, request wire.Message) (wire.Object, *wire.Error) {
	p := s.unpark(r.Params.Text("requestState"), func(p *parking) bool {
		return p.method == r.Method && p.entry.key == x.key && p.entry.standing.upstream == x.standing.upstream
	})
	if p == nil {
		return wire.Object{}, wire.Errorf(wire.InvalidParams, "sentinel: the requestState is unknown, used or expired")
	}
	responses := r.Params.Object("inputResponses")
	for i := range p.asked {
		if responses.Get(inputKey(i)).Kind() != '{' {
			return s.nextRound(r, x, s.park(r, p)), nil
		}
	}
	f := p.flight
	switch {
	case f == nil && p.asked[0].Method == listRoots:
		x.standing.giveRoots(r.Context(), responses.Object(inputKey(0)))
		return s.await(r, x, x.standing.launch(r, x, request))
	case f == nil:
		for i := range p.asked {
			if responses.Object(inputKey(i)).Text("action") != "accept" {
				return wire.Object{}, wire.Errorf(wire.InvalidParams, "sentinel: the server needs a page to be visited first")
			}
		}
		return s.await(r, x, x.standing.launch(r, x, request))
	}
	f.mu.Lock()
	f.cause, f.errand, f.asking = r, x, false
	f.mu.Unlock()
	f.link.Post(wire.Message{ID: p.asked[0].ID, Result: responses.Object(inputKey(0))})
	return s.await(r, x, f)
}

// visits returns the pages that a legacy server wants visited before it takes a call.
func visits(err *wire.Error) (asked []wire.Message) {
	var pages []jsontext.Value
	_ = json.Unmarshal(wire.ObjectOf(err.Data).Get("elicitations"), &pages) // with none, the error is passed on
	for _, page := range pages {
		asked = append(asked, wire.Message{Method: elicit, Params: wire.ObjectOf(page)})
	}
	return asked
}
