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

// watchProject runs the gate on a schedule, so that a watch cannot disagree with verify.
func (w *watcher) watchProject(ctx context.Context) error {
	targets := map[string]*target{}
	next, err := w.verifyDue(ctx, targets)
	if err != nil || w.opts.Once {
		return err
	}
	for {
		slept := delay.Sleep(ctx, max(time.Until(next), w.opts.Interval/10))
		if !slept {
			return nil
		}
		next, err = w.verifyDue(ctx, targets)
		if err != nil { // a file may be half edited, so the watch goes on
			w.opts.Log.Error("failed to verify the project", "error", err)
		}
	}
}

// verifyDue reads the project again, and verifies the servers that are due. It keeps their schedule in targets, by
// name. Even with an error, it returns when it should be called next.
func (w *watcher) verifyDue(ctx context.Context, targets map[string]*target) (next time.Time, _ error) {
	next = time.Now().Add(w.opts.Interval)
	lockBefore := w.readLock()
	g, err := gate.Open(w.project, gate.Options{
		State:        w.monitor.state,
		HoldCheckout: true,
		Configs:      w.opts.Configs,
		Transport:    w.transport,
		Queueing:     w.throttleAllowance(),
		Log:          w.opts.Log,
	})
	if err := errors.Join(err, w.reloadLimits()); err != nil {
		return next, err
	}
	names, err := g.Servers(w.opts.Names)
	if err != nil {
		return next, err
	}
	w.logWaiting(g.Waiting())
	due := w.scheduleServers(names, targets)
	if len(due) > 0 {
		report, entries, err := g.Inspect(ctx, due)
		if err != nil || ctx.Err() != nil {
			return next, err
		}
		if !bytes.Equal(w.readLock(), lockBefore) {
			return w.verifyDue(ctx, targets) // the findings are against a lock that has since been replaced
		}
		w.recordRound(due, targets, report, entries)
	}
	for _, name := range names {
		if targets[name].due.Before(next) {
			next = targets[name].due
		}
	}
	return next, nil
}

// scheduleServers makes the named servers the watched ones, and returns the names of those that are due.
func (w *watcher) scheduleServers(names []string, targets map[string]*target) (due []string) {
	// A backlog reaches the ledger late, so the present state of every server must follow it.
	hasBacklog := w.recorder.failure() != nil
	w.watched = nil
	for _, name := range names {
		if targets[name] == nil {
			targets[name] = &target{Subject: Subject{Project: w.project, Name: name}}
		}
		w.watched = append(w.watched, targets[name].Subject)
		if hasBacklog || !time.Now().Before(targets[name].due) {
			due = append(due, name)
		}
	}
	return due
}

// logWaiting logs, once each, the changes that came with a checkout and are not in force.
func (w *watcher) logWaiting(notes []finding.Finding) {
	for _, note := range notes {
		if !slices.Contains(w.loggedNotes, note) {
			checkout.LogNote(w.opts.Log, note)
		}
	}
	w.loggedNotes = notes
}

func (w *watcher) readLock() []byte {
	text, _ := os.ReadFile(filepath.Join(w.project, project.LockFile)) // the gate says why it cannot be read
	return text
}

// recordRound writes the gate's entries to the ledger together with the alerts that they raise.
// It then reports each server's outcome.
func (w *watcher) recordRound(
	names []string, targets map[string]*target, report *finding.Report, entries []evidence.Payload,
) {
	w.recorder.refresh() // after an approval, an old finding raises an alert again
	var outcomes []Progress
	for _, name := range names {
		progress, alerts := w.concludeServer(targets[name], report, entries)
		outcomes = append(outcomes, progress)
		entries = append(entries, alerts...)
	}
	<-w.enqueue(entries)
	for _, progress := range outcomes {
		w.report(progress)
	}
}

// concludeServer works out a server's outcome and its alert, if any, from the gate's report and entries.
// It also schedules the server's next probe.
func (w *watcher) concludeServer(
	t *target, report *finding.Report, entries []evidence.Payload,
) (_ Progress, alerts []evidence.Payload) {
	before := w.recorder.history(t.Subject)
	found := slices.DeleteFunc(slices.Concat(report.Findings, report.Notes), func(f finding.Finding) bool {
		return f.Server != t.Name || f.Severity == rules.Note && f.Disposition != finding.Waived
	})
	alerts = w.newAlert(t.Subject, before.Alerted, found)
	hasOpenAlert := finding.Worst(found) >= rules.Security
	differsFromLock := slices.ContainsFunc(found, func(f finding.Finding) bool {
		return !f.Unchanged && f.Rule != rules.VoidFilter
	})
	differsFromLastProbe := slices.ContainsFunc(entries, func(entry evidence.Payload) bool {
		p, isProbe := entry.(evidence.Probe)
		return isProbe && p.Server == t.Name && p.Error == "" && p.Root != before.Judged
	})

	progress := Progress{Subject: t.Subject, Outcome: Unchanged}
	failure := slices.IndexFunc(report.Incomplete, func(c finding.Incomplete) bool { return c.Server == t.Name })
	switch {
	case failure >= 0:
		progress.Outcome = Failed
		progress.Err = hint.New(report.Incomplete[failure].Reason, report.Incomplete[failure].Hint)
		hasOpenAlert = hasOpenAlert || before.hasOpenAlert() // the server has not shown that it is mended
	case differsFromLock && (differsFromLastProbe || alerts != nil):
		progress.Outcome = Changed
	case differsFromLock:
		progress.Outcome = StillChanged
	case hasOpenAlert:
		progress.Outcome = Flagged
	}
	t.reschedule(w.opts.Interval, failure >= 0)
	w.result.Open = slices.DeleteFunc(w.result.Open, func(s Subject) bool { return s == t.Subject })
	if hasOpenAlert {
		w.result.Open = append(w.result.Open, t.Subject)
	}
	return progress, alerts
}
