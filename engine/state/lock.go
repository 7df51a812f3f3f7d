package state

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ErrLocked is the error of [TryLock] when another process holds the file lock.
var ErrLocked = errors.New("another process holds the file lock")

// Lock waits until no other process holds the file lock for path, and takes it. It creates the directory of path.
//
// The lock is held on a separate file, so the caller may replace or remove the file at path.
func Lock(path string) (unlock func(), _ error) {
	lock, err := newFileLock(path)
	if err != nil {
		return nil, err
	}
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	return func() { lock.Close() }, nil
}

// TryLock is like [Lock], but returns [ErrLocked] instead of waiting.
func TryLock(path string) (unlock func(), _ error) {
	lock, err := newFileLock(path)
	if err != nil {
		return nil, err
	}
	acquired, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !acquired {
		return nil, ErrLocked
	}
	return func() { lock.Close() }, nil
}

func newFileLock(path string) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// Processes of different releases exclude each other only if they agree on this suffix.
	return flock.New(path + ".turn"), nil
}
