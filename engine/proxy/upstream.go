package proxy

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/sentinel/sentinel/engine/mcp/probe"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

const (
	// fresh is how long a verified list is served without being read again.
	fresh = 5 * time.Second
	// patience is how long the proxy waits for a server before it goes on without it.
	patience = 5 * time.Second

	firstRetry, lastRetry       = 100 * time.Millisecond, 30 * time.Second
	samplingRate, samplingBurst = 5, 256
)

// upstream keeps one server connected and checked, for one session.
type upstream struct {
	session  *session
	name     string
	stop     context.CancelFunc
	sampling *rate.Limiter
	// Each of these asks for a check: soon, at once, and at once even of a server that is down.
	heard, hurried, approved chan struct{}

	standing *standing // written under session.mu, by run alone

	mu        sync.Mutex
	doubted   time.Time       // when it last became known that the standing may be out of date
	relocked  time.Time       // when the lock last changed
	hurrying  *standing       // whose successor a request has waited for
	awaited   time.Time       // since when
	announced map[string]bool // the list_changed notifications not yet passed on
	flights   []*flight
	asks      map[string]context.CancelFunc // the server's open requests, by id
	roots     roots
}

func newUpstream(s *session, name string) *upstream {
	signal := func() chan struct{} { return make(chan struct{}, 1) }
	return &upstream{
		session: s, name: name, sampling: rate.NewLimiter(samplingRate, samplingBurst),
		heard: signal(), hurried: signal(), approved: signal(),
		announced: map[string]bool{}, asks: map[string]context.CancelFunc{},
	}
}

func ring(bell chan<- struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}

// doubt makes calls wait until the server's lists have been read again.
func (u *upstream) doubt(bell chan<- struct{}) {
	u.mu.Lock()
	if u.doubted = time.Now(); bell == u.approved {
		u.relocked = u.doubted
	}
	u.mu.Unlock()
	ring(bell)
}

func (u *upstream) hear(notification string) {
	u.mu.Lock()
	if _, known := announcements[notification]; known {
		u.announced[notification] = true
	}
	u.mu.Unlock()
	u.doubt(u.heard)
}

// hurry asks for the standing after st, and returns when a listing stops waiting for it.
func (u *upstream) hurry(st *standing) time.Time {
	ring(u.hurried)
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.hurrying != st {
		u.hurrying, u.awaited = st, time.Now()
	}
	return u.awaited.Add(u.session.opts.patience)
}

var errReplaced = errors.New("the lock now approves another launch")

func (u *upstream) run(ctx context.Context) {
	var logged string
	for delay := firstRetry; ; delay = min(2*delay, lastRetry) {
		began := time.Now()
		wasUp, err := u.serve(ctx)
		if ctx.Err() != nil {
			return
		}
		if wasUp && time.Since(began) > 2*lastRetry || errors.Is(err, errReplaced) {
			delay = firstRetry
		}
		if wasUp || err.Error() != logged {
			logged = err.Error()
			if wasUp && !errors.Is(err, errReplaced) {
				u.session.rec.serverFailure(u.name, "its connection ended", err)
			} else {
				u.session.opts.Log.Error("{error}", "server", u.name, "error", err)
			}
		}
		if !wasUp {
			u.publish(u.standing.failed(err, began))
		}
		select {
		case <-time.After(delay):
		case <-u.approved:
			u.publish(u.standing.reconnecting())
		case <-ctx.Done():
			return
		}
	}
}

// serve connects, and keeps the standing current for as long as the connection lasts.
func (u *upstream) serve(ctx context.Context) (wasUp bool, _ error) {
	s, began := u.session, time.Now()
	start, err := s.guard.Prepare(ctx, u.name)
	if err != nil {
		return false, err
	}
	// Relaying in the client's own era loses nothing. Over HTTP, a modern server's legacy face has no session.
	start.Probe.Legacy = start.Era == surface.Legacy || s.legacy.Load() && !start.Target.IsRemote()
	link, err := start.Target.Attach(ctx, start.Probe, probe.Client{
		Capabilities: *s.capabilities.Load(), Header: http.Header{"Via": {s.via}}, Handle: u.handle, OnListChanged: u.hear,
	})
	if err != nil {
		return false, err
	}
	defer link.Close()
	defer link.Flush(time.Second) // the cancellations of open calls
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c := &connection{upstream: u, link: link, start: start, ctx: ctx, resolve: resolverFor(start.Target)}
	c.listenForChanges()
	c.setLevel()()
	u.takeAnnouncements() // those of a server's start are no news
	c.check(link.Surface, began)
	err = c.keepChecked()
	u.publish(u.standing.reconnecting())
	return true, err
}

func (u *upstream) takeAnnouncements() map[string]bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	taken := u.announced
	u.announced = map[string]bool{}
	return taken
}

func (u *upstream) publish(st *standing) {
	var announced map[string]bool
	if st.phase == up {
		announced = u.takeAnnouncements()
	}
	u.session.mu.Lock()
	defer u.session.mu.Unlock()
	u.standing = st
	u.session.rebuild(announced)
}
