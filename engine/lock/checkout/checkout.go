// Package checkout keeps what came with a git checkout from taking effect before a person has reviewed it.
//
// Anyone can edit sentinel.lock and sentinel.yaml on a branch. A proxy or a watch that simply followed
// the working tree would run a stranger's command as soon as their branch was checked out. So this machine
// keeps a record of what is in force for each project, and [Review] compares the working tree with it.
//
// A new launch, a new SECURITY finding or acceptance, and a looser setting take effect only if they
//   - were approved or agreed to on this machine ([Approved], [Agree]),
//   - are on the default branch of the repository's remote, or
//   - are the user's own uncommitted edit of the settings.
//
// Any other such change waits, and the earlier launch or setting stays in force. Every other kind of change
// takes effect at once. On the first use of a project, and outside a git checkout, nothing waits.
//
// Start at review.run, which holds back the settings (settings.go), then the lock's entries (entries.go), and
// then the servers whose launcher reads a changed file (launcher.go).
package checkout

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/rules"
)

// Advice names the command that reviews what waits.
const Advice = `run "sentinel approve" to review it`

// ErrWaiting is the problem of a server that has no launch in force, because its only one waits.
var ErrWaiting = hint.New("it came with a checkout and has not been reviewed here, so it was not started", Advice)

// Result is what is in force, and what waits.
type Result struct {
	// Baseline is the working tree's project and lock, without the changes that wait.
	// Its Lock is nil if the project has no lock.
	baseline.Baseline
	// LockHash is the [lockfile.Lock.Hash] of that lock, which the review has had to encode anyway.
	LockHash [sha256.Size]byte
	// Waiting has the findings that a person must see before those changes take effect, worst first.
	Waiting []finding.Finding
	// Triggers are files that change when something may have stopped waiting.
	Triggers []string
	// IndexLock is the file that exists while git changes the working tree. It is empty outside a checkout.
	IndexLock string
	// Unsaved is the error, if any, from writing the record. The older record then still applies.
	Unsaved error

	gitErr error // why git could not say where the changes came from
}

// save stores the record of the result.
func (r *Result) save(to *store, rec *record) {
	r.LockHash = sha256.Sum256(rec.Lock)
	r.Unsaved = to.write(rec)
}

// Review returns what is in force for a project and its lock, which is nil if it has none, and records that.
func Review(dir state.Dir, p *project.Project, lock *lockfile.Lock) Result {
	return (&review{state: dir, project: p, lock: lock}).run()
}

// Agree is Review once a person has agreed to some of the findings that waited.
func Agree(dir state.Dir, p *project.Project, lock *lockfile.Lock, agreed []finding.Finding) Result {
	return (&review{state: dir, project: p, lock: lock, agreed: agreed}).run()
}

// Approved is Review once a person has approved the lock's entries for some servers.
func Approved(dir state.Dir, p *project.Project, lock *lockfile.Lock, servers []string) Result {
	return (&review{state: dir, project: p, lock: lock, approved: servers}).run()
}

// Notes returns a note for each change that waits.
func (r Result) Notes() (notes []finding.Finding) {
	noted := map[string]bool{}
	for _, f := range r.Waiting {
		// One note stands for all that is new in a server's entry.
		if f.Rule != rules.GateLoosened && noted[f.Server] {
			continue
		}
		noted[f.Server] = true
		note := finding.New(rules.AwaitsReview, f.Server, f.Path,
			"a change that came with a checkout waits for review: %s", f.Message)
		if r.gitErr != nil {
			note.Message += fmt.Sprintf(" (its origin cannot be told: %v)", r.gitErr)
		}
		note.Location = f.Location
		notes = append(notes, note)
	}
	return notes
}

// LogNote logs one of the Notes for a person.
func LogNote(log *slog.Logger, note finding.Finding) {
	if note.Server != "" {
		log = log.With("server", note.Server)
	}
	log.Warn("{path}: {note}", "path", note.Path, "note", note.Message, "hint", Advice)
}

// review is one comparison of the working tree with the record.
type review struct {
	state    state.Dir
	project  *project.Project
	lock     *lockfile.Lock    // nil if the project has none
	agreed   []finding.Finding // what a person has just agreed to
	approved []string          // the servers that a person has just approved

	repo   *repository // nil outside a checkout
	record *record

	waitingSettings []tree.Pointer // set by holdSettings, for the next record
}

// run decides what is in force, and stores that as the record for the next review.
func (r *review) run() Result {
	r.repo = openRepository(r.project)
	store := storeOf(r.state, r.project, r.repo)
	unlock := store.lock()
	defer unlock()

	usedBefore := r.loadRecord(store)
	if r.repo == nil || !usedBefore {
		result := Result{
			Baseline:  baseline.Baseline{Project: r.project, Lock: r.lock},
			IndexLock: r.repo.indexLock(),
		}
		result.save(store, r.nextRecord(r.project, r.entries(), true))
		// If the record cannot be written, every later review would be a first use too, and would let anything
		// take effect. So in a checkout, a first use that is not recorded is reviewed like any other.
		if r.repo == nil || result.Unsaved == nil {
			return result
		}
	}

	inForce, waitingSettings := r.holdSettings()
	lock, waitingEntries := r.holdEntries(inForce)
	waitingFiles := r.holdLauncherFiles(inForce, lock)
	result := Result{
		Baseline:  baseline.Baseline{Project: inForce},
		Waiting:   slices.Concat(waitingSettings, waitingEntries, waitingFiles),
		IndexLock: r.repo.indexLock(),
		gitErr:    r.repo.err,
	}
	result.save(store, r.nextRecord(inForce, lock, len(waitingFiles) == 0))
	if r.lock != nil {
		result.Lock = lock
	}
	if len(result.Waiting) > 0 {
		slices.SortStableFunc(result.Waiting, finding.Compare)
		result.Triggers = append(r.repo.triggers(), store.recordPath())
	}
	return result
}

// loadRecord reads the project's record and finds the default branch. It reports whether the project has been
// used on this machine before.
func (r *review) loadRecord(store *store) (usedBefore bool) {
	r.record, usedBefore = store.read()
	if r.repo == nil {
		return usedBefore
	}
	usedWithoutRecord := false
	if r.record.Version == 0 {
		name, url := r.repo.firstRemote()
		r.record.Remote = name
		clonedBefore := store.noteClone(url)
		usedWithoutRecord = clonedBefore || store.hasOtherState()
	}
	r.repo.findDefaultBranch(r.record.Remote)
	// A project that was used in another clone, or with an earlier release, has no record to compare with.
	// Its default branch can still be trusted, if it has one.
	return usedBefore || usedWithoutRecord && len(r.repo.tips) > 0
}

// isAgreed reports whether a person has agreed to all of these findings.
func (r *review) isAgreed(found ...finding.Finding) bool {
	return !slices.ContainsFunc(found, func(f finding.Finding) bool { return !slices.Contains(r.agreed, f) })
}

// forkHasAdvanced reports whether the working tree now forks from the default branch at a later commit than it
// did at the last review, as it does after a pull.
func (r *review) forkHasAdvanced() bool {
	return r.repo != nil && r.repo.fork != "" && r.repo.fork != r.record.Fork && !r.repo.forkedBefore(r.record.Fork)
}

// trustedCommits returns the commits whose launches and settings need no review: the tip of the remote's default
// branch, and the commit at which the working tree forked from it.
//
// The fork is left out if it is older than the last review's. Otherwise a branch could start from an old commit
// to bring back a launch or a setting that the default branch has since dropped.
func (r *review) trustedCommits() []string {
	commits := slices.Clone(r.repo.tips)
	fork := r.repo.fork
	if len(commits) == 0 || fork == "" || slices.Contains(commits, fork) || r.repo.forkedBefore(r.record.Fork) {
		return commits
	}
	return append(commits, fork)
}
