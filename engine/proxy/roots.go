package proxy

import (
	"context"
	"time"

	"github.com/sentinel/sentinel/engine/internal/delay"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// A legacy server asks for roots as it starts, and a modern client can be asked
// only during a call. So the server is first told of none. Before the next call
// the client is asked, and the server is told that they have changed.

// roots is how far that has come on one connection.
type roots struct {
	conn    *wire.Conn  // that has asked
	given   wire.Object // by the client
	fetched chan struct{}
}

func (u *upstream) deferRoots(conn *wire.Conn, m wire.Message) {
	u.mu.Lock()
	u.roots = roots{conn: conn}
	u.mu.Unlock()
	conn.Post(wire.Message{ID: m.ID, Result: wire.ObjectOf([]byte(`{"roots":[]}`))})
}

func (c *connection) lacksRoots() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.roots.conn == c.link.Conn && !c.roots.given.Present()
}

// giveRoots returns when the server has fetched them, or seems not to care.
func (c *connection) giveRoots(ctx context.Context, given wire.Object) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	fetched := make(chan struct{}, 1)
	c.mu.Lock()
	c.roots = roots{c.link.Conn, given, fetched}
	c.mu.Unlock()
	c.link.Post(wire.Message{Method: rootsChanged})
	select {
	case <-fetched:
		// One that answers has read them, and nothing says when it has applied them.
		const timeToApply = 300 * time.Millisecond
		_, _ = c.link.Start("ping", wire.Object{})(ctx)
		delay.Sleep(ctx, timeToApply)
	case <-ctx.Done():
	}
}

// repeatRoots answers a request for roots, if the client has given them for this connection.
func (u *upstream) repeatRoots(conn *wire.Conn, m wire.Message) bool {
	u.mu.Lock()
	held := u.roots
	u.mu.Unlock()
	if held.conn != conn || !held.given.Present() {
		return false
	}
	conn.Post(wire.Message{ID: m.ID, Result: held.given})
	ring(held.fetched)
	return true
}
