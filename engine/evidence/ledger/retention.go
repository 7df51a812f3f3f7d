package ledger

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/project"
)

// RetentionResult is the outcome of [Ledger.ApplyRetention].
type RetentionResult struct {
	Journals int // how many the project had before
	Pruned   int
	// Problems are about the journals that were due, but are broken or unreadable and so were kept.
	Problems []error
}

// ApplyRetention prunes the ended and interrupted runs of the project at root, oldest first, until the rest are within
// the bounds.
//
// It heeds ctx only between batches, and so never stops before it has pruned something. Otherwise a proxy that never
// lives long would never get a large backlog down.
func (l *Ledger) ApplyRetention(ctx context.Context, root string, bounds project.Retention) (RetentionResult, error) {
	if bounds.IsZero() {
		return RetentionResult{}, nil
	}
	journals, totalSize, err := l.journalsOf(root)
	if err != nil {
		return RetentionResult{Journals: len(journals)}, err
	}
	pass := &retentionPass{bounds: bounds, now: time.Now(), totalSize: totalSize, journals: journals}
	pass.result.Journals = len(journals)
	if !slices.ContainsFunc(journals, pass.mayBeDue) {
		return pass.result, nil // the usual case, which does not read the ledger
	}
	uninterrupted := context.WithoutCancel(ctx)
	pass.runs, err = l.Runs(uninterrupted)
	if err != nil {
		return pass.result, err
	}
	for len(pass.journals) > 0 {
		pruned, err := l.Prune(uninterrupted, pass.nextBatch(uninterrupted), "retention")
		pass.result.Pruned += pruned
		if err != nil || ctx.Err() != nil {
			return pass.result, err
		}
	}
	return pass.result, nil
}

// retentionPass is one call of ApplyRetention.
type retentionPass struct {
	bounds    project.Retention
	now       time.Time
	runs      []*Run        // of all projects, by id
	journals  []journalFile // of this project, that have not been considered yet
	totalSize int64         // of the journals that still count towards the bound
	result    RetentionResult
}

// cutoff returns the time before which a run must have ended to be pruned now.
func (p *retentionPass) cutoff() time.Time {
	switch {
	case p.bounds.MaxSize > 0 && p.totalSize > p.bounds.MaxSize:
		return p.now.AddDate(100, 0, 0) // whatever its age, even if the clock was set back
	case p.bounds.MaxAge > 0:
		return p.now.Add(-p.bounds.MaxAge)
	default:
		return time.Time{}
	}
}

// mayBeDue tells from the first line of a journal whether it is worth reading the rest.
func (p *retentionPass) mayBeDue(journal journalFile) bool { return journal.started.Before(p.cutoff()) }

// nextBatch considers journals, oldest first, until it has a batch of runs to prune or no journal is left.
func (p *retentionPass) nextBatch(ctx context.Context) []*Run {
	// One commit records many small journals, and a kill loses little work on large ones.
	const maxRuns, maxBytes = 200, 16 << 20
	var batch []*Run
	var size int64
	for len(p.journals) > 0 && len(batch) < maxRuns && size < maxBytes {
		journal := p.journals[0]
		p.journals = p.journals[1:]
		i, listed := slices.BinarySearchFunc(p.runs, journal.run, func(r *Run, id string) int {
			return cmp.Compare(r.ID, id)
		})
		if !listed || !p.mayBeDue(journal) {
			continue
		}
		run := p.runs[i]
		prunable, err := run.Prunable(ctx, p.cutoff())
		if err != nil {
			p.result.Problems = append(p.result.Problems, err)
		}
		// A journal that can never be pruned must not push sound ones out, so it stops counting too.
		neverPrunable := err != nil || run.State == Lost || run.State == Pruned
		if prunable || neverPrunable {
			p.totalSize -= journal.size
		}
		if prunable {
			batch = append(batch, run)
			size += journal.size
		}
	}
	return batch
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
	for _, id := range ids {
		var start Event
		path := l.store.JournalPath(id)
		_, _ = chain.ReadFile(path, func(e chain.Entry) error {
			start, _ = decodeEvent(id, e) // a journal that cannot be read belongs to no project
			return errStop
		})
		info, statErr := os.Stat(path)
		if statErr != nil || !sameDirectory(start.Project, root) {
			continue
		}
		started, _ := time.Parse(time.RFC3339, start.Time) // Sentinel wrote it
		journals = append(journals, journalFile{run: id, started: started, size: info.Size()})
		total += info.Size()
	}
	return journals, total, err
}
