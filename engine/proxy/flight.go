package proxy

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/fifo"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// flight is a request that a server is working on, and all that it says about it, in order.
type flight struct {
	*connection
	pending *wire.Pending
	events  *fifo.Queue[event]
	token   jsontext.Value // under which the server reports progress
	ended   atomic.Bool    // the server is done with it, so nothing more is about it
	first   mcpserver.Trigger
	cause   *mcpserver.Request // nil for a subscription; guarded by upstream.mu, as are the rest
	errand  *errand            // the decision on cause
	asking  bool               // the server awaits the client's input
	landed  bool
}

// event is a message from the server, or the failure that stands for its response.
type event struct {
	wire.Message
	err error
}

// launch sends a request on behalf of r, or of the proxy if that is nil.
func (c *connection) launch(r *mcpserver.Request, x *errand, request wire.Message) *flight {
	f := &flight{connection: c, events: fifo.New[event](wire.MaxMessage), cause: r, errand: x}
	c.mu.Lock()
	defer c.mu.Unlock()
	if r != nil && r.Meta.Has("progressToken") {
		f.token = r.Meta.Get("progressToken")
		// Clients that share a credential share a connection, and may choose the same token.
		if slices.ContainsFunc(c.flights, func(other *flight) bool { return sameToken(other.token, f.token) }) {
			f.token = wire.Quote(rand.Text())
			request.Params = request.Params.With("_meta", request.Params.Object("_meta").With("progressToken", f.token).Bytes())
		}
	}
	c.flights = append(c.flights, f)
	f.pending = c.link.Send(request, wire.Listener{
		OnMessage: func(conn *wire.Conn, m wire.Message) { c.dispatch(conn, m, f) },
		OnResponse: func(m wire.Message, err error) {
			f.ended.Store(true)
			f.events.Put(event{m, err}, 0)
			f.first.FireInline()
		},
	})
	return f
}

func sameToken(a, b jsontext.Value) bool {
	return a != nil && (bytes.Equal(a, b) || a.Kind() == '"' && b.Kind() == '"' && wire.Unquote(a) == wire.Unquote(b))
}

// land ends a flight, and finds another way for what the server has asked during it.
// It reports whether the flight was still open.
func (f *flight) land(reason string) (wasOpen bool) {
	f.pending.Cancel(reason)
	f.mu.Lock()
	wasOpen = !f.landed
	f.flights, f.landed = slices.DeleteFunc(f.flights, func(other *flight) bool { return other == f }), true
	f.mu.Unlock()
	for e, ok := f.events.Poll(); ok; e, ok = f.events.Poll() {
		if e.IsRequest() {
			f.dispatch(f.link.Conn, e.Message, nil)
		}
	}
	return wasOpen
}

func (u *upstream) busy() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.ContainsFunc(u.flights, func(f *flight) bool { return f.cause != nil && !f.ended.Load() })
}

// await follows a flight for a client of either era, except a legacy client of a modern server.
// Most flights have no event but their response. On stdio the goroutine that reads
// that passes it on, since to wake another costs more than all the checks do.
func (s *session) await(r *mcpserver.Request, x *errand, f *flight) (wire.Object, *wire.Error) {
	finish := func() (wire.Object, *wire.Error) {
		result, err := s.outcome(r, x, f)
		return s.nextRound(r, x, result), err
	}
	return r.Await(&f.first, finish)
}

func (s *session) outcome(r *mcpserver.Request, x *errand, f *flight) (wire.Object, *wire.Error) {
	m, refused := s.follow(r, x, f)
	switch {
	case refused != nil:
		return refused.answer(r)
	case m.IsRequest():
		return s.park(r, &parking{entry: x.entry, flight: f, asked: []wire.Message{m}}), nil
	case m.Error != nil && m.Error.Code == wire.URLNeeded && r.Modern && mayAskForInput(r.Method):
		if asked := visits(m.Error); len(asked) > 0 {
			return s.park(r, &parking{entry: x.entry, asked: asked}), nil
		}
	}
	return inbound(r, f.connection, m)
}

// follow passes on what the server says during a flight, and returns its
// response. For a modern client it also stops, without landing, at a request.
func (s *session) follow(r *mcpserver.Request, x *errand, f *flight) (wire.Message, *refusal) {
	for {
		e, err := f.events.Take(r.Context())
		switch {
		case err != nil:
			f.abandon(s.whyAbandoned(), reasonOf(err))
			return wire.Message{}, abandoned(f.name)
		case e.Method == "":
			f.land("")
			m, refused := s.response(r, f, e)
			if refused != nil {
				s.rec.unanswered(x, "no answer of the server could be passed on ("+refused.rule+")")
				return m, refused
			}
			return s.label(r, x, m), nil
		case e.IsRequest() && r.Modern:
			s.labelAside(f.upstream, e.Message)
			return e.Message, nil
		case e.IsRequest():
			f.ask(f.link.Conn, e.Message, r)
		default:
			s.pass(r, f, e.Message)
		}
	}
}

func reasonOf(err error) string {
	if cancelled, ok := errors.AsType[*mcpserver.CancelledError](err); ok && cancelled.Reason != "" {
		return cancelled.Reason
	}
	return context.Canceled.Error()
}

// response checks how a flight ended.
func (s *session) response(r *mcpserver.Request, f *flight, e event) (wire.Message, *refusal) {
	status, overHTTP := errors.AsType[*wire.StatusError](e.err)
	switch {
	case overHTTP && status.RPC != nil && f.modern() && (status.Code == http.StatusBadRequest || status.Code == http.StatusNotFound):
		if status.RPC.Code == wire.HeaderMismatch { // the schema may have changed
			f.doubt(f.heard)
		}
		return wire.Message{Error: status.RPC}, nil
	case errors.Is(e.err, wire.ErrTooLarge):
		return wire.Message{Error: wire.Errorf(wire.InternalError, "sentinel: the answer of %s was dropped: %v", server(f.name), wire.ErrTooLarge)}, nil
	case e.err == nil && e.Error == nil:
		e.err = checkResult(r, f.connection, e.Result)
	}
	if e.err == nil {
		s.owners.learn(f.upstream, r.Method, e.Result)
		if asksForSampling(e.Result) {
			return e.Message, s.admitSampling(f.upstream)
		}
		return e.Message, nil
	}
	if f.link.Err() == nil {
		s.rec.serverFailure(f.name, r.Method+" failed", fmt.Errorf("%s: %w", r.Method, f.link.Explain(e.err)))
	}
	// Later calls wait until the server has been checked, or connected again.
	f.doubt(f.heard)
	return wire.Message{}, lost(f.name)
}

// checkResult refuses a result that leads a client where the proxy does not follow.
func checkResult(r *mcpserver.Request, c *connection, result wire.Object) error {
	if !result.IsObject() {
		return errors.New("the result is not an object")
	}
	if err := result.CheckLookalikes("resultType", "inputRequests", "requestState"); err != nil {
		return err
	}
	switch kind := result.Text("resultType"); {
	case !result.Has("resultType"), kind == "complete":
		return nil
	case kind != inputRequired || !c.modern() || !mayAskForInput(r.Method):
		return fmt.Errorf("the result is of type %s", result.Get("resultType"))
	}
	for _, request := range result.Object("inputRequests").All() {
		request := wire.ObjectOf(request)
		if _, known := inputCapability[request.Text("method")]; !known || request.CheckLookalikes("method", "params") != nil {
			return fmt.Errorf("the result asks for input by %s", request.Get("method"))
		}
	}
	return nil
}

// pass sends a client a notification about its request.
func (s *session) pass(r *mcpserver.Request, f *flight, m wire.Message) {
	switch {
	case m.Method == progress && r.Meta.Has("progressToken"):
		m.Params = m.Params.With("progressToken", r.Meta.Get("progressToken"))
	case m.Method == progress, m.Method == logMessage && r.Modern && !f.modern() && !wantsLog(r, m):
		return
	}
	if s.labelAside(f.upstream, m); !r.Send(m) && !r.Modern {
		s.tell(m)
	}
}
