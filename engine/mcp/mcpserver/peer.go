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
	// Serve answers a request. Calls may overlap.
	Serve(*Request) (wire.Object, *wire.Error)
	// Notify takes a notification, and must not wait.
	Notify(wire.Message)
	// Close is called once the peer's context has ended, and its open requests have had time to end.
	Close()
}

// OpenSession returns the session for a new peer. It must not wait.
type OpenSession func(*Peer) Session

// Peer is a client: the other end of stdio, a legacy HTTP session, or all the
// modern HTTP clients that use one token.
type Peer struct {
	// Agent is the name of the peer's token. It is empty on stdio, and where no token is needed.
	Agent string

	ctx        context.Context
	cancel     context.CancelFunc
	input      context.Context // ends when the client will send no more
	closeInput context.CancelFunc
	session    Session

	active   atomic.Int64              // counts the requests that are being served or answered
	outbox   *fifo.Queue[wire.Message] // messages for the client that belong to no request
	streamMu sync.Mutex                // held by the one HTTP stream that reads the outbox

	mu         sync.Mutex
	incoming   map[string]context.CancelCauseFunc // the client's open requests, by idKey
	outgoing   map[string]chan<- wire.Message     // the open requests to the client, by idKey
	lastID     int64                              // of the requests to the client
	stopStream context.CancelFunc                 // ends the latest HTTP stream of the outbox
}

func newPeer(ctx context.Context, agent string, open OpenSession) *Peer {
	p := &Peer{
		Agent:    agent,
		outbox:   fifo.New[wire.Message](wire.MaxMessage),
		incoming: map[string]context.CancelCauseFunc{},
		outgoing: map[string]chan<- wire.Message{},
	}
	p.ctx, p.cancel = context.WithCancel(ctx)
	p.input, p.closeInput = context.WithCancel(context.Background())
	p.session = open(p)
	return p
}

// Context ends with the peer.
func (p *Peer) Context() context.Context { return p.ctx }

// InputContext ends when a client on stdio has closed its end, and only awaits answers.
func (p *Peer) InputContext() context.Context { return p.input }

// closeTimeout is how long the end of a peer waits for its last answers to be written.
const closeTimeout = time.Second

// close ends the peer. Each open request sees its context end, and answers that it has no result.
func (p *Peer) close() {
	p.cancel()
	deadline := time.Now().Add(closeTimeout)
	for p.active.Load() > 0 && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
	p.session.Close()
}

// Send queues a message that belongs to no request, and reports whether there was room.
func (p *Peer) Send(m wire.Message) bool {
	const overhead = 16 << 10 // bounds the number of small messages
	return p.outbox.Put(m, m.Size()+overhead)
}

var errUnreachable = errors.New("the client is not listening")

// AwaitResponse waits for the client's response to a request. If ctx ends first, it cancels the request.
type AwaitResponse func(ctx context.Context) (wire.Message, error)

// Ask sends a request to a legacy client through send. The caller must call the function that it returns.
func (p *Peer) Ask(send func(wire.Message) bool, method string, params wire.Object) AwaitResponse {
	response := make(chan wire.Message, 1)
	p.mu.Lock()
	p.lastID++
	id := jsontext.Value(strconv.AppendInt(nil, p.lastID, 10))
	p.outgoing[idKey(id)] = response
	p.mu.Unlock()

	sent := send(wire.Message{ID: id, Method: method, Params: params})
	return func(ctx context.Context) (wire.Message, error) {
		defer p.takeOutgoing(id)
		if !sent {
			return wire.Message{}, errUnreachable
		}
		select {
		case m := <-response:
			return m, nil
		case <-p.input.Done():
			return wire.Message{}, errUnreachable
		case <-ctx.Done():
			p.Send(wire.Message{Method: "notifications/cancelled", Params: wire.Object{}.With("requestId", id)})
			return wire.Message{}, context.Cause(ctx)
		}
	}
}

// takeOutgoing forgets a request to the client, and returns where its response goes, or nil.
func (p *Peer) takeOutgoing(id jsontext.Value) chan<- wire.Message {
	p.mu.Lock()
	defer p.mu.Unlock()
	response := p.outgoing[idKey(id)]
	delete(p.outgoing, idKey(id))
	return response
}

// idKey returns a map key for a JSON-RPC id. It keeps 1 and "1" apart, and gives each string one spelling.
func idKey(id jsontext.Value) string {
	if id.Kind() == '"' {
		return `"` + wire.Unquote(id)
	}
	return string(id)
}

// CancelledError is the [context.Cause] of a request that the client has cancelled.
type CancelledError struct{ Reason string }

func (*CancelledError) Error() string { return "the client cancelled the request" }

// receive handles a response or a notification from the client.
func (p *Peer) receive(m wire.Message) {
	switch m.Method {
	case "":
		if response := p.takeOutgoing(m.ID); response != nil {
			response <- m
		}
	case "notifications/cancelled":
		p.mu.Lock()
		cancel := p.incoming[idKey(m.Params.Get("requestId"))]
		p.mu.Unlock()
		if cancel != nil {
			cancel(&CancelledError{Reason: m.Params.Text("reason")})
		}
	default:
		p.session.Notify(m)
	}
}

// register returns the context for a request, which the client can cancel by its id until unregister is called.
func (p *Peer) register(id jsontext.Value) (_ context.Context, unregister func() (cancelled bool), _ *wire.Error) {
	const maxOpen = 1 << 14
	key := idKey(id)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.ctx.Err() != nil:
		return nil, nil, Errorf(wire.InternalError, "the session has ended, so the request was not sent")
	case p.incoming[key] != nil:
		return nil, nil, Errorf(wire.InvalidRequest, "another open request has this id")
	case len(p.incoming) >= maxOpen:
		return nil, nil, Errorf(wire.InvalidRequest, "more than the limit of %d requests are open", maxOpen)
	}
	ctx, cancel := context.WithCancelCause(p.ctx)
	p.incoming[key] = cancel
	unregister = func() bool {
		defer cancel(nil)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.incoming, key)
		_, cancelled := errors.AsType[*CancelledError](context.Cause(ctx))
		return cancelled
	}
	return ctx, unregister, nil
}
