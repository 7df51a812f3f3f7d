package proxy

import (
	"crypto/rand"
	"slices"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/fifo"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// upstreamCall is a request that a server is working on, and all that the server says about it, in order.
type upstreamCall struct {
	conn          *connection
	pending       *wire.Pending
	progressToken jsontext.Value // under which the server reports progress
	events        *fifo.Queue[callEvent]
	firstEvent    mcpserver.Trigger
	answered      atomic.Bool // the server is done with the call, so no later message is about it

	// upstream.mu guards these.
	origin      *checkedRequest // nil for a subscription of the proxy's own
	awaitsInput bool            // the server has asked the client for input
	closed      bool
}

// callEvent is a message from the server, or the failure that stands for its response.
type callEvent struct {
	message wire.Message
	err     error
}

// isFinal reports whether the event is the response, or stands for it.
func (e callEvent) isFinal() bool { return e.message.Method == "" }

// send sends a request to the server, on behalf of the client or, if origin is nil, of the proxy.
func (c *connection) send(origin *checkedRequest, request wire.Message) *upstreamCall {
	u := c.upstream
	call := &upstreamCall{conn: c, origin: origin, events: fifo.New[callEvent](wire.MaxMessage)}
	u.mu.Lock()
	defer u.mu.Unlock()
	if origin != nil && origin.request.Meta.Has("progressToken") {
		call.progressToken = origin.request.Meta.Get("progressToken")
		// Clients that share a credential share a connection, and may choose the same token.
		sharesToken := func(other *upstreamCall) bool { return sameToken(other.progressToken, call.progressToken) }
		if slices.ContainsFunc(u.calls, sharesToken) {
			call.progressToken = wire.Quote(rand.Text())
			meta := request.Params.Object("_meta").With("progressToken", call.progressToken)
			request.Params = withMeta(request.Params, meta)
		}
	}
	u.calls = append(u.calls, call)
	call.pending = c.link.Send(request, wire.Listener{
		OnMessage: func(conn *wire.Conn, m wire.Message) { u.dispatch(conn, m, call) },
		OnResponse: func(m wire.Message, err error) {
			call.answered.Store(true)
			call.events.Put(callEvent{message: m, err: err}, 0)
			call.firstEvent.FireInline()
		},
	})
	return call
}

// close ends a call, and cancels it with reason if the server has not answered. What the server has
// asked during the call is dispatched anew. close reports whether the call was still open.
func (call *upstreamCall) close(reason string) (wasOpen bool) {
	u := call.conn.upstream
	call.pending.Cancel(reason)
	u.mu.Lock()
	wasOpen = !call.closed
	call.closed = true
	u.calls = slices.DeleteFunc(u.calls, func(other *upstreamCall) bool { return other == call })
	u.mu.Unlock()
	for {
		event, ok := call.events.Poll()
		if !ok {
			return wasOpen
		}
		if event.message.IsRequest() {
			u.dispatch(call.conn.link.Conn, event.message, nil)
		}
	}
}

// abandon gives up on a call, once. The server's reason may be the client's own words, so the journal gets another.
func (call *upstreamCall) abandon(forJournal, forServer string) {
	u := call.conn.upstream
	wasOpen := call.close(forServer)
	u.mu.Lock()
	origin := call.origin
	u.mu.Unlock()
	if wasOpen && origin != nil {
		u.session.conversation.RecordUnanswered(origin.decision, forJournal)
	}
}

// deliver gives a server's message to a call that fits, and reports whether there was one with room.
//
// That is during, the call on whose HTTP stream the message came, if it is still open. On stdio nothing
// says which call a message is about, so it is the latest, preferring one that awaits no input yet.
func (u *upstream) deliver(m wire.Message, during *upstreamCall, fits func(*upstreamCall) bool) bool {
	const overhead = 1 << 10 // bounds the number of small messages
	u.mu.Lock()
	defer u.mu.Unlock()
	candidates := u.calls
	if during != nil && !during.closed {
		candidates = []*upstreamCall{during}
	}
	var chosen *upstreamCall
	for _, call := range slices.Backward(candidates) {
		isBetter := chosen == nil || chosen.awaitsInput && !call.awaitsInput
		if isBetter && !call.answered.Load() && fits(call) {
			chosen = call
		}
	}
	if chosen == nil {
		return false
	}
	queued := chosen.events.Put(callEvent{message: m}, m.Size()+overhead)
	if !queued {
		return false
	}
	if m.IsRequest() {
		chosen.awaitsInput = true
	}
	chosen.firstEvent.Fire()
	return true
}
