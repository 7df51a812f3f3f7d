package mcpserver

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// Waking a goroutine costs about as much as all the proxy's checks on a small call. This file
// saves the two wake-ups that a relayed call on stdio would otherwise need:
//
//   - The goroutine that has read a request also serves it. Another takes over the reading only
//     if the request has to wait (readerContext).
//   - The goroutine that has read a server's response also writes the answer (Trigger).
//
// Neither changes what a Session has to do.

// maxReaderStall is how long a request may keep the reader busy without watching its context.
const maxReaderStall = time.Second

// readerContext is the context of a request that the reading goroutine serves itself.
//
// Whatever waits on behalf of a request must watch for its cancellation, and so calls Done.
// That call starts a new reader, so the client's next message is read while this request waits.
// A timer does the same for a request that waits in any other way.
type readerContext struct {
	context.Context

	read    func() // the loop of a reader
	stall   *time.Timer
	decided atomic.Bool // it is settled which goroutine reads on
}

func newReaderContext(ctx context.Context, read func()) *readerContext {
	c := &readerContext{Context: ctx, read: read}
	c.stall = time.AfterFunc(maxReaderStall, c.handOff)
	return c
}

// Done implements [context.Context].
func (c *readerContext) Done() <-chan struct{} {
	c.handOff()
	return c.Context.Done()
}

// handOff starts a new reader, unless that has happened or Serve has returned.
func (c *readerContext) handOff() {
	first := !c.decided.Swap(true)
	if first {
		go c.read()
	}
}

// resumeReading is called when Serve has returned. It reports whether the caller is still the reader.
func (c *readerContext) resumeReading() bool {
	c.stall.Stop()
	return !c.decided.Swap(true)
}

// A Trigger tells [Request.Await] that there is something to do. Only its first firing counts.
// The zero value is ready to use.
type Trigger struct {
	mu     sync.Mutex
	fired  bool
	waiter func()
}

// Fire starts the function that awaits the trigger, if there is one, on a new goroutine.
func (t *Trigger) Fire() {
	if waiter := t.takeWaiter(); waiter != nil {
		go waiter()
	}
}

// FireInline is like Fire, but runs the function on the caller's goroutine. Use it when that
// function has all that it needs to finish.
func (t *Trigger) FireInline() {
	if waiter := t.takeWaiter(); waiter != nil {
		waiter()
	}
}

func (t *Trigger) takeWaiter() func() {
	t.mu.Lock()
	defer t.mu.Unlock()
	waiter := t.waiter
	t.waiter = nil
	t.fired = true
	return waiter
}

// setWaiter reports false, and does nothing, if the trigger has fired or is already awaited.
func (t *Trigger) setWaiter(waiter func()) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.fired || t.waiter != nil {
		return false
	}
	t.waiter = waiter
	return true
}

// Await answers the request with what finish returns. Serve ends with "return r.Await(t, finish)",
// which means the same as "return finish()". The difference is one of cost: on stdio no goroutine
// waits, because finish is not started until the trigger fires or the request's context ends.
func (r *Request) Await(t *Trigger, finish func() (wire.Object, *wire.Error)) (wire.Object, *wire.Error) {
	if r.stdio == nil {
		return finish()
	}
	stop := context.AfterFunc(r.stdio.ctx, t.Fire)
	postponed := t.setWaiter(func() {
		stop()
		r.stdio.answer(finish())
	})
	if !postponed {
		stop()
		return finish()
	}
	r.stdio.postponed = true
	return wire.Object{}, nil
}
