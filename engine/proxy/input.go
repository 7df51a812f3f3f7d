package proxy

import (
	"crypto/rand"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/internal/delay"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// A legacy server asks for input by a request of its own, and a modern one by
// ending the client's request, to be repeated. This file turns each into the other.

// relayToModernServer relays a legacy client's request, and repeats it with the client's input as the server asks.
func (s *session) relayToModernServer(checked *checkedRequest, request wire.Message) (wire.Object, *wire.Error) {
	const firstPause = 100 * time.Millisecond
	r, conn := checked.request, checked.route.server.conn
	for round := range enforce.MaxRounds {
		response, refusal := s.follow(checked, conn.send(checked, request))
		if refusal != nil {
			return refusalResponse(r, refusal)
		}
		if !asksForInput(response.Result) {
			return responseForClient(r, conn, response)
		}
		input, err := s.collectInput(r, response.Result.Object("inputRequests"))
		if err != nil {
			return wire.Object{}, err
		}
		if !input.Present() { // a state with no requests means "try again later"
			slept := delay.Sleep(r.Context(), firstPause<<(round/2))
			if !slept {
				break
			}
		}
		refusal = s.recheckRoute(checked)
		if refusal != nil {
			return refusalResponse(r, refusal)
		}
		request.Params = request.Params.
			With("inputResponses", input.Bytes()).
			With("requestState", response.Result.Get("requestState"))
	}
	return wire.Object{}, mcpserver.Errorf(wire.InternalError, "%s asked for input more than %d times",
		enforce.DescribeServer(conn.upstream.name), enforce.MaxRounds)
}

// recheckRoute checks the lock again before a further round of a request, as happens when a modern client repeats one.
// It returns nil if the round may go, and otherwise records the refusal.
func (s *session) recheckRoute(checked *checkedRequest) *enforce.Refusal {
	r, before := checked.request, checked.route
	var now *route
	var refusal *enforce.Refusal
	if r.Method == enforce.MethodReadResource {
		now, refusal = s.findResourceRoute(r, r.Params.Text("uri"))
	} else {
		now, refusal = s.findRoute(r, byKey(before.key))
	}
	if refusal == nil && (now == nil || now.server.conn != before.server.conn) {
		refusal = serverFailed(before.server.upstream.name)
	}
	if refusal != nil {
		// This is only for the record: the client must still hear whether an earlier round may have run.
		s.refuse(r, now, refusal)
	}
	return refusal
}

// collectInput puts each of a modern server's requests for input to a legacy client, and returns the responses.
func (s *session) collectInput(r *mcpserver.Request, requests wire.Object) (wire.Object, *wire.Error) {
	var responses wire.Object
	for name, value := range requests.All() {
		request := wire.ObjectOf(value)
		m := wire.Message{Method: request.Text("method"), Params: request.Object("params")}
		if capability := inputCapability[m.Method]; !s.capabilities.Load().Has(capability) {
			return responses, mcpserver.Errorf(wire.InternalError,
				"the server needs %s, which the client does not offer", capability)
		}
		if m.Params.Text("mode") == "url" && !m.Params.Has("elicitationId") { // which only the legacy era has
			m.Params = m.Params.With("elicitationId", wire.Quote(rand.Text()))
		}
		await := s.askClient(r, m)
		response, err := await(r.Context())
		if err != nil {
			return responses, mcpserver.Errorf(wire.InternalError, "%v", err)
		}
		if response.Error != nil {
			return responses, response.Error
		}
		responses = responses.With(name, response.Result.Bytes())
	}
	return responses, nil
}

// relayToLegacyServer relays a modern client's request. Only the request's state ties input to a question.
func (s *session) relayToLegacyServer(checked *checkedRequest, request wire.Message) (wire.Object, *wire.Error) {
	r, conn := checked.request, checked.route.server.conn
	request.Params = request.Params.Without("requestState", "inputResponses")
	if r.Params.Has("requestState") {
		return s.resume(checked, request)
	}
	if mayAskForInput(r.Method) && s.capabilitiesOf(r).Has("roots") && conn.lacksRoots() {
		result := s.park(r, &parkedCall{route: checked.route, requests: []wire.Message{{Method: methodListRoots}}})
		s.allowNextRound(checked, result)
		return result, nil
	}
	return s.awaitAnswer(checked, conn.send(checked, request))
}

// parkedCall is a request to a legacy server that waits while a modern client fetches input.
type parkedCall struct {
	route    *route
	call     *upstreamCall  // nil if the request is still to be sent: it waits for roots, or for a page to be visited
	requests []wire.Message // for the input

	// park sets these.
	method string
	expiry *time.Timer
}

// park keeps a call for when the client repeats its request, and returns the result that asks for the input.
// The state in that result is a random key that works once, so it can be neither forged nor used again.
func (s *session) park(r *mcpserver.Request, p *parkedCall) wire.Object {
	requestState := rand.Text()
	p.method = r.Method
	s.mu.Lock()
	s.parked[requestState] = p
	p.expiry = time.AfterFunc(personTimeout, func() {
		const why = "the client gave no input"
		expired := s.unpark(requestState, func(*parkedCall) bool { return true })
		if expired != nil && expired.call != nil {
			expired.call.abandon(why, why)
		}
	})
	s.mu.Unlock()

	var requests wire.Object
	for i, m := range p.requests {
		if !m.Params.Present() { // the Go SDK cannot read a request without params
			m.Params = emptyObject()
		}
		requests = requests.With(inputKey(i), inputRequest(m.Method, m.Params))
	}
	return inputRequiredResult(requestState, requests)
}

// unpark removes and returns the call that is parked under a state, or returns nil if there is none that fits.
func (s *session) unpark(requestState string, fits func(*parkedCall) bool) *parkedCall {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.parked[requestState]
	if p == nil || !fits(p) {
		return nil
	}
	delete(s.parked, requestState)
	p.expiry.Stop()
	return p
}

// resume gives a parked call the input in a repeated request. It never sends again a request that may have run.
func (s *session) resume(checked *checkedRequest, request wire.Message) (wire.Object, *wire.Error) {
	r, rt := checked.request, checked.route
	u, conn := rt.server.upstream, rt.server.conn
	p := s.unpark(r.Params.Text("requestState"), func(p *parkedCall) bool {
		return p.method == r.Method && p.route.key == rt.key && p.route.server.upstream == u
	})
	if p == nil {
		return wire.Object{}, mcpserver.Errorf(wire.InvalidParams, "the requestState is unknown, used or expired")
	}
	responses := r.Params.Object("inputResponses")
	for i := range p.requests {
		if responses.Get(inputKey(i)).Kind() != '{' { // so ask again
			result := s.park(r, p)
			s.allowNextRound(checked, result)
			return result, nil
		}
	}
	if call := p.call; call != nil {
		u.mu.Lock()
		call.origin = checked
		call.awaitsInput = false
		u.mu.Unlock()
		call.conn.link.Post(wire.Message{ID: p.requests[0].ID, Result: responses.Object(inputKey(0))})
		return s.awaitAnswer(checked, call)
	}
	if p.requests[0].Method == methodListRoots {
		conn.giveRoots(r.Context(), responses.Object(inputKey(0)))
		return s.awaitAnswer(checked, conn.send(checked, request))
	}
	for i := range p.requests {
		if responses.Object(inputKey(i)).Text("action") != "accept" {
			return wire.Object{}, mcpserver.Errorf(wire.InvalidParams, "the server needs a page to be visited first")
		}
	}
	return s.awaitAnswer(checked, conn.send(checked, request))
}

// inputKey names the i'th request for input of a parked call.
func inputKey(i int) string { return "input-" + strconv.Itoa(i+1) }

// inputRequest returns one member of a result's inputRequests.
func inputRequest(method string, params wire.Object) jsontext.Value {
	return wire.Object{}.With("method", wire.Quote(method)).With("params", params.Bytes()).Bytes()
}

func inputRequiredResult(requestState string, requests wire.Object) wire.Object {
	return wire.Object{}.
		With("resultType", wire.Quote(inputRequired)).
		With("inputRequests", requests.Bytes()).
		With("requestState", wire.Quote(requestState))
}

// pagesToVisit returns a request for each page that a legacy server wants visited before it takes a call.
func pagesToVisit(err *wire.Error) []wire.Message {
	var pages []jsontext.Value
	_ = json.Unmarshal(wire.ObjectOf(err.Data).Get("elicitations"), &pages) // with none, the error is passed on
	var requests []wire.Message
	for _, page := range pages {
		requests = append(requests, wire.Message{Method: methodElicit, Params: wire.ObjectOf(page)})
	}
	return requests
}
