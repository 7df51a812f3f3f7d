package proxy

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// This file handles the requests and notifications that a server sends of its own accord.

// dispatch finds where a server's message belongs. during is the call on whose
// HTTP stream it came, if any. A message that is not named here goes no further.
func (u *upstream) dispatch(conn *wire.Conn, m wire.Message, during *upstreamCall) {
	if m.Params.CheckLookalikes("progressToken", "uri", "level", "_meta") != nil {
		return
	}
	if _, isListChange := listChanges[m.Method]; isListChange && during != nil {
		during.conn.link.Announce(m)
		return
	}
	if m.IsRequest() {
		u.handleRequest(conn, m, during)
		return
	}
	switch m.Method {
	case notifyProgress:
		token := m.Params.Get("progressToken")
		u.deliver(m, during, func(call *upstreamCall) bool { return sameToken(call.progressToken, token) })
	case notifyLog:
		if u.session.proxy.guard.View().DropsLogs(u.name) {
			return
		}
		u.notifyClient(conn, m, during, func(r *mcpserver.Request) bool { return !r.Modern || wantsLog(r, m) })
	case notifyPageVisited:
		u.notifyClient(conn, m, during, func(r *mcpserver.Request) bool { return !r.Modern })
	case notifyResourceUpdated:
		u.session.announceResourceUpdate(u, m)
	case notifyAcknowledged:
		u.deliver(m, during, isSubscription(m.Params.Object("_meta").Get(wire.MetaSubscription)))
	case notifyCancelled:
		id := m.Params.Get("requestId")
		u.mu.Lock()
		cancel := u.inputRequests[string(id)]
		u.mu.Unlock()
		if cancel != nil {
			cancel()
		} else {
			u.deliver(m, during, isSubscription(id))
		}
	}
}

// isSubscription returns a test for the proxy's own subscription that has this request id.
func isSubscription(id jsontext.Value) func(*upstreamCall) bool {
	return func(call *upstreamCall) bool { return call.origin == nil && sameToken(call.pending.ID(), id) }
}

// notifyClient passes on a notification with one of the client's requests that wants it.
// If there is none, a legacy client gets it outside any request, provided that the server is approved.
func (u *upstream) notifyClient(
	conn *wire.Conn, m wire.Message, during *upstreamCall, wants func(*mcpserver.Request) bool,
) {
	delivered := u.deliver(m, during, func(call *upstreamCall) bool {
		return call.origin != nil && wants(call.origin.request)
	})
	if delivered {
		return
	}
	s := u.session
	approved, _ := u.isApproved(s.table.Load(), conn)
	if !approved || !s.acceptsMessages() {
		return
	}
	if m.Method != notifyLog { // no client shows a model a log that belongs to no call
		if refusal := s.labelMessage(u, m, nil); refusal != nil {
			return
		}
	}
	s.sendToClient(m)
}

// isApproved reports whether a server may address the client outside a call: a person must have approved it,
// and it must have passed the audit on this connection. checked is false while that audit is still to come.
func (u *upstream) isApproved(table *routingTable, conn *wire.Conn) (approved, checked bool) {
	st := table.stateOf(u)
	if st == nil || st.phase != up || st.conn.link.Conn != conn {
		return false, false
	}
	return st.fullyApproved && st.refusal == nil, true
}

// awaitApproval waits for the check of a connection, and returns an error unless the server is approved.
// It does not wait long, since a server may list nothing until its request is answered.
func (u *upstream) awaitApproval(ctx context.Context, conn *wire.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, u.session.proxy.opts.serverTimeout)
	defer cancel()
	for {
		table := u.session.table.Load()
		approved, checked := u.isApproved(table, conn)
		if approved {
			return nil
		}
		if checked || ctx.Err() != nil {
			return errors.New("only an approved server may ask this outside a call")
		}
		select {
		case <-table.superseded:
		case <-ctx.Done():
		}
	}
}

// handleRequest answers a server's request, or finds a way to put it to the client.
func (u *upstream) handleRequest(conn *wire.Conn, m wire.Message, during *upstreamCall) {
	s := u.session
	reject := func(err *wire.Error) { conn.Post(wire.Message{ID: m.ID, Error: err}) }
	switch m.Method {
	case "ping":
		conn.Post(wire.Message{ID: m.ID})
		return
	case enforce.MethodSample:
		if err := u.checkSampling(); err != nil {
			reject(err)
			return
		}
	case methodListRoots:
		answered := u.answerWithKnownRoots(conn, m)
		if answered {
			return
		}
	}
	capability, known := inputCapability[m.Method]
	if !known {
		reject(errNotRelayed)
		return
	}
	delivered := u.deliver(m, during, func(call *upstreamCall) bool { return s.canAskDuring(call, capability) })
	if delivered {
		return
	}
	switch {
	case s.capabilities.Load().Has(capability):
		u.forwardRequest(conn, m, nil)
	case m.Method == methodListRoots:
		u.answerWithNoRoots(conn, m)
	default:
		reject(mcpserver.Errorf(wire.MethodNotFound, "the client does not offer %s here", capability))
	}
}

// checkSampling returns the error for a server that may not have a reply from the model now, or nil.
func (u *upstream) checkSampling() *wire.Error {
	withinLimit := u.samplingLimit.Allow() // each request is recorded, and a full disk would stop every call
	if !withinLimit {
		return mcpserver.Errorf(wire.InvalidRequest, "too many requests for sampling")
	}
	refusal := u.session.authorizeSampling(u)
	if refusal != nil {
		return wire.Errorf(wire.InvalidRequest, "%s", refusal)
	}
	return nil
}

// canAskDuring reports whether a request for input that needs a capability can reach the client by way of a call.
func (s *session) canAskDuring(call *upstreamCall, capability string) bool {
	if call.origin == nil {
		return false
	}
	r := call.origin.request
	canBeParked := !call.conn.modern() && mayAskForInput(r.Method)
	return s.capabilitiesOf(r).Has(capability) && (!r.Modern || canBeParked)
}

// forwardRequest puts a server's request to a legacy client, on the stream of during
// if that is not nil. It does not wait, and sends the answer back when it comes.
func (u *upstream) forwardRequest(conn *wire.Conn, m wire.Message, during *mcpserver.Request) {
	s := u.session
	ctx, cancel := context.WithCancel(s.ctx)
	if err := u.addInputRequest(m.ID, cancel); err != nil {
		cancel()
		conn.Post(wire.Message{ID: m.ID, Error: err})
		return
	}
	await := func(ctx context.Context) (wire.Message, error) { return u.askOutsideCall(ctx, conn, m) }
	if during != nil { // sent now, so that it keeps its place among the messages of the call
		if refusal := s.labelMessage(u, m, during); refusal != nil {
			cancel()
			u.removeInputRequest(m.ID)
			conn.Post(wire.Message{ID: m.ID, Error: mcpserver.Errorf(wire.InternalError, "%s", refusal.Cause)})
			return
		}
		await = s.askClient(during, m)
	}
	s.spawn(func() {
		select {
		case <-conn.Done():
			cancel()
		case <-ctx.Done():
		}
	})
	s.spawn(func() {
		defer cancel()
		response, err := await(ctx)
		u.removeInputRequest(m.ID)
		if err != nil {
			response.Error = mcpserver.Errorf(wire.InternalError, "%v", err)
		}
		response.ID = m.ID
		if ctx.Err() == nil {
			conn.Post(response)
		}
	})
}

// addInputRequest notes an open request of the server, so that the server can cancel it.
func (u *upstream) addInputRequest(id jsontext.Value, cancel context.CancelFunc) *wire.Error {
	const maxOpen = 256
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.inputRequests) >= maxOpen || u.inputRequests[string(id)] != nil {
		return mcpserver.Errorf(wire.InvalidRequest, "the id is in use, or too many requests are open")
	}
	u.inputRequests[string(id)] = cancel
	return nil
}

func (u *upstream) removeInputRequest(id jsontext.Value) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.inputRequests, string(id))
}

// askOutsideCall puts a server's request to a legacy client once both are ready, and waits for the response.
func (u *upstream) askOutsideCall(ctx context.Context, conn *wire.Conn, m wire.Message) (wire.Message, error) {
	s := u.session
	if m.Method != methodListRoots { // which shows the client no text
		if err := u.awaitApproval(ctx, conn); err != nil {
			return wire.Message{}, err
		}
	}
	select {
	case <-s.initialized:
	case <-ctx.Done():
		return wire.Message{}, ctx.Err()
	}
	if refusal := s.labelMessage(u, m, nil); refusal != nil {
		return wire.Message{}, errors.New(refusal.Cause)
	}
	await := s.peer.Ask(s.sendToClient, m.Method, m.Params)
	return await(ctx)
}
