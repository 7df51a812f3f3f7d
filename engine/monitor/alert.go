package monitor

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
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

// The sinks to which alerts are delivered, by their names in the ledger.
const (
	stdoutSink  = "stdout"
	webhookSink = "webhook"
)

// newAlert returns the entry of an alert for the SECURITY and IDENTITY findings whose keys are not among alerted.
// If there is no such finding, it returns nil.
func (w *watcher) newAlert(s Subject, alerted []string, found []finding.Finding) []evidence.Payload {
	found = slices.DeleteFunc(slices.Clone(found), func(f finding.Finding) bool {
		return f.Severity < rules.Security || slices.Contains(alerted, findingKey(f))
	})
	if len(found) == 0 {
		return nil
	}
	slices.SortStableFunc(found, finding.Compare)
	alert := Alert{
		ID:       strings.ToLower(rand.Text()[:16]),
		Project:  s.Project,
		Server:   s.Name,
		URL:      s.URL,
		Time:     time.Now().UTC(),
		Findings: found,
	}
	for _, sender := range w.senders {
		alert.Sinks = append(alert.Sinks, sender.sink)
	}
	return []evidence.Payload{alert}
}

// startDelivery starts a sender for each sink. The function that it returns lets the senders
// make their last tries, and returns why some alerts are still undelivered.
func (w *watcher) startDelivery(ctx context.Context) (finish func() error) {
	w.addSender(stdoutSink, w.opts.Alert)
	if webhook := w.opts.Webhook; webhook != nil {
		w.addSender(webhookSink, func(a Alert) error { return webhook.post(ctx, a) })
	}
	probesDone := make(chan struct{})
	var running sync.WaitGroup
	for _, sender := range w.senders {
		running.Go(func() { sender.run(ctx, probesDone) })
	}
	return func() error {
		close(probesDone)
		running.Wait()
		var errs []error
		for _, sender := range w.senders {
			errs = append(errs, sender.lastErr)
		}
		return errors.Join(errs...)
	}
}

func (w *watcher) addSender(sink string, send func(Alert) error) {
	w.senders = append(w.senders, &alertSender{
		sink:     sink,
		send:     send,
		project:  w.project,
		recorder: w.recorder,
		log:      w.opts.Log,
		wake:     make(chan struct{}, 1),
	})
}

// wakeSenders tells the senders that there are new alerts. It does not block.
func (w *watcher) wakeSenders() {
	for _, sender := range w.senders {
		select {
		case sender.wake <- struct{}{}:
		default:
		}
	}
}

// alertSender delivers alerts to one sink. Each sink has its own, so that a webhook's outage delays nothing else.
// An alert is recorded before it is sent, and its delivery after, so a crash may repeat an alert but cannot lose it.
type alertSender struct {
	sink     string
	send     func(Alert) error
	project  string // whose alerts it delivers, or "" for the registry's
	recorder *recorder
	log      *slog.Logger
	wake     chan struct{}

	lastErr  error // of the latest round
	failures int   // of rounds, in a row
	retryAt  time.Time
}

// run delivers alerts until probesDone is closed, and then tries a few times more.
func (s *alertSender) run(ctx context.Context, probesDone <-chan struct{}) {
	s.deliver(ctx)
	for s.waitForRound(probesDone) {
		s.deliver(ctx)
	}
	if s.sinkIsUp() {
		s.deliver(ctx)
	}
	const lastTries, maxLastWait = 3, time.Minute
	for range lastTries {
		wait := time.Until(s.retryAt)
		if s.lastErr == nil || wait > maxLastWait {
			return
		}
		slept := delay.Sleep(ctx, wait)
		if !slept {
			return
		}
		s.deliver(ctx)
	}
}

// sinkIsUp reports whether another alert is worth sending before retryAt.
func (s *alertSender) sinkIsUp() bool { return s.lastErr == nil || rejectsOneAlert(s.lastErr) }

// waitForRound waits for a new alert or for the time to retry. It returns false once probesDone is closed.
func (s *alertSender) waitForRound(probesDone <-chan struct{}) bool {
	var wake <-chan struct{}
	if s.sinkIsUp() {
		wake = s.wake
	}
	var retry <-chan time.Time
	if s.lastErr != nil {
		retry = time.After(time.Until(s.retryAt))
	}
	select {
	case <-wake:
	case <-retry:
	case <-probesDone:
	}
	select {
	case <-probesDone:
		return false
	default:
		return true
	}
}

// undelivered returns the alerts that the sink has not had, oldest first.
func (s *alertSender) undelivered() []Alert {
	var alerts []Alert
	s.recorder.read(func(idx *index) {
		for _, alert := range idx.Undelivered {
			if alert.Project == s.project && slices.Contains(alert.Sinks, s.sink) {
				alert.Sinks = nil // they are no part of what is sent
				alerts = append(alerts, alert)
			}
		}
	})
	return alerts
}

// deliver is one round: it sends every undelivered alert, and stops only if the sink is down.
// An alert that the sink rejects holds up no other.
func (s *alertSender) deliver(ctx context.Context) {
	s.lastErr = nil
	for _, alert := range s.undelivered() {
		if !s.sinkIsUp() {
			break
		}
		if err := s.send(alert); err != nil {
			s.lastErr = err
			continue
		}
		s.recorder.write([]evidence.Payload{evidence.Delivery{Alert: alert.ID, Sink: s.sink}})
	}
	if s.lastErr == nil {
		s.failures = 0
		return
	}
	s.failures++
	if s.failures == 1 && ctx.Err() == nil {
		s.log.Warn("an alert is kept until the {sink} takes it", "sink", s.sink, "error", s.lastErr)
	}
	const maxBackoff = 10 * time.Minute
	wait := jittered(min(backoff(time.Second, s.failures), maxBackoff))
	s.retryAt = time.Now().Add(max(wait, retryAfter(s.lastErr)))
}
