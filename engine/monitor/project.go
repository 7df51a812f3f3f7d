package monitor

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/engine/internal/delay"
	"github.com/sentinel/sentinel/engine/lock/checkout"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/rules"
)

// watchProject runs the gate on a schedule, so that it cannot disagree with verify.
func (w *watcher) watchProject(ctx context.Context) error {
	targets := map[string]*target{}
	for first := true; ; first = false {
		next, err := w.verifyDue(ctx, targets)
		if err != nil && first || w.Once {
			return err
		} else if err != nil { // a file may be half edited
			w.Log.Error("failed to verify the project", "error", err)
		}
		if !delay.Sleep(ctx, max(time.Until(next), w.Interval/10)) {
			return nil
		}
	}
}

// verifyDue verifies the servers whose turn it is, and returns when the next is due.
func (w *watcher) verifyDue(ctx context.Context, targets map[string]*target) (next time.Time, _ error) {
	next = time.Now().Add(w.Interval)
	lock := w.lockText()
	g, err := gate.Open(w.project, gate.Options{
		State:        w.state,
		HoldCheckout: true, Configs: w.Configs, Transport: w.manners, Queueing: w.queueing(), Log: w.Log,
	})
	if err := errors.Join(err, w.refresh()); err != nil {
		return next, err
	}
	names, err := g.Servers(w.Names)
	if err != nil {
		return next, err
	}
	w.logWaiting(g.Waiting())
	var due []string
	w.watched = nil
	// What the ledger takes late must be followed by the present state of every server.
	behind := w.recorder.unrecorded() != nil
	for _, name := range names {
		if targets[name] == nil {
			targets[name] = &target{Subject: Subject{Project: w.project, Name: name}}
		}
		w.watched = append(w.watched, targets[name].Subject)
		if behind || !time.Now().Before(targets[name].due) {
			due = append(due, name)
		}
	}
	if due != nil {
		r, entries, err := g.Inspect(ctx, due)
		if err != nil || ctx.Err() != nil {
			return next, err
		}
		if !bytes.Equal(w.lockText(), lock) {
			return w.verifyDue(ctx, targets) // the findings are against a lock that has since been replaced
		}
		w.recorder.view(func(*fold) {}) // an approval makes old alerts news again
		var turns []Progress
		for _, name := range due {
			turn, alerts := w.conclude(targets[name], r, entries)
			turns, entries = append(turns, turn), append(entries, alerts...)
		}
		<-w.record(entries...)
		for _, turn := range turns {
			w.tell(turn)
		}
	}
	for _, name := range names {
		if targets[name].due.Before(next) {
			next = targets[name].due
		}
	}
	return next, nil
}

// logWaiting tells once of each change that came with a checkout and is not in force.
func (w *watcher) logWaiting(notes []finding.Finding) {
	for _, note := range notes {
		if !slices.Contains(w.waiting, note) {
			checkout.LogNote(w.Log, note)
		}
	}
	w.waiting = notes
}

func (w *watcher) lockText() []byte {
	text, _ := os.ReadFile(filepath.Join(w.project, project.LockFile)) // the gate says why it cannot be read
	return text
}

// conclude returns how a server's turn went, by the gate's report and its entries for the ledger, and any alert.
func (w *watcher) conclude(t *target, r *finding.Report, entries []evidence.Payload) (Progress, []evidence.Payload) {
	before := w.dossier(t.Subject)
	found := slices.DeleteFunc(slices.Concat(r.Findings, r.Notes), func(f finding.Finding) bool {
		return f.Server != t.Name || f.Severity == rules.Note && f.Disposition != finding.Waived
	})
	alerts := w.raise(t.Subject, before.Alerted, found)
	open := finding.Worst(found) >= rules.Security
	differs := slices.ContainsFunc(found, func(f finding.Finding) bool {
		return !f.Unchanged && f.Rule != rules.VoidFilter
	})
	otherSurface := slices.ContainsFunc(entries, func(entry evidence.Payload) bool {
		p, isProbe := entry.(evidence.Probe)
		return isProbe && p.Server == t.Name && p.Error == "" && p.Root != before.Judged
	})

	p := Progress{Subject: t.Subject, Outcome: Unchanged}
	failure := slices.IndexFunc(r.Incomplete, func(c finding.Incomplete) bool { return c.Server == t.Name })
	switch {
	case failure >= 0:
		p.Outcome, p.Err = Failed, hint.New(r.Incomplete[failure].Reason, r.Incomplete[failure].Hint)
		open = open || before.hasOpenAlert() // it has not shown that it is mended
	case differs && (otherSurface || alerts != nil):
		p.Outcome = Changed
	case differs:
		p.Outcome = StillChanged
	case open:
		p.Outcome = Flagged
	}
	t.failures++
	if failure < 0 {
		t.failures = 0
	}
	t.due = time.Now().Add(jittered(backoff(w.Interval, t.failures)))
	w.tally.Open = slices.DeleteFunc(w.tally.Open, func(s Subject) bool { return s == t.Subject })
	if open {
		w.tally.Open = append(w.tally.Open, t.Subject)
	}
	return p, alerts
}
