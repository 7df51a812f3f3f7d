package monitor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/engine/hint"
	"github.com/sentinel/sentinel/engine/internal/delay"
)

// watchProject runs the gate on a schedule, so that it cannot disagree with verify.
func (w *watcher) watchProject(ctx context.Context) error {
	targets := map[string]*target{}
	for first := true; ; first = false {
		next, err := w.verifyDue(ctx, targets)
		if err != nil && first || w.Once {
			return err
		} else if err != nil { // a file may be half edited
			w.Log(err)
		}
		if !delay.Sleep(ctx, max(time.Until(next), w.Interval/10)) {
			return nil
		}
	}
}

// verifyDue verifies the servers whose turn it is, and returns when the next is due.
func (w *watcher) verifyDue(ctx context.Context, targets map[string]*target) (next time.Time, _ error) {
	next = time.Now().Add(w.Interval)
	g, err := gate.Open(w.project, gate.Options{HoldCheckout: true, Configs: w.Configs, Transport: w.manners, Queueing: w.queueing(), Warn: w.warn})
	if err := errors.Join(err, w.refresh()); err != nil {
		return next, err
	}
	names, err := g.Servers(w.Names)
	if err != nil {
		return next, err
	}
	var due []string
	w.watched = nil
	for _, name := range names {
		if targets[name] == nil {
			targets[name] = &target{Subject: Subject{Project: w.project, Name: name}}
		}
		if w.watched = append(w.watched, targets[name].Subject); !time.Now().Before(targets[name].due) {
			due = append(due, name)
		}
	}
	if due != nil {
		before := map[string]dossier{}
		for _, name := range due {
			before[name] = w.dossier(targets[name].Subject)
		}
		r, err := g.Verify(ctx, due)
		if err := errors.Join(err, w.read(func(*fold) {})); err != nil || ctx.Err() != nil {
			return next, err
		}
		if slices.ContainsFunc(due, func(name string) bool { return w.dossier(targets[name].Subject).Approvals != before[name].Approvals }) {
			return w.verifyDue(ctx, targets) // the findings are against a lock that has since been replaced
		}
		for _, name := range due {
			w.conclude(targets[name], r, before[name])
		}
	}
	for _, name := range names {
		if targets[name].due.Before(next) {
			next = targets[name].due
		}
	}
	return next, nil
}

// warn ends the watch if it can keep no history, and not for a catalogue that a sync has locked.
func (w *watcher) warn(err error) {
	if errors.Is(err, gate.ErrNotRecorded) {
		w.fail(err)
	} else {
		w.Log(err)
	}
}

func (w *watcher) conclude(t *target, r *finding.Report, before dossier) {
	d, p := w.dossier(t.Subject), Progress{Subject: t.Subject, Outcome: Unchanged}
	found := slices.DeleteFunc(slices.Clone(r.Findings), func(f finding.Finding) bool { return f.Server != t.Name })
	alerts := w.raise(t.Subject, d.Alerted, found)
	if d.Judged != before.Judged && len(found) > 0 || alerts != nil {
		p.Outcome = Changed
	}
	if i := slices.IndexFunc(r.Incomplete, func(c finding.Incomplete) bool { return c.Server == t.Name }); i >= 0 {
		p.Outcome, p.Err, t.failures = Failed, hint.New(r.Incomplete[i].Reason, r.Incomplete[i].Hint), t.failures+1
	} else {
		t.failures = 0
	}
	t.due = time.Now().Add(jittered(backoff(w.Interval, t.failures)))
	if alerts != nil {
		<-w.record(alerts...)
	}
	w.tell(p)
}
