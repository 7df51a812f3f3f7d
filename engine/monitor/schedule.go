package monitor

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/sentinel/sentinel/engine/internal/delay"
)

// target is a subject's place in the schedule. It belongs to the goroutine of its host.
type target struct {
	Subject
	sse      bool
	due      time.Time
	failures int
	tries    int           // in this sweep
	recorded chan struct{} // closed when its last probe is in the ledger
}

func jittered(d time.Duration) time.Duration {
	return time.Duration(float64(d) * (0.9 + 0.2*rand.Float64())) //nolint:gosec // it only spreads load
}

// backoff doubles with each failure after the first, up to a week.
func backoff(first time.Duration, failures int) time.Duration {
	const week = 7 * 24 * time.Hour
	d := first
	for ; failures > 1 && d < week; failures-- {
		d *= 2
	}
	return max(first, min(d, week))
}

// admission starts a probe only when the rate has room for it, so that none
// times out in Sentinel's own queue, and slow servers hold up no others.
type admission struct {
	requests *rate.Limiter
	door     chan struct{}
	running  chan struct{}
	next     time.Time // guarded by door
}

const maxRunning = 512

func (a *admission) enter(ctx context.Context) bool {
	select {
	case a.door <- struct{}{}:
		defer func() { <-a.door }()
	case <-ctx.Done():
		return false
	}
	const backlog = 100 * time.Millisecond // which keeps the rate full
	share := time.Duration(float64(time.Second) / float64(a.requests.Limit()))
	for wait := time.Until(a.next); ; wait = time.Duration(-a.requests.Tokens()*float64(share)) - backlog/2 {
		if !delay.Sleep(ctx, wait) {
			return false
		}
		if time.Duration(-a.requests.Tokens()*float64(share)) < backlog {
			break
		}
	}
	if earliest := time.Now().Add(-backlog); a.next.Before(earliest) {
		a.next = earliest
	}
	a.next = a.next.Add(share)
	select {
	case a.running <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// sweep probes targets as they fall due, until plan ends or, with Once, each has had its turn.
// A probe that has begun goes on until ctx ends.
func (w *watcher) sweep(ctx, plan context.Context, targets []*target) {
	byHost := map[string][]*target{}
	for _, t := range targets {
		byHost[hostOf(t.URL)] = append(byHost[hostOf(t.URL)], t)
	}
	var hosts sync.WaitGroup
	for name, queue := range byHost {
		hosts.Go(func() { w.visit(ctx, plan, name, queue) })
	}
	hosts.Wait()
}

// visit probes the targets of one host, one at a time.
func (w *watcher) visit(ctx, plan context.Context, host string, queue []*target) {
	const longestWait, mostTries = 2 * time.Minute, 3 // in a single sweep
	byDue := func(a, b *target) int { return a.due.Compare(b.due) }
	slices.SortStableFunc(queue, byDue)
	for len(queue) > 0 {
		t, paused := queue[0], time.Until(w.manners.pausedUntil(host))
		if w.Once && paused > longestWait {
			for _, t := range queue {
				w.tell(Progress{Subject: t.Subject, Outcome: Deferred})
			}
			return
		}
		if !delay.Sleep(plan, max(paused, time.Until(t.due))) || !w.admission.enter(plan) {
			return
		}
		var probing sync.WaitGroup // its stack is not kept while the host waits
		var p Progress
		probing.Go(func() { p = w.observe(ctx, t) })
		probing.Wait()
		<-w.admission.running

		queue, t.tries = queue[1:], t.tries+1
		t.due = time.Now().Add(jittered(backoff(w.Interval, t.failures)))
		switch throttled := p.Outcome == Failed && w.manners.pausedUntil(host).After(p.began); {
		case ctx.Err() != nil:
			return
		case throttled && t.tries < mostTries:
			t.due = time.Now() // or when the pause ends
		case w.Once:
			w.tell(p)
			continue
		default:
			w.tell(p)
			t.tries = 0
		}
		i, _ := slices.BinarySearchFunc(queue, t, byDue)
		queue = slices.Insert(queue, i, t)
	}
}
