package proxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// relay sends an allowed request to its server, and returns the answer in the client's era.
// params are the request's own, with the names that the server knows.
func (s *session) relay(checked *checkedRequest, params wire.Object) (wire.Object, *wire.Error) {
	r, conn := checked.request, checked.route.server.conn
	request := wire.Message{Method: r.Method, Params: s.paramsForServer(r, conn, params)}
	if conn.modern() && conn.prepared.Target.IsRemote() {
		request.Header = checked.route.headers.Header(params)
	}
	switch {
	case r.Modern && !conn.modern():
		return s.relayToLegacyServer(checked, request)
	case !r.Modern && conn.modern():
		return s.relayToModernServer(checked, request)
	default:
		return s.awaitAnswer(checked, conn.send(checked, request))
	}
}

// awaitAnswer answers a request with what comes of its call to the server.
func (s *session) awaitAnswer(checked *checkedRequest, call *upstreamCall) (wire.Object, *wire.Error) {
	return checked.request.Await(&call.firstEvent, func() (wire.Object, *wire.Error) {
		result, err := s.answerFrom(checked, call)
		s.allowNextRound(checked, result)
		return result, err
	})
}

// answerFrom follows a call until there is something to answer the client with: the
// server's response or, for a modern client, a legacy server's request for input.
func (s *session) answerFrom(checked *checkedRequest, call *upstreamCall) (wire.Object, *wire.Error) {
	r := checked.request
	m, refusal := s.follow(checked, call)
	if refusal != nil {
		return refusalResponse(r, refusal)
	}
	if m.IsRequest() {
		return s.park(r, &parkedCall{route: checked.route, call: call, requests: []wire.Message{m}}), nil
	}
	if m.Error != nil && m.Error.Code == wire.URLNeeded && r.Modern && mayAskForInput(r.Method) {
		if requests := pagesToVisit(m.Error); len(requests) > 0 {
			return s.park(r, &parkedCall{route: checked.route, requests: requests}), nil
		}
	}
	return responseForClient(r, call.conn, m)
}

// follow passes on what the server says during a call, and returns its response, labelled. A modern
// client cannot be sent a request, so for one follow also returns at a request, and leaves the call open.
func (s *session) follow(checked *checkedRequest, call *upstreamCall) (wire.Message, *enforce.Refusal) {
	r, u := checked.request, call.conn.upstream
	for {
		event, err := call.events.Take(r.Context())
		m := event.message
		switch {
		case err != nil:
			call.abandon(s.whyAbandoned(), cancelReason(err))
			return wire.Message{}, abandoned(u.name)
		case event.isFinal():
			call.close("")
			response, refusal := s.checkResponse(r, call.conn, event)
			if refusal != nil {
				why := "no answer of the server could be passed on (" + refusal.Rule + ")"
				s.conversation.RecordUnanswered(checked.decision, why)
				return wire.Message{}, refusal
			}
			return s.labelResponse(checked, response)
		case m.IsRequest() && r.Modern:
			if refusal := s.labelMessage(u, m, r); refusal != nil {
				call.abandon(refusal.Cause, context.Canceled.Error())
				return wire.Message{}, refusal
			}
			return m, nil
		case m.IsRequest():
			u.forwardRequest(call.conn.link.Conn, m, r)
		default:
			s.forwardNotification(r, call.conn, m)
		}
	}
}

// whyAbandoned says, for the journal, why the context of a request has ended.
func (s *session) whyAbandoned() string {
	if s.peer.Context().Err() != nil {
		return sessionEnded
	}
	return "the client cancelled it"
}

// cancelReason returns the reason to give a server, for the cause with which a request's context has ended.
func cancelReason(cause error) string {
	if cancelled, ok := errors.AsType[*mcpserver.CancelledError](cause); ok && cancelled.Reason != "" {
		return cancelled.Reason
	}
	return context.Canceled.Error()
}

// checkResponse returns the response for the last event of a call, or else why none can be passed on.
func (s *session) checkResponse(
	r *mcpserver.Request, conn *connection, event callEvent,
) (wire.Message, *enforce.Refusal) {
	u, response, err := conn.upstream, event.message, event.err
	if rpcErr := errorInStatus(err); rpcErr != nil && conn.modern() {
		if rpcErr.Code == wire.HeaderMismatch { // the tool's schema may have changed
			u.invalidate()
		}
		return wire.Message{Error: rpcErr}, nil
	}
	if errors.Is(err, wire.ErrTooLarge) {
		server := enforce.DescribeServer(u.name)
		return wire.Message{
			Error: mcpserver.Errorf(wire.InternalError, "the answer of %s was dropped: %v", server, wire.ErrTooLarge),
		}, nil
	}
	if err == nil && response.Error == nil {
		err = checkResult(r, conn, response.Result)
	}
	if err != nil {
		if conn.link.Err() == nil { // the end of a connection is logged by its upstream
			cause := fmt.Errorf("%s: %w", r.Method, conn.link.Explain(err))
			s.proxy.enforcer.LogServerFailure(u.name, r.Method+" failed", cause)
		}
		u.invalidate() // later calls wait until the server has been checked, or connected again
		return wire.Message{}, serverFailed(u.name)
	}
	if r.Method == enforce.MethodCallTool {
		s.owners.addLinks(u, response.Result)
	}
	if asksForSampling(response.Result) {
		return response, s.authorizeSampling(u)
	}
	return response, nil
}

// errorInStatus returns the JSON-RPC error that a modern server sends with the HTTP status 400 or 404, or nil.
func errorInStatus(err error) *wire.Error {
	status, ok := errors.AsType[*wire.StatusError](err)
	if ok && (status.Code == http.StatusBadRequest || status.Code == http.StatusNotFound) {
		return status.RPC
	}
	return nil
}

// checkResult rejects a result that would lead the client where the proxy does not follow.
func checkResult(r *mcpserver.Request, conn *connection, result wire.Object) error {
	if !result.IsObject() {
		return errors.New("the result is not an object")
	}
	if err := result.CheckLookalikes("resultType", "inputRequests", "requestState"); err != nil {
		return err
	}
	if !result.Has("resultType") || result.Text("resultType") == "complete" {
		return nil
	}
	if !asksForInput(result) || !conn.modern() || !mayAskForInput(r.Method) {
		return fmt.Errorf("the result is of type %s", result.Get("resultType"))
	}
	for _, value := range result.Object("inputRequests").All() {
		request := wire.ObjectOf(value)
		_, known := inputCapability[request.Text("method")]
		if !known || request.CheckLookalikes("method", "params") != nil {
			return fmt.Errorf("the result asks for input by %s", request.Get("method"))
		}
	}
	return nil
}

// asksForSampling reports whether a modern server's result asks for a reply from the model.
func asksForSampling(result wire.Object) bool {
	for _, request := range result.Object("inputRequests").All() {
		if wire.ObjectOf(request).Text("method") == enforce.MethodSample {
			return true
		}
	}
	return false
}

// forwardNotification sends the client a server's notification about one of its requests, if the client wants it.
func (s *session) forwardNotification(r *mcpserver.Request, conn *connection, m wire.Message) {
	switch m.Method {
	case notifyProgress:
		if !r.Meta.Has("progressToken") {
			return
		}
		m.Params = m.Params.With("progressToken", r.Meta.Get("progressToken"))
	case notifyLog:
		if r.Modern && !conn.modern() && !wantsLog(r, m) {
			return
		}
	}
	if refusal := s.labelMessage(conn.upstream, m, r); refusal != nil {
		return
	}
	sent := r.Send(m)
	if !sent && !r.Modern {
		s.sendToClient(m)
	}
}
