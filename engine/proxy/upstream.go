package proxy

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/sentinel/sentinel/engine/lock/guard"
	"github.com/sentinel/sentinel/engine/mcp/probe"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// The bounds of the backoff between attempts to connect.
const (
	minBackoff = 100 * time.Millisecond
	maxBackoff = 30 * time.Second
)

// upstream keeps one server connected and checked, for one session.
type upstream struct {
	session       *session
	name          string
	stop          context.CancelFunc
	samplingLimit *rate.Limiter

	// Each of these asks the goroutine in run for a check of the server's lists.
	recheckSoon chan struct{} // subject to a rate limit
	recheckNow  chan struct{} // because a request waits
	lockChanged chan struct{} // at once, even of a server that is down

	state *serverState // only run's goroutine writes it, under session.mu

	mu            sync.Mutex
	invalidatedAt time.Time // when it last became known that the state may be out of date
	lockChangedAt time.Time
	awaitedState  *serverState    // whose successor a request has waited for
	awaitedUntil  time.Time       // the deadline of that wait
	announced     map[string]bool // the list_changed notifications not yet passed on
	calls         []*upstreamCall
	inputRequests map[string]context.CancelFunc // the server's requests that a legacy client has yet to answer, by id
	roots         rootsState
}

// startUpstream starts the goroutine for a server, whose locked items are listed meanwhile. The caller holds s.mu.
func (s *session) startUpstream(name string, view *guard.View) *upstream {
	const samplingPerSecond, samplingBurst = 5, 256
	ctx, stop := context.WithCancel(s.ctx)
	u := &upstream{
		session:       s,
		name:          name,
		stop:          stop,
		samplingLimit: rate.NewLimiter(samplingPerSecond, samplingBurst),
		recheckSoon:   make(chan struct{}, 1),
		recheckNow:    make(chan struct{}, 1),
		lockChanged:   make(chan struct{}, 1),
		announced:     map[string]bool{},
		inputRequests: map[string]context.CancelFunc{},
	}
	s.spawnLocked(func() { u.run(ctx) }) // first, so that the server starts while its locked items are reviewed
	u.state = newServerState(u, view, view.SelectLocked(name))
	return u
}

// signal wakes the reader of a channel that has a buffer of one. It never waits.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// invalidate makes requests wait until the server's lists have been read again.
func (u *upstream) invalidate() {
	u.mu.Lock()
	u.invalidatedAt = time.Now()
	u.mu.Unlock()
	signal(u.recheckSoon)
}

// invalidateForNewLock is like invalidate, but also retries a server that is down.
func (u *upstream) invalidateForNewLock() {
	u.mu.Lock()
	u.invalidatedAt = time.Now()
	u.lockChangedAt = u.invalidatedAt
	u.mu.Unlock()
	signal(u.lockChanged)
}

// onListChanged takes a server's list_changed notification. The client gets it once the new list has been checked.
func (u *upstream) onListChanged(notification string) {
	u.mu.Lock()
	if _, known := listChanges[notification]; known {
		u.announced[notification] = true
	}
	u.mu.Unlock()
	u.invalidate()
}

// takeAnnounced returns the list_changed notifications since it was last called.
func (u *upstream) takeAnnounced() map[string]bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	taken := u.announced
	u.announced = map[string]bool{}
	return taken
}

// publish puts a new state of the server into the session's routing table.
func (u *upstream) publish(st *serverState) {
	var announced map[string]bool
	if st.phase == up {
		announced = u.takeAnnounced()
	}
	u.session.updateTable(announced, func() { u.state = st })
}

// isBusy reports whether the server is working on a request of the client.
func (u *upstream) isBusy() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.ContainsFunc(u.calls, func(c *upstreamCall) bool { return c.origin != nil && !c.answered.Load() })
}

var errReplaced = errors.New("the lock now approves another launch")

// run connects to the server, again and again with a backoff, until ctx ends.
func (u *upstream) run(ctx context.Context) {
	proxy := u.session.proxy
	backoff := minBackoff
	var lastError string
	for {
		began := time.Now()
		wasUp, err := u.connect(ctx)
		if ctx.Err() != nil {
			return
		}
		replaced := errors.Is(err, errReplaced)
		wasStable := wasUp && time.Since(began) > 2*maxBackoff
		if replaced || wasStable {
			backoff = minBackoff
		}
		switch {
		case wasUp && !replaced:
			proxy.enforcer.LogServerFailure(u.name, "its connection ended", err)
		case wasUp || err.Error() != lastError:
			proxy.notices.Error("{error}", "server", u.name, "error", err)
		}
		lastError = err.Error()
		if !wasUp {
			u.session.updateTable(nil, func() { u.state = u.state.failed(err, began) }) // see startUpstream
		}
		select {
		case <-time.After(backoff):
		case <-u.lockChanged:
			u.publish(u.state.reconnecting())
		case <-ctx.Done():
			return
		}
		backoff = min(2*backoff, maxBackoff)
	}
}

// connect starts or dials the server, if the lock approves its launch, and keeps its state
// current for as long as the connection lasts. It always returns an error, which says why that ended.
func (u *upstream) connect(ctx context.Context) (wasUp bool, _ error) {
	s := u.session
	began := time.Now()
	prepared, err := s.proxy.guard.Prepare(ctx, u.name)
	if err != nil {
		return false, err
	}
	// Relaying in the client's own era loses nothing. Over HTTP, a modern server's legacy side has no session.
	followClient := s.legacy.Load() && !prepared.Target.IsRemote()
	prepared.Probe.Legacy = prepared.Era == surface.Legacy || followClient
	link, err := prepared.Target.Attach(ctx, prepared.Probe, probe.Client{
		Capabilities:  *s.capabilities.Load(),
		Header:        http.Header{"Via": {s.proxy.via}},
		Handle:        func(conn *wire.Conn, m wire.Message) { u.dispatch(conn, m, nil) },
		OnListChanged: u.onListChanged,
	})
	if err != nil {
		return false, err
	}
	defer link.Close()
	defer link.Flush(time.Second) // the cancellations of open calls
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	c := &connection{
		upstream: u, link: link, prepared: prepared, ctx: ctx,
		resolve: resolverFor(prepared.Target), base: baseOf(prepared.Target),
	}
	c.subscribeToListChanges()
	awaitLevel := c.sendLogLevel()
	awaitLevel(ctx)
	u.takeAnnounced() // what a server announces as it starts is no news
	c.check(link.Surface, began)
	err = c.keepChecked()
	u.publish(u.state.reconnecting())
	return true, err
}
