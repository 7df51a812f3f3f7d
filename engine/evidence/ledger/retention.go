package ledger

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/project"
)

// RetentionResult is the outcome of applying a retention.
type RetentionResult struct {
	Journals int // that the project had
	Pruned   int
	// Problems are about the journals that were due, but are broken or unreadable and so were kept.
	Problems []error
}

// ApplyRetention prunes the ended and interrupted runs of the project at root, oldest first, until the rest are within
// the bounds. If ctx ends it stops early, but not before it has pruned something, so that every call makes progress.
func (l *Ledger) ApplyRetention(ctx context.Context, root string, bounds project.Retention) (RetentionResult, error) {
	if bounds.IsZero() {
		return RetentionResult{}, nil
	}
	journals, total, err := l.journalsOf(root)
	outcome := RetentionResult{Journals: len(journals)}
	if err != nil {
		return outcome, err
	}
	now := time.Now()
	var cutoff time.Time
	if bounds.MaxAge > 0 {
		cutoff = now.Add(-bounds.MaxAge)
	}
	tooLarge := func() bool { return bounds.MaxSize > 0 && total > bounds.MaxSize }
	if !tooLarge() && !slices.ContainsFunc(journals, func(j journalFile) bool { return j.started.Before(cutoff) }) {
		return outcome, nil // the usual case, which does not read the ledger
	}
	runs, err := l.Runs(context.WithoutCancel(ctx))
	if err != nil {
		return outcome, err
	}

	// One commit records many small journals, and a kill loses little work on large ones.
	const batchRuns, batchBytes = 200, 16 << 20
	var batch []*Run
	var size int64
	for _, journal := range journals {
		before := cutoff
		if tooLarge() {
			before = now.AddDate(100, 0, 0) // whatever its age, even if the clock was set back
		}
		i, listed := slices.BinarySearchFunc(runs, journal.run, func(r *Run, id string) int {
			return cmp.Compare(r.ID, id)
		})
		if !listed || !journal.started.Before(before) {
			continue
		}
		prunable, err := runs[i].Prunable(context.WithoutCancel(ctx), before)
		if err != nil {
			outcome.Problems = append(outcome.Problems, err)
		}
		if prunable || err != nil || runs[i].State == Lost || runs[i].State == Pruned {
			total -= journal.size // a journal that can never be pruned must not push sound ones out
		}
		if prunable {
			batch = append(batch, runs[i])
			size += journal.size
		}
		if len(batch) < batchRuns && size < batchBytes {
			continue
		}
		pruned, err := l.Prune(context.WithoutCancel(ctx), batch, "retention")
		outcome.Pruned += pruned
		if err != nil || ctx.Err() != nil {
			return outcome, err
		}
		batch, size = nil, 0
	}
	pruned, err := l.Prune(context.WithoutCancel(ctx), batch, "retention")
	outcome.Pruned += pruned
	return outcome, err
}

// journalFile is what the first line of a journal and the file system tell of it.
type journalFile struct {
	run     string
	started time.Time
	size    int64
}

// journalsOf returns the journals of the project at root, oldest first, and their total size.
func (l *Ledger) journalsOf(root string) (journals []journalFile, total int64, _ error) {
	ids, err := l.store.Journals()
	enough := errors.New("enough")
	for _, id := range ids {
		var start Event
		path := l.store.JournalPath(id)
		_, _ = chain.ReadFile(path, func(e chain.Entry) error {
			start, _ = decodeEvent(id, e) // a journal that cannot be read belongs to no project
			return enough
		})
		info, statErr := os.Stat(path)
		if statErr != nil || !sameDirectory(start.Project, root) {
			continue
		}
		started, _ := time.Parse(time.RFC3339, start.Time) // Sentinel wrote it
		journals = append(journals, journalFile{id, started, info.Size()})
		total += info.Size()
	}
	return journals, total, err
}
