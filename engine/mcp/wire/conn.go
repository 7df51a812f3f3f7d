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

// Listener hears what comes of one request.
type Listener struct {
	// Aside, if set, stands in for the Handler on the request's own HTTP stream.
	OnMessage Handler
	// OnResponse is called once, unless the request is cancelled. The server is not read until it returns.
	OnResponse func(response Message, err error)
}

// Conn is the client's side of a connection to one server.
type Conn struct {
	unsent atomic.Int64 // of the messages that were posted

	transport transport
	handle    Handler
	ctx       context.Context // ends with the connection, and gives the cause
	fail      context.CancelCauseFunc
	posted    *fifo.Queue[Message]
	workers   sync.WaitGroup

	mu      sync.Mutex
	lastID  int64
	pending map[int64]*Pending
	version string
}

// Pending is a request that awaits its response.
type Pending struct {
	Listener
	conn   *Conn
	id     int64
	hangUp context.CancelFunc // on its HTTP request
}

// maxUnread is how much may wait for a server that is not reading.
const maxUnread = 2 * MaxMessage

// perMessage is charged beside its size, or tiny messages would hold many times that.
const perMessage = 1 << 10

var errNotReading = errors.New("the server has stopped reading what it is sent")

func newConn(handle Handler) *Conn {
	c := &Conn{handle: handle, pending: map[int64]*Pending{}, posted: fifo.New[Message](maxUnread)}
	c.ctx, c.fail = context.WithCancelCause(context.Background())
	c.workers.Go(func() {
		for c.ctx.Err() == nil {
			if m, err := c.posted.Take(c.ctx); err == nil {
				_ = c.transport.send(c.ctx, m) // a dead connection reports itself
				c.unsent.Add(-1)
			}
		}
	})
	context.AfterFunc(c.ctx, func() {
		c.mu.Lock()
		orphans := c.pending
		c.pending = nil
		c.mu.Unlock()
		for _, p := range orphans {
			p.OnResponse(Message{}, c.Err())
		}
	})
	return c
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
	if !c.posted.Put(m, m.Size()+perMessage) {
		c.fail(errNotReading)
	}
}

// Flush waits, for at most a while, until a remote server has been sent what was posted.
func (c *Conn) Flush(longest time.Duration) {
	deadline := time.Now().Add(longest)
	for c.unsent.Load() > 0 && c.Err() == nil && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
}

// Send sends a request under an id of its own, without waiting. Over stdio,
// requests leave in the order of Send.
func (c *Conn) Send(request Message, l Listener) *Pending {
	p := &Pending{Listener: l, conn: c, hangUp: func() {}}
	ctx := c.ctx
	_, ordered := c.transport.(*stdio)
	if !ordered {
		ctx, p.hangUp = context.WithCancel(ctx)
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
		defer p.hangUp()
		if err := c.transport.send(ctx, request); err != nil && c.claim(p.id) != nil {
			p.OnResponse(Message{}, err)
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
	if c.claim(p.id) == nil {
		return
	}
	p.hangUp()
	c.mu.Lock()
	_, overHTTP := c.transport.(*streamable)
	hangingUpSaysIt := overHTTP && c.version == ModernVersion
	c.mu.Unlock()
	if !hangingUpSaysIt {
		c.Post(Message{Method: "notifications/cancelled", Params: Object{}.With("requestId", p.ID()).With("reason", Quote(reason))})
	}
}

// Start sends a request and returns the function that waits for its result.
func (c *Conn) Start(method string, params Object) (wait func(context.Context) (Object, error)) {
	var result Object
	ended := make(chan error, 1)
	p := c.Send(Message{Method: method, Params: params}, Listener{OnResponse: func(m Message, err error) {
		if result = m.Result; m.Error != nil {
			err = m.Error
		}
		ended <- err
	}})
	return func(ctx context.Context) (Object, error) {
		select {
		case err := <-ended:
			return result, err
		case <-ctx.Done():
			c.claim(p.id)
			p.hangUp()
			return Object{}, context.Cause(ctx)
		}
	}
}

// idNumber lets 1, 1.0, "1" and "0x1" answer request 1, as they do for clients
// that convert ids. Otherwise a server could show those clients another response.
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

// claim returns, once, the request that waits under this id.
func (c *Conn) claim(id int64) *Pending {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.pending[id]
	delete(c.pending, id)
	return p
}

func (c *Conn) issued(id int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return 0 < id && id <= c.lastID
}

func (c *Conn) awaiting(id jsontext.Value) *Pending {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pending[idNumber(id)]
}

// receive dispatches the messages in data. during is the request whose stream carries them, if any.
func (c *Conn) receive(data []byte, during *Pending) error {
	batch, err := split(data)
	for _, part := range batch {
		if m, err := Decode(part); err == nil {
			c.dispatch(m, during)
		} else if err := c.refuse(err); err != nil {
			return err
		}
	}
	return err
}

func (c *Conn) dispatch(m Message, during *Pending) {
	switch {
	case m.Method != "" && during != nil && during.OnMessage != nil:
		during.OnMessage(c, m)
	case m.Method != "":
		c.handle(c, m)
	default:
		if p := c.claim(idNumber(m.ID)); p != nil {
			p.OnResponse(m, nil)
		}
	}
}

// refuse ends only the request that an unreadable message answers. It returns
// the error if there is no telling what the message was.
func (c *Conn) refuse(err error) error {
	u, ok := errors.AsType[*UnreadableError](err)
	switch {
	case !ok:
	case !u.HasMethod:
		if id := idNumber(u.ID); c.issued(id) {
			if p := c.claim(id); p != nil { // unless it was cancelled
				p.OnResponse(Message{}, err)
			}
			return nil
		}
	case errors.Is(err, ErrTooLarge):
		if u.ID != nil {
			c.Post(Message{ID: u.ID, Error: Errorf(InvalidRequest, "%v", err)})
		}
		return nil
	}
	return err
}
