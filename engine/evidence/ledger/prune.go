package ledger

import (
	"cmp"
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

// Prunable verifies a run, and reports whether it is over and was last heard of before a time.
// It is also true if an earlier prune of the run was cut short. Broken evidence is an error, and is never prunable.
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

// Prune deletes the journals of runs that Prunable has accepted, and returns how many it deleted.
// The ledger keeps the head of each, with who pruned it and why.
func (l *Ledger) Prune(ctx context.Context, runs []*Run, reason string) (int, error) {
	if len(runs) == 0 {
		return 0, nil
	}
	end, err := state.Lock(filepath.Join(l.store.Dir, "prune"))
	if err == nil { // a full disk may refuse even the lock's file, and the worst without it is a prune recorded twice
		defer end()
	}
	runs = slices.DeleteFunc(slices.Clone(runs), func(r *Run) bool { return !r.hasFiles() }) // another was quicker
	unrecorded := slices.DeleteFunc(slices.Clone(runs), func(r *Run) bool { return r.State == Pruned })
	var errs []error
	for _, r := range runs {
		if r.State == Pruned {
			errs = append(errs, r.removeFiles())
		}
	}
	if err := l.recordPrunes(ctx, unrecorded, reason); err != nil {
		return len(runs) - len(unrecorded), err
	}
	for _, r := range unrecorded {
		errs = append(errs, r.removeFiles())
	}
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	return len(runs) - len(errs), errors.Join(errs...)
}

func (r *Run) removeFiles() error {
	for _, path := range r.files() {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// recordPrunes deletes the content of the journals first only if there is no other room for the record.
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
	if err := l.store.Append(ctx, pruneEntries(runs, reason)...); err != nil {
		return hint.With(fmt.Errorf("the journals are deleted, but the ledger has no room yet to record that: %w", err),
			`free some more space; the next proxy or "sentinel runs prune" then records it`)
	}
	return nil
}

func pruneEntries(runs []*Run, reason string) (entries []evidence.Payload) {
	for _, r := range runs {
		action := evidence.Action{Action: "prune", By: evidence.CurrentPerson(), Run: r.ID, Reason: withoutSecrets(reason)}
		action.Late = r.State == Pruning
		entries = append(entries, action, evidence.Anchor{Run: r.ID, Event: evidence.RunPruned, Head: r.head})
	}
	return entries
}

func withoutSecrets(text string) string {
	return redact.Replace("", text, func(string, redact.Class) string { return redact.Mark })
}

// Loss is a person's acknowledgement that a journal is gone or broken.
type Loss = evidence.Loss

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
	loss := &Loss{By: evidence.CurrentPerson(), Reason: withoutSecrets(reason), Cause: cause}
	err := r.store.AppendWithReserve(ctx,
		evidence.Action{Action: "lost", By: loss.By, Run: r.ID, Reason: loss.Reason},
		evidence.Anchor{Run: r.ID, Event: evidence.RunLost, Head: r.lastAnchor().Head, Loss: loss},
	)
	if err != nil {
		return false, err
	}
	r.catchUp(ctx)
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
	for _, r := range runs {
		if r.tombstone == nil {
			continue
		}
		prunable, readErr := r.Prunable(ctx, time.Time{})
		err = cmp.Or(err, readErr)
		if prunable {
			unfinished = append(unfinished, r)
		}
	}
	finished, pruneErr := l.Prune(ctx, unfinished, "")
	return finished, cmp.Or(pruneErr, err)
}
