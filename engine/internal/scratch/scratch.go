// Package scratch makes temporary directories that do not pile up when processes are killed, and replaces files
// atomically by way of them.
//
// A process holds a file lock on each of its directories. The system releases the lock however the process ends, so
// [Sweep] can tell an abandoned directory from one in use. [New] sweeps the place where it makes a directory.
package scratch

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/gofrs/flock"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

const (
	prefix   = ".sentinel-tmp-"
	lockName = ".in-use"
)

var dirName = lazyregexp.New(`^` + regexp.QuoteMeta(prefix) + `[A-Z2-7]{8}$`)

// Dir is a private temporary directory.
type Dir struct {
	Path string
	lock *flock.Flock
}

// New makes a directory in parent, and removes those that killed processes left there.
func New(parent string) (*Dir, error) {
	Sweep(parent)
	for {
		path := filepath.Join(parent, prefix+rand.Text()[:8]) // short, since a socket may go below it
		if err := os.Mkdir(path, 0o700); err != nil {
			return nil, fmt.Errorf("failed to make a temporary directory in %s: %w", parent, errors.Unwrap(err))
		}
		dir := &Dir{Path: path, lock: flock.New(filepath.Join(path, lockName))}
		lockErr := dir.lock.Lock()
		_, statErr := os.Stat(dir.lock.Path())
		if statErr == nil {
			return dir, nil // on a file system without locks, Sweep cannot lock it either and leaves it alone
		}
		_ = dir.Remove()
		if lockErr != nil && !errors.Is(lockErr, fs.ErrNotExist) {
			return nil, fmt.Errorf("failed to make a temporary directory in %s: %w", parent, lockErr)
		}
		// Another process swept the directory before it was locked.
	}
}

// Remove deletes the directory. The lock file goes last, so that Sweep can finish a removal that was cut short.
func (d *Dir) Remove() error {
	entries, _ := os.ReadDir(d.Path) // it may be gone already
	for _, entry := range entries {
		if entry.Name() == lockName {
			continue
		}
		if err := os.RemoveAll(filepath.Join(d.Path, entry.Name())); err != nil {
			return errors.Join(err, d.lock.Close())
		}
	}
	RemoveLock(d.lock)
	if err := os.Remove(d.Path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Sweep removes the directories in parent that New made and no living process uses.
func Sweep(parent string) {
	entries, _ := os.ReadDir(parent) // what cannot be swept now is swept next time
	for _, entry := range entries {
		if !entry.IsDir() || !dirName.MatchString(entry.Name()) {
			continue
		}
		path := filepath.Join(parent, entry.Name())
		if lock := LockIfAbandoned(filepath.Join(path, lockName)); lock != nil {
			_ = (&Dir{Path: path, lock: lock}).Remove()
		} else {
			_ = os.Remove(path) // succeeds only if it is empty: its process did not get to make the lock file
		}
	}
}

// LockIfAbandoned takes a shared lock on a lock file that no process holds. It returns nil for any other file.
func LockIfAbandoned(path string) *flock.Flock {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if err != nil || !free {
		return nil
	}
	return lock
}

// RemoveLock deletes a lock file and releases the lock. The file goes first, so that a process which was waiting for
// the lock can see that it is gone. Windows deletes no open file, so there the order is the other way round.
func RemoveLock(lock *flock.Flock) {
	err := os.Remove(lock.Path())
	_ = lock.Close()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		_ = os.Remove(lock.Path())
	}
}
