// Package mcpserver is the server's side of MCP, over stdio and Streamable HTTP
// and in both eras. It frames and checks messages, and leaves their meaning to a Session.
package mcpserver

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/fifo"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// Session answers one peer.
type Session interface {
	// Serve answers a request. It calls Release before it waits for anything.
	Serve(*Request) (wire.Object, *wire.Error)
	// Notify takes a notification, and must not wait.
	Notify(wire.Message)
	// Close is called once the peer's context has ended, and its open requests have had time to end.
	Close()
}

// OpenSession returns the session for a new peer, without waiting.
type OpenSession func(*Peer) Session

// Peer is a client: the other end of stdio, a legacy HTTP session, or all that
// use one credential in the modern era.
type Peer struct {
	// Agent names the credential. It is empty on stdio, and where none is needed.
	Agent string

	ctx     context.Context
	end     context.CancelFunc
	leaving chan struct{} // closed when the client will send no more
	session Session
	unasked *fifo.Queue[wire.Message]

	open      atomic.Int64 // requests that are being served or answered
	following sync.Mutex   // held by the HTTP stream that reads unasked

	mu       sync.Mutex
	running  map[string]context.CancelCauseFunc
	asked    map[string]chan<- wire.Message
	lastID   int64
	unfollow func()
}

func newPeer(ctx context.Context, agent string, open OpenSession) *Peer {
	p := &Peer{
		Agent: agent, leaving: make(chan struct{}), unasked: fifo.New[wire.Message](wire.MaxMessage),
		running: map[string]context.CancelCauseFunc{}, asked: map[string]chan<- wire.Message{},
	}
	p.ctx, p.end = context.WithCancel(ctx)
	p.session = open(p)
	return p
}

// Context ends with the peer.
func (p *Peer) Context() context.Context { return p.ctx }

// Leaving is closed when the client has closed its end, and only awaits answers.
func (p *Peer) Leaving() <-chan struct{} { return p.leaving }

// timeToAnswer is how long the end of a peer waits for its last answers to be written.
const timeToAnswer = time.Second

// close ends the peer. Each open request sees its context end, and answers that it has no result.
func (p *Peer) close() {
	p.end()
	deadline := time.Now().Add(timeToAnswer)
	for p.open.Load() > 0 && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
	p.session.Close()
}

// Send queues a message that belongs to no request, and reports whether there was room.
func (p *Peer) Send(m wire.Message) bool {
	const perMessage = 16 << 10
	return p.unasked.Put(m, m.Size()+perMessage)
}

// ErrUnreachable reports that a message could not be sent to the client.
var ErrUnreachable = errors.New("the client is not listening")

// Ask sends a request to a legacy client through send, and returns the function
// that waits for the response. A request that is given up is cancelled.
func (p *Peer) Ask(send func(wire.Message) bool, method string, params wire.Object) (wait func(context.Context) (wire.Message, error)) {
	response := make(chan wire.Message, 1)
	p.mu.Lock()
	p.lastID++
	id := jsontext.Value(strconv.AppendInt(nil, p.lastID, 10))
	p.asked[idKey(id)] = response
	p.mu.Unlock()
	sent := send(wire.Message{ID: id, Method: method, Params: params})
	return func(ctx context.Context) (wire.Message, error) {
		defer p.claim(id)
		if !sent {
			return wire.Message{}, ErrUnreachable
		}
		select {
		case m := <-response:
			return m, nil
		case <-p.leaving:
			return wire.Message{}, ErrUnreachable
		case <-ctx.Done():
			p.Send(wire.Message{Method: "notifications/cancelled", Params: wire.Object{}.With("requestId", id)})
			return wire.Message{}, context.Cause(ctx)
		}
	}
}

func (p *Peer) claim(id jsontext.Value) chan<- wire.Message {
	p.mu.Lock()
	defer p.mu.Unlock()
	response := p.asked[idKey(id)]
	delete(p.asked, idKey(id))
	return response
}

// idKey keeps 1 and "1" apart, and gives each string one spelling.
func idKey(id jsontext.Value) string {
	if id.Kind() == '"' {
		return `"` + wire.Unquote(id)
	}
	return string(id)
}

// CancelledError is the cause with which a client ends a request's context.
type CancelledError struct{ Reason string }

func (c *CancelledError) Error() string { return "the client cancelled the request" }

// take handles a response or a notification.
func (p *Peer) take(m wire.Message) {
	switch m.Method {
	case "":
		if response := p.claim(m.ID); response != nil {
			response <- m
		}
	case "notifications/cancelled":
		p.mu.Lock()
		cancel := p.running[idKey(m.Params.Get("requestId"))]
		p.mu.Unlock()
		if cancel != nil {
			cancel(&CancelledError{m.Params.Text("reason")})
		}
	default:
		p.session.Notify(m)
	}
}

// admit lets a notification cancel a request by its id, until end, which reports whether none has.
func (p *Peer) admit(r *Request) (end func() (wanted bool), _ *wire.Error) {
	const maxOpen = 1 << 14
	key := idKey(r.ID)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.ctx.Err() != nil:
		return nil, wire.Errorf(wire.InternalError, "sentinel: the session has ended, so the request was not sent")
	case p.running[key] != nil:
		return nil, wire.Errorf(wire.InvalidRequest, "sentinel: another open request has this id")
	case len(p.running) >= maxOpen:
		return nil, wire.Errorf(wire.InvalidRequest, "sentinel: more than the limit of %d requests are open", maxOpen)
	}
	ctx, cancel := context.WithCancelCause(p.ctx)
	r.ctx, p.running[key] = ctx, cancel
	return func() bool {
		defer cancel(nil)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.running, key)
		_, cancelled := errors.AsType[*CancelledError](context.Cause(ctx))
		return !cancelled
	}, nil
}

func (p *Peer) serveCancellable(r *Request) (response wire.Message, wanted bool) {
	p.open.Add(1)
	defer p.open.Add(-1)
	end, refusal := p.admit(r)
	if refusal != nil {
		return wire.Message{ID: r.ID, Error: refusal}, true
	}
	response = p.serve(r.ctx, r)
	return response, end()
}

func (p *Peer) serve(ctx context.Context, r *Request) (response wire.Message) {
	r.ctx, response.ID = ctx, r.ID
	response.Result, response.Error = p.session.Serve(r)
	return response
}
