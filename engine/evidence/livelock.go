package evidence

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/sentinel/sentinel/engine/internal/scratch"
	"github.com/sentinel/sentinel/engine/state"
)

const liveSuffix = ".live"

// LiveLock returns the file lock that a run's proxy holds for as long as it lives. The lock has a file of its own,
// because some systems would keep readers out of a locked journal.
func (st *Store) LiveLock(run string, options ...flock.Option) *flock.Flock {
	return flock.New(filepath.Join(st.runsDir(), run+liveSuffix), options...)
}

// holdLiveLock takes the run's lock, or takes it again if its file has been deleted.
// Sweep may delete the file between its creation and the locking, hence the loop.
func (j *Journal) holdLiveLock() error {
	for !j.liveLockInPlace() {
		_ = j.liveLock.Close()
		if err := os.MkdirAll(j.store.runsDir(), 0o700); err != nil {
			return err
		}
		if err := j.liveLock.Lock(); err != nil {
			return err
		}
	}
	return nil
}

// liveLockInPlace reports whether the lock is held, on the file that its path leads to.
func (j *Journal) liveLockInPlace() bool {
	if !j.liveLock.Locked() {
		return false
	}
	held, heldErr := j.liveLock.Stat()
	named, namedErr := os.Stat(j.liveLock.Path())
	return heldErr == nil && namedErr == nil && os.SameFile(held, named)
}

// Sweep removes the lock files and temporary files that killed processes left in the state directory.
func (st *Store) Sweep() {
	state.Sweep(st.Dir)
	entries, _ := os.ReadDir(st.runsDir()) // no proxy has run yet
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), liveSuffix) {
			continue
		}
		if lock := scratch.LockIfAbandoned(filepath.Join(st.runsDir(), entry.Name())); lock != nil {
			scratch.RemoveLock(lock)
		}
	}
}
