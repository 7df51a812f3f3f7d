package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/hint"
)

// Prunable verifies a run, and reports whether the run is over and wrote its last span before a time. It is also true
// if an earlier prune of the run was cut short. Broken evidence is an error, and is never prunable.
func (r *Run) Prunable(ctx context.Context, before time.Time) (bool, error) {
	if err := r.Read(ctx, nil); err != nil {
		return false, err
	}
	switch r.State {
	case Ended, Interrupted:
		last, _ := time.Parse(time.RFC3339, r.Last) // an empty journal is older than any
		return last.Before(before), nil
	case Pruning:
		return true, nil
	case Pruned:
		return r.hasFiles(), nil
	default:
		return false, nil
	}
}

// hasFiles reports whether the journal or its tombstone is there.
func (r *Run) hasFiles() bool {
	return slices.ContainsFunc(r.files(), func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	})
}

func (r *Run) files() []string {
	return []string{r.store.JournalPath(r.ID), r.store.TombstonePath(r.asTombstone())}
}

func (r *Run) asTombstone() evidence.Tombstone { return evidence.Tombstone{Run: r.ID, Head: r.head} }

// Prune deletes the journals of runs that [Run.Prunable] has accepted, and returns how many it deleted.
// The ledger keeps the head of each, with who pruned it and why.
func (l *Ledger) Prune(ctx context.Context, runs []*Run, reason string) (int, error) {
	if len(runs) == 0 {
		return 0, nil
	}
	// A full disk may refuse even the lock's file. The worst that can happen without it is a prune recorded twice.
	if unlock, err := state.Lock(filepath.Join(l.store.Dir, "prune")); err == nil {
		defer unlock()
	}
	var recorded, unrecorded []*Run
	for _, r := range runs {
		if !r.hasFiles() {
			continue // another process has pruned it meanwhile
		}
		if r.State == Pruned {
			recorded = append(recorded, r)
		} else {
			unrecorded = append(unrecorded, r)
		}
	}
	// These go first, because their space may be needed for the record of the others.
	errs := removeAll(recorded)
	if err := l.recordPrunes(ctx, unrecorded, reason); err != nil {
		return len(recorded), err
	}
	errs = append(errs, removeAll(unrecorded)...)
	return len(recorded) + len(unrecorded) - len(errs), errors.Join(errs...)
}

// removeAll removes the files of runs, and returns one error for each run that keeps a file.
func removeAll(runs []*Run) []error {
	var errs []error
	for _, r := range runs {
		if err := r.removeFiles(); err != nil {
			errs = append(errs, err)
		}
	}
	return errs
}

func (r *Run) removeFiles() error {
	for _, path := range r.files() {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// recordPrunes records that the runs are pruned. Only if there is no other room for that record
// does it first turn their journals into tombstones.
func (l *Ledger) recordPrunes(ctx context.Context, runs []*Run, reason string) error {
	err := l.store.AppendWithReserve(ctx, pruneEntries(runs, reason)...)
	if !evidence.IsDiskFull(err) {
		return err
	}
	for _, r := range runs {
		if err := l.store.FreeJournal(r.asTombstone()); err != nil {
			return fmt.Errorf("failed to free the journal of run %s: %w", r.ID, err)
		}
		r.State = Pruning
	}
	// The journals are gone, so an interrupt must not stop their record.
	if err := l.store.Append(context.WithoutCancel(ctx), pruneEntries(runs, reason)...); err != nil {
		return hint.With(fmt.Errorf("the journals are deleted, but the ledger has no room yet to record that: %w", err),
			`free some more space; the next proxy or "sentinel runs prune" then records it`)
	}
	return nil
}

func pruneEntries(runs []*Run, reason string) []evidence.Payload {
	var entries []evidence.Payload
	for _, r := range runs {
		action := evidence.Action{
			Action: "prune",
			By:     evidence.CurrentPerson(),
			Run:    r.ID,
			Reason: withoutSecrets(reason),
			Late:   r.State == Pruning,
		}
		entries = append(entries, action, evidence.Anchor{Run: r.ID, Event: evidence.RunPruned, Head: r.head})
	}
	return entries
}

func withoutSecrets(text string) string {
	return redact.Replace("", text, func(string, redact.Class) string { return redact.Mark })
}

// AcknowledgeLoss records that a run's journal is gone or broken, and reports whether it did. It does nothing to a
// sound journal, or to one whose proxy lives and can restore it. A broken journal stays on disk, since it is the only
// evidence of what happened to it.
func (r *Run) AcknowledgeLoss(ctx context.Context, reason string) (bool, error) {
	readErr := r.Read(ctx, nil)
	broken, ok := errors.AsType[*Broken](readErr)
	if !ok || r.State == Running {
		return false, readErr
	}
	cause := fmt.Sprintf("at seq=%d, %s", broken.Seq, broken.Cause)
	loss := &evidence.Loss{By: evidence.CurrentPerson(), Reason: withoutSecrets(reason), Cause: cause}
	err := r.store.AppendWithReserve(ctx,
		evidence.Action{Action: "lost", By: loss.By, Run: r.ID, Reason: loss.Reason},
		evidence.Anchor{Run: r.ID, Event: evidence.RunLost, Head: r.lastAnchor().Head, Loss: loss},
	)
	if err != nil {
		return false, err
	}
	r.refreshAnchors(ctx)
	return true, nil
}

// Tidy finishes the prunes that a full disk cut short and returns their number. It also removes what killed
// processes left behind. It reads the ledger only if there is a tombstone.
func (l *Ledger) Tidy(ctx context.Context) (int, error) {
	l.store.Sweep()
	if len(l.store.Tombstones()) == 0 {
		return 0, nil
	}
	runs, err := l.Runs(ctx)
	if err != nil {
		return 0, err
	}
	var unfinished []*Run
	var firstErr error
	for _, r := range runs {
		if r.tombstone == nil {
			continue
		}
		prunable, err := r.Prunable(ctx, time.Time{})
		if firstErr == nil {
			firstErr = err
		}
		if prunable {
			unfinished = append(unfinished, r)
		}
	}
	finished, err := l.Prune(ctx, unfinished, "")
	if err != nil {
		return finished, err
	}
	return finished, firstErr
}
