package proxy

import (
	"context"
	"time"

	"github.com/sentinel/sentinel/engine/internal/delay"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// A legacy server asks for roots as it starts, and a modern client can be asked
// only during a call. So the server is first told of none. Before the next call
// the client is asked, and the server is told that the roots have changed.

// rootsState is how far that exchange has come on one connection.
type rootsState struct {
	conn    *wire.Conn    // that has asked for roots
	roots   wire.Object   // absent until the client has given them
	fetched chan struct{} // signalled when the server has asked again, and been given them
}

// answerWithNoRoots answers a server's request for roots, and notes that the client is still to be asked.
func (u *upstream) answerWithNoRoots(conn *wire.Conn, m wire.Message) {
	u.mu.Lock()
	u.roots = rootsState{conn: conn}
	u.mu.Unlock()
	conn.Post(wire.Message{ID: m.ID, Result: wire.ObjectOf([]byte(`{"roots":[]}`))})
}

// answerWithKnownRoots answers a server's request for roots, if the client has given them for this connection.
func (u *upstream) answerWithKnownRoots(conn *wire.Conn, m wire.Message) (answered bool) {
	u.mu.Lock()
	known := u.roots
	u.mu.Unlock()
	if known.conn != conn || !known.roots.Present() {
		return false
	}
	conn.Post(wire.Message{ID: m.ID, Result: known.roots})
	signal(known.fetched)
	return true
}

// lacksRoots reports whether the server has asked for roots that the client has not given yet.
func (c *connection) lacksRoots() bool {
	u := c.upstream
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.roots.conn == c.link.Conn && !u.roots.roots.Present()
}

// giveRoots tells the server that its roots have changed.
// It returns when the server has fetched them, or seems not to care.
func (c *connection) giveRoots(ctx context.Context, roots wire.Object) {
	const fetchTimeout, timeToApply = 2 * time.Second, 300 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	u := c.upstream
	fetched := make(chan struct{}, 1)
	u.mu.Lock()
	u.roots = rootsState{conn: c.link.Conn, roots: roots, fetched: fetched}
	u.mu.Unlock()
	c.link.Post(wire.Message{Method: notifyRootsChanged})
	select {
	case <-fetched:
		// A server that answers a ping has read the roots, and nothing says when it has applied them.
		awaitPing := c.link.Start("ping", wire.Object{})
		_, _ = awaitPing(ctx)
		delay.Sleep(ctx, timeToApply)
	case <-ctx.Done():
	}
}
