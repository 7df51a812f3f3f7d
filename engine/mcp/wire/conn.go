package wire

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/fifo"
)

// transport carries messages to a server. It hands what comes back to
// Conn.receive, and its own end to Conn.fail.
type transport interface {
	// send waits for the server over HTTP, and never over stdio.
	send(ctx context.Context, m Message) error
	close()
}

// Handler receives a server's own requests and notifications, in order. It
// answers a request with Post, at once or later.
type Handler func(c *Conn, m Message)

// Listener receives the outcome of one request.
type Listener struct {
	// OnMessage, if set, replaces the Handler for the messages on the request's own HTTP stream.
	OnMessage Handler
	// OnResponse is called once, unless the request is cancelled. The server is not read until it returns.
	OnResponse func(response Message, err error)
}

// Conn is the client's side of a connection to one server.
type Conn struct {
	unsent atomic.Int64 // counts the messages in posted, and the one that is being sent

	transport transport
	handle    Handler
	ctx       context.Context // ends with the connection, and gives the cause
	fail      context.CancelCauseFunc
	posted    *fifo.Queue[Message] // waiting to be sent to a remote server
	workers   sync.WaitGroup

	mu      sync.Mutex
	lastID  int64
	pending map[int64]*Pending // nil once the connection has ended
	version string
}

// Pending is a request that awaits its response.
type Pending struct {
	Listener
	conn  *Conn
	id    int64
	abort context.CancelFunc // aborts the HTTP request that carries it, if any
}

// maxQueued is how many bytes may wait for a server that is not reading.
const maxQueued = 2 * MaxMessage

// messageOverhead is added to the size of each queued message, so that tiny messages cannot exceed the memory limit.
const messageOverhead = 1 << 10

var errNotReading = errors.New("the server has stopped reading what it is sent")

func newConn(handle Handler) *Conn {
	c := &Conn{handle: handle, pending: map[int64]*Pending{}, posted: fifo.New[Message](maxQueued)}
	c.ctx, c.fail = context.WithCancelCause(context.Background())
	c.workers.Go(c.sendPosted)
	context.AfterFunc(c.ctx, c.failPending)
	return c
}

// sendPosted sends the messages that Post has queued, in order, until the connection ends.
func (c *Conn) sendPosted() {
	for c.ctx.Err() == nil {
		m, err := c.posted.Take(c.ctx)
		if err != nil {
			return
		}
		_ = c.transport.send(c.ctx, m) // a dead connection reports itself
		c.unsent.Add(-1)
	}
}

// failPending ends every pending request with the error that ended the connection.
func (c *Conn) failPending() {
	c.mu.Lock()
	pending := c.pending
	c.pending = nil
	c.mu.Unlock()
	for _, p := range pending {
		p.OnResponse(Message{}, c.Err())
	}
}

// Close ends the connection, and any process that it started.
func (c *Conn) Close() {
	c.fail(errors.New("the connection is closed"))
	c.transport.close()
	c.workers.Wait()
}

// Done is closed when the connection has ended, and Err then says why.
func (c *Conn) Done() <-chan struct{} { return c.ctx.Done() }

// Err returns nil until Done is closed.
func (c *Conn) Err() error { return context.Cause(c.ctx) }

// SetVersion names the protocol revision of the messages that follow.
func (c *Conn) SetVersion(version string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.version = version
}

// Stderr returns the end of what a stdio server has written there.
func (c *Conn) Stderr() string {
	if t, ok := c.transport.(*stdio); ok {
		return t.process.Stderr()
	}
	return ""
}

// Notify sends a notification ahead of whatever is sent after it returns.
func (c *Conn) Notify(ctx context.Context, method string) error {
	return c.transport.send(ctx, Message{Method: method})
}

// Post sends a response or a notification without waiting, so that a server
// which is not reading cannot stop us from reading it.
func (c *Conn) Post(m Message) {
	if _, ordered := c.transport.(*stdio); ordered {
		_ = c.transport.send(c.ctx, m) // a dead connection reports itself
		return
	}
	c.unsent.Add(1)
	queued := c.posted.Put(m, m.Size()+messageOverhead)
	if !queued {
		c.fail(errNotReading)
	}
}

// Flush waits until a remote server has been sent every posted message, or until the timeout.
func (c *Conn) Flush(timeout time.Duration) {
	deadline := time.Now().Add(timeout)
	for c.unsent.Load() > 0 && c.Err() == nil && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
}

// Send sends a request under a new id, without waiting. Over stdio, requests leave in the order of the calls.
func (c *Conn) Send(request Message, l Listener) *Pending {
	p := &Pending{Listener: l, conn: c, abort: func() {}}
	ctx := c.ctx
	_, ordered := c.transport.(*stdio)
	if !ordered {
		ctx, p.abort = context.WithCancel(ctx)
	}
	c.mu.Lock()
	c.lastID++
	p.id = c.lastID
	open := c.pending != nil
	if open {
		c.pending[p.id] = p
	}
	c.mu.Unlock()

	request.ID = p.ID()
	send := func() {
		defer p.abort()
		if err := c.transport.send(ctx, request); err != nil {
			c.finish(p.id, Message{}, err)
		}
	}
	switch {
	case !open:
		p.OnResponse(Message{}, c.Err())
	case ordered:
		send()
	default:
		go send()
	}
	return p
}

// ID returns the id under which the server knows the request.
func (p *Pending) ID() jsontext.Value { return strconv.AppendInt(nil, p.id, 10) }

// Cancel tells the server that the request is no longer wanted, unless it has ended.
func (p *Pending) Cancel(reason string) {
	c := p.conn
	if pending := c.takePending(p.id); pending == nil {
		return
	}
	p.abort()
	c.mu.Lock()
	_, overHTTP := c.transport.(*streamable)
	abortCancels := overHTTP && c.version == ModernVersion
	c.mu.Unlock()
	if !abortCancels {
		params := Object{}.With("requestId", p.ID()).With("reason", Quote(reason))
		c.Post(Message{Method: "notifications/cancelled", Params: params})
	}
}

// Start sends a request and returns the function that waits for its result.
func (c *Conn) Start(method string, params Object) (wait func(context.Context) (Object, error)) {
	var result Object
	ended := make(chan error, 1)
	p := c.Send(Message{Method: method, Params: params}, Listener{OnResponse: func(m Message, err error) {
		result = m.Result
		if m.Error != nil {
			err = m.Error
		}
		ended <- err
	}})
	return func(ctx context.Context) (Object, error) {
		select {
		case err := <-ended:
			return result, err
		case <-ctx.Done():
			c.takePending(p.id)
			p.abort()
			return Object{}, context.Cause(ctx)
		}
	}
}

// idNumber converts a response's id to a number. It lets 1, 1.0, "1" and "0x1" all answer request 1, as they do for
// clients that convert ids. Otherwise a server could show those clients a response that Sentinel ignored.
func idNumber(id jsontext.Value) int64 {
	text := string(id)
	if id.Kind() == '"' {
		text = strings.TrimSpace(Unquote(id))
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil && n == float64(int64(n)) {
		return int64(n)
	}
	n, _ := strconv.ParseInt(text, 0, 64)
	return n
}

// takePending removes and returns the pending request with this id. Only one caller gets it; the others get nil.
func (c *Conn) takePending(id int64) *Pending {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.pending[id]
	delete(c.pending, id)
	return p
}

// wasIssued reports whether a request was ever sent with this id.
func (c *Conn) wasIssued(id int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return 0 < id && id <= c.lastID
}

// awaiting returns the request with this id, or nil if that is no longer pending.
func (c *Conn) awaiting(id jsontext.Value) *Pending {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pending[idNumber(id)]
}

// receive dispatches the messages in data. during is the request whose stream carries them, if any.
func (c *Conn) receive(data []byte, during *Pending) error {
	batch, err := split(data)
	if err != nil {
		return err
	}
	for _, part := range batch {
		m, err := Decode(part)
		if err == nil {
			c.dispatch(m, during)
			continue
		}
		if err := c.reject(err); err != nil {
			return err
		}
	}
	return nil
}

// dispatch hands a request or a notification to its handler, and a response to its pending request.
func (c *Conn) dispatch(m Message, during *Pending) {
	switch {
	case m.Method != "" && during != nil && during.OnMessage != nil:
		during.OnMessage(c, m)
	case m.Method != "":
		c.handle(c, m)
	default:
		c.finish(idNumber(m.ID), m, nil)
	}
}

// finish delivers the outcome of a request, unless the request has already ended or was cancelled.
func (c *Conn) finish(id int64, response Message, err error) {
	if p := c.takePending(id); p != nil {
		p.OnResponse(response, err)
	}
}

// reject deals with a message that could not be read. An unreadable response fails only its own request, and an
// oversize request is answered with an error. In any other case reject returns err, which ends the connection.
func (c *Conn) reject(err error) error {
	u, ok := errors.AsType[*UnreadableError](err)
	if !ok {
		return err
	}
	if !u.HasMethod {
		id := idNumber(u.ID)
		if !c.wasIssued(id) {
			return err
		}
		c.finish(id, Message{}, err)
		return nil
	}
	if !errors.Is(err, ErrTooLarge) {
		return err
	}
	if u.ID != nil {
		c.Post(Message{ID: u.ID, Error: Errorf(InvalidRequest, "%v", err)})
	}
	return nil
}
