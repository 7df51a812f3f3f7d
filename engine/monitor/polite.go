package monitor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/time/rate"

	"github.com/sentinel/sentinel/engine/internal/delay"
)

// manners carries every request of a watch, so that no probe can break the rules of docs/probing.md.
type manners struct {
	next    http.RoundTripper
	agent   string
	gap     time.Duration
	began   time.Time // when an earlier watch may just have ended
	limit   *rate.Limiter
	optOuts atomic.Pointer[optOuts]
	paused  func(host string, until time.Time)
	watch   context.Context

	mu    sync.Mutex
	hosts map[string]*host
}

// lane lets requests through one at a time.
type lane struct {
	turn chan struct{} // held during a request
	last time.Time     // when the last one ended; guarded by turn
}

type host struct {
	// A server may hold a request open until its own has been answered, so replies cannot queue behind it.
	requests, replies lane

	until    time.Time // guarded by manners.mu, as is the rest
	refusals int       // in a row
}

func (m *manners) host(name string) *host {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.hosts[name] == nil {
		m.hosts[name] = &host{requests: lane{make(chan struct{}, 1), m.began}, replies: lane{make(chan struct{}, 1), m.began}}
	}
	return m.hosts[name]
}

// pausedUntil returns when a host may next be sent a request.
func (m *manners) pausedUntil(name string) time.Time {
	h := m.host(name)
	m.mu.Lock()
	defer m.mu.Unlock()
	return h.until
}

func (m *manners) pause(name string, until time.Time) {
	h := m.host(name)
	m.mu.Lock()
	defer m.mu.Unlock()
	if until.After(h.until) {
		h.until = until
	}
}

var errOptedOut = errors.New("its host has opted out of probing")

func (m *manners) RoundTrip(r *http.Request) (*http.Response, error) {
	const farewell, silence = 10 * time.Second, 2 * time.Second
	if r.Method == http.MethodDelete { // the end of a session is given less time than one gap
		ctx, cancel := context.WithTimeout(m.watch, m.gap+farewell)
		defer cancel()
		r = r.WithContext(ctx)
	}
	name := hostOf(r.URL.String())
	release, err := m.await(r.Context(), name, isReply(r))
	if err != nil {
		if r.Body != nil {
			r.Body.Close()
		}
		return nil, err
	}
	r = r.Clone(r.Context())
	r.Header.Set("User-Agent", m.agent)
	if r.Method == http.MethodGet { // a stream may send no headers until it has an event
		defer time.AfterFunc(silence, release).Stop()
	}
	resp, err := m.next.RoundTrip(r)
	if err != nil {
		release()
		return nil, err
	}
	m.heed(name, resp)
	if r.Method == http.MethodGet && resp.StatusCode == http.StatusOK { // HTTP+SSE answers on this stream, while it stays open
		release()
	}
	resp.Body = &turnBody{resp.Body, release}
	return resp, nil
}

// isReply reports whether r answers a request of the server's.
func isReply(r *http.Request) bool {
	if r.GetBody == nil {
		return false
	}
	var message struct {
		Method string `json:"method"`
	}
	body, err := r.GetBody()
	return err == nil && json.UnmarshalRead(body, &message) == nil && message.Method == ""
}

// await takes the host's turn, then its gap, and last a share of the rate, which would lapse during the others.
func (m *manners) await(ctx context.Context, name string, reply bool) (release func(), _ error) {
	if m.optOuts.Load().hasHost(name) {
		return nil, errOptedOut
	}
	l := &m.host(name).requests
	if reply {
		l = &m.host(name).replies
	}
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if err := m.rest(ctx, name, l.last.Add(m.gap)); err != nil {
		<-l.turn
		return nil, err
	}
	return sync.OnceFunc(func() {
		l.last = time.Now()
		<-l.turn
	}), nil
}

// rest sits out a short pause, or a host that asks for one in every answer could never be read.
func (m *manners) rest(ctx context.Context, name string, gapEnds time.Time) error {
	const short = 5 * time.Second
	for {
		until := m.pausedUntil(name)
		if time.Until(until) > max(short, m.gap) {
			return fmt.Errorf("its host has asked to be left alone until %s", until.UTC().Format(time.RFC3339))
		}
		if !delay.Sleep(ctx, max(time.Until(until), time.Until(gapEnds))) || !delay.Sleep(ctx, m.limit.Reserve().Delay()) {
			return context.Cause(ctx)
		}
		if !time.Now().Before(m.pausedUntil(name)) { // an answer in the other lane may have brought one
			return nil
		}
	}
}

// heed honours Retry-After on any response, and backs off from a 429 that has none.
func (m *manners) heed(name string, resp *http.Response) {
	h := m.host(name)
	m.mu.Lock()
	if h.refusals++; resp.StatusCode != http.StatusTooManyRequests {
		h.refusals = 0
	}
	refusals := h.refusals
	m.mu.Unlock()
	wait, asked := delay.RetryAfter(resp.Header)
	if !asked && refusals > 0 {
		wait = jittered(backoff(time.Minute, refusals))
	}
	if until := time.Now().Add(wait); wait > 0 {
		m.pause(name, until)
		m.paused(name, until)
	}
}

// turnBody gives up the host's turn when the response has been read.
type turnBody struct {
	io.ReadCloser
	release func()
}

func (b *turnBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		b.release()
	}
	return n, err
}

func (b *turnBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
