package monitor

import (
	"context"
	"math/rand/v2"
	"time"

	"golang.org/x/time/rate"

	"github.com/sentinel/sentinel/engine/internal/delay"
)

// target is a subject's place in the schedule. Only the goroutine that probes the subject uses it.
type target struct {
	Subject
	sse      bool // the registry says that the remote speaks HTTP+SSE
	due      time.Time
	failures int             // of probes, in a row
	tries    int             // since the last outcome that was reported
	recorded <-chan struct{} // closed when the last probe has been recorded
}

// reschedule sets the time of the next probe, after one that has just ended.
func (t *target) reschedule(interval time.Duration, failed bool) {
	if failed {
		t.failures++
	} else {
		t.failures = 0
	}
	t.due = time.Now().Add(jittered(backoff(interval, t.failures)))
}

// jittered returns d, give or take a tenth.
func jittered(d time.Duration) time.Duration {
	return time.Duration(float64(d) * (0.9 + 0.2*rand.Float64())) //nolint:gosec // it only spreads load
}

// backoff returns base, doubled for each failure after the first, up to a week.
func backoff(base time.Duration, failures int) time.Duration {
	const week = 7 * 24 * time.Hour
	wait := base
	for i := 1; i < failures && wait < week; i++ {
		wait *= 2
	}
	return max(base, min(wait, week))
}

const maxRunningProbes = 512

// probePacer starts a probe only when the rate limit has room for its requests. If all probes started at once, they
// would time out in Sentinel's own queue. If only a few ran at a time, slow servers would hold up the others.
type probePacer struct {
	limiter *rate.Limiter // of requests, shared with the transport
	running chan struct{} // a semaphore for the probes that have started

	starting  chan struct{} // a mutex whose wait can be cancelled; it guards nextStart
	nextStart time.Time
}

func newProbePacer(limiter *rate.Limiter) *probePacer {
	return &probePacer{
		limiter:  limiter,
		running:  make(chan struct{}, maxRunningProbes),
		starting: make(chan struct{}, 1),
	}
}

// acquire waits until a probe may start. Unless it fails, the caller must call release when the probe has ended.
func (p *probePacer) acquire(ctx context.Context) error {
	select {
	case p.starting <- struct{}{}:
		defer func() { <-p.starting }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	// A short queue at the limiter keeps the rate fully used.
	const maxQueue = 100 * time.Millisecond
	perRequest := time.Duration(float64(time.Second) / float64(p.limiter.Limit()))
	wait := time.Until(p.nextStart)
	for {
		slept := delay.Sleep(ctx, wait)
		if !slept {
			return context.Cause(ctx)
		}
		queue := time.Duration(-p.limiter.Tokens() * float64(perRequest)) // the tokens are negative while requests wait
		if queue < maxQueue {
			break
		}
		wait = queue - maxQueue/2
	}
	// A probe that has just started has no request in the queue yet, so starts are also spaced at the rate.
	if earliest := time.Now().Add(-maxQueue); p.nextStart.Before(earliest) {
		p.nextStart = earliest
	}
	p.nextStart = p.nextStart.Add(perRequest)
	select {
	case p.running <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p *probePacer) release() { <-p.running }
