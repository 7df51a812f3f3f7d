package monitor

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/delay"
	"github.com/sentinel/sentinel/rules"
)

// Alert is a change that a person must hear of.
type Alert = evidence.Alert

const stdoutSink, webhookSink = "stdout", "webhook"

// raise returns an alert of the findings that wake a person and have not yet, if there are any.
func (w *watcher) raise(s Subject, alerted []string, found []finding.Finding) []evidence.Payload {
	found = slices.DeleteFunc(slices.Clone(found), func(f finding.Finding) bool {
		return f.Severity < rules.Security || slices.Contains(alerted, keyOf(f))
	})
	if len(found) == 0 {
		return nil
	}
	slices.SortStableFunc(found, finding.Compare)
	a := Alert{
		ID: strings.ToLower(rand.Text()[:16]), Project: s.Project, Server: s.Name, URL: s.URL,
		Time: time.Now().UTC(), Findings: found, Sinks: []string{stdoutSink},
	}
	if w.Webhook != nil {
		a.Sinks = append(a.Sinks, webhookSink)
	}
	return []evidence.Payload{a}
}

// owed returns this watch's alerts that a sink has not had.
func (w *watcher) owed(sink string) (owed []Alert) {
	w.recorder.view(func(f *fold) {
		for _, a := range f.Owed {
			if a.Project == w.project && slices.Contains(a.Sinks, sink) {
				a.Sinks = nil
				owed = append(owed, a)
			}
		}
	})
	return owed
}

// courier serves one sink by itself, so that a webhook's outage delays nothing else.
type courier struct {
	sink string
	send func(Alert) error
	news chan struct{}

	failure  error // of the latest round
	failures int   // in a row
	retry    time.Time
}

// startDelivery serves the sinks until finish, which returns why alerts are still owed.
func (w *watcher) startDelivery(ctx context.Context) (finish func() error) {
	w.couriers = []*courier{{sink: stdoutSink, send: w.Alert}}
	if w.Webhook != nil {
		w.couriers = append(w.couriers, &courier{sink: webhookSink, send: func(a Alert) error { return w.Webhook.post(ctx, a) }})
	}
	probing, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, c := range w.couriers {
		c.news = make(chan struct{}, 1)
		running.Go(func() { w.keepDelivering(ctx, probing, c) })
	}
	return func() (err error) {
		stop()
		running.Wait()
		for _, c := range w.couriers {
			err = errors.Join(err, c.failure)
		}
		return err
	}
}

// keepDelivering serves a sink until probing ends, and then tries a few times more.
func (w *watcher) keepDelivering(ctx, probing context.Context, c *courier) {
	const lastTries, longestLastWait = 3, time.Minute
	w.deliver(ctx, c)
	for c.await(probing) {
		w.deliver(ctx, c)
	}
	if c.takesNews() {
		w.deliver(ctx, c)
	}
	for range lastTries {
		if wait := time.Until(c.retry); c.failure == nil || wait > longestLastWait || !delay.Sleep(ctx, wait) {
			return
		}
		w.deliver(ctx, c)
	}
}

// takesNews reports whether a new alert need not wait for the next retry.
func (c *courier) takesNews() bool { return c.failure == nil || refusesOnly(c.failure) }

// await reports whether it is time for another round before ctx has ended.
func (c *courier) await(ctx context.Context) bool {
	var news <-chan struct{}
	var retry <-chan time.Time
	if c.takesNews() {
		news = c.news
	}
	if c.failure != nil {
		retry = time.After(time.Until(c.retry))
	}
	select {
	case <-news:
	case <-retry:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// deliver sends a sink all that it is owed. An alert that it refuses holds up no other.
func (w *watcher) deliver(ctx context.Context, c *courier) {
	const longestWait = 10 * time.Minute
	owed := w.owed(c.sink)
	c.failure = nil
	for i := 0; i < len(owed) && c.takesNews(); i++ {
		if err := c.send(owed[i]); err != nil {
			c.failure = err
		} else {
			w.recorder.keep([]evidence.Payload{evidence.Delivery{Alert: owed[i].ID, Sink: c.sink}})
		}
	}
	if c.failure == nil {
		c.failures = 0
		return
	}
	if c.failures++; c.failures == 1 && ctx.Err() == nil {
		w.Log.Warn("an alert is kept until the {sink} takes it", "sink", c.sink, "error", c.failure)
	}
	c.retry = time.Now().Add(max(retryAfter(c.failure), jittered(min(backoff(time.Second, c.failures), longestWait))))
}

// announce tells the couriers of new alerts.
func (w *watcher) announce() {
	for _, c := range w.couriers {
		select {
		case c.news <- struct{}{}:
		default:
		}
	}
}
