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

// throttledTransport carries every request of a watch, so that no probe can break the rules of docs/probing.md:
// one request at a time to each host with a gap between them, a limit on the rate to all hosts together,
// no request during a pause that the host has asked for, and none to a host that has opted out.
type throttledTransport struct {
	next      http.RoundTripper
	userAgent string
	gap       time.Duration
	limiter   *rate.Limiter
	started   time.Time // counts as a request to every host, since an earlier watch may just have ended
	optOuts   atomic.Pointer[optOuts]
	onPause   func(host string, until time.Time)
	watchCtx  context.Context // lasts as long as the watch

	mu    sync.Mutex
	hosts map[string]*hostState
}

// hostState is what the transport knows of one host.
type hostState struct {
	// A server may hold a request open until Sentinel has answered a request of the server's own.
	// So replies have their own queue.
	requests, replies *requestQueue

	// These are guarded by throttledTransport.mu.
	pausedUntil time.Time
	rateLimited int // answers of 429 in a row
}

// requestQueue lets requests through one at a time.
type requestQueue struct {
	busy    chan struct{} // a mutex whose wait can be cancelled; it is held during a request, and guards lastEnd
	lastEnd time.Time
}

// host returns the state of a host. The caller holds t.mu.
func (t *throttledTransport) host(name string) *hostState {
	if t.hosts[name] == nil {
		t.hosts[name] = &hostState{
			requests: &requestQueue{busy: make(chan struct{}, 1), lastEnd: t.started},
			replies:  &requestQueue{busy: make(chan struct{}, 1), lastEnd: t.started},
		}
	}
	return t.hosts[name]
}

func (t *throttledTransport) queueFor(host string, reply bool) *requestQueue {
	t.mu.Lock()
	defer t.mu.Unlock()
	if reply {
		return t.host(host).replies
	}
	return t.host(host).requests
}

// pausedUntil returns when a host may next be sent a request.
func (t *throttledTransport) pausedUntil(host string) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.host(host).pausedUntil
}

// pause starts or lengthens a host's pause. It never shortens one.
func (t *throttledTransport) pause(host string, until time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if h := t.host(host); until.After(h.pausedUntil) {
		h.pausedUntil = until
	}
}

var errOptedOut = errors.New("its host has opted out of probing")

// RoundTrip implements [http.RoundTripper].
func (t *throttledTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodDelete {
		// This ends a session. The caller allows it less time than one gap, so it gets a timeout of its own.
		const deleteTimeout = 10 * time.Second
		ctx, cancel := context.WithTimeout(t.watchCtx, t.gap+deleteTimeout)
		defer cancel()
		req = req.WithContext(ctx)
	}
	host := hostOf(req.URL.String())
	release, err := t.acquire(req.Context(), host, isReply(req))
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	req = req.Clone(req.Context())
	req.Header.Set("User-Agent", t.userAgent)
	opensStream := req.Method == http.MethodGet
	if opensStream { // a stream may send no headers until it has an event, which may need another request
		const headerWait = 2 * time.Second
		timer := time.AfterFunc(headerWait, release)
		defer timer.Stop()
	}
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		release()
		return nil, err
	}
	t.applyRetryAfter(host, resp)
	if opensStream && resp.StatusCode == http.StatusOK { // HTTP+SSE answers on this stream, which stays open
		release()
	}
	resp.Body = &releasingBody{ReadCloser: resp.Body, release: release}
	return resp, nil
}

// isReply reports whether req carries the answer to a JSON-RPC request that the server has made.
func isReply(req *http.Request) bool {
	if req.GetBody == nil {
		return false
	}
	body, err := req.GetBody()
	if err != nil {
		return false
	}
	var message struct {
		Method string `json:"method"`
	}
	err = json.UnmarshalRead(body, &message)
	return err == nil && message.Method == ""
}

// acquire waits until a request may be sent to a host. The caller
// must call release when the request has ended, and may do so more than once.
func (t *throttledTransport) acquire(ctx context.Context, host string, reply bool) (release func(), _ error) {
	if t.optOuts.Load().hasHost(host) {
		return nil, errOptedOut
	}
	queue := t.queueFor(host, reply)
	select {
	case queue.busy <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if err := t.waitToSend(ctx, host, queue.lastEnd.Add(t.gap)); err != nil {
		<-queue.busy
		return nil, err
	}
	return sync.OnceFunc(func() {
		queue.lastEnd = time.Now()
		<-queue.busy
	}), nil
}

// waitToSend waits for the end of the gap and of the host's pause, and then for the rate limit. The rate limit comes
// last, because a share of it that was reserved earlier would lapse during the other waits.
//
// A long pause fails the request. A short one does not, or a host that asks for one in every answer could not be read.
func (t *throttledTransport) waitToSend(ctx context.Context, host string, gapEnd time.Time) error {
	const shortPause = 5 * time.Second
	for {
		pauseEnd := t.pausedUntil(host)
		if time.Until(pauseEnd) > max(shortPause, t.gap) {
			return fmt.Errorf("its host has asked to be left alone until %s", pauseEnd.UTC().Format(time.RFC3339))
		}
		slept := delay.Sleep(ctx, max(time.Until(pauseEnd), time.Until(gapEnd)))
		if slept {
			slept = delay.Sleep(ctx, t.limiter.Reserve().Delay())
		}
		if !slept {
			return context.Cause(ctx)
		}
		// An answer in the host's other queue may have brought a new pause meanwhile.
		if !time.Now().Before(t.pausedUntil(host)) {
			return nil
		}
	}
}

// applyRetryAfter pauses a host for as long as any response's Retry-After says, or backs off from a 429 without one.
func (t *throttledTransport) applyRetryAfter(host string, resp *http.Response) {
	rateLimited := t.countRateLimited(host, resp.StatusCode)
	wait, asked := delay.RetryAfter(resp.Header)
	if !asked && rateLimited > 0 {
		wait = jittered(backoff(time.Minute, rateLimited))
	}
	if wait > 0 {
		until := time.Now().Add(wait)
		t.pause(host, until)
		t.onPause(host, until)
	}
}

// countRateLimited takes in the status of a host's answer, and returns how many in a row have been 429.
func (t *throttledTransport) countRateLimited(host string, status int) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	h := t.host(host)
	if status == http.StatusTooManyRequests {
		h.rateLimited++
	} else {
		h.rateLimited = 0
	}
	return h.rateLimited
}

// releasingBody lets the host's next request through once the response has been read or closed.
type releasingBody struct {
	io.ReadCloser
	release func()
}

func (b *releasingBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		b.release()
	}
	return n, err
}

func (b *releasingBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
