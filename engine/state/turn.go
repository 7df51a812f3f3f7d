package state

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ErrTaken reports that it is another process's turn.
var ErrTaken = errors.New("another process has the turn")

// AwaitTurn makes the directory of path, and keeps out every other process that
// asks for that path until end is called. The lock is a file of its own, so path may be replaced.
func AwaitTurn(path string) (end func(), _ error) {
	return take(path, func(turn *flock.Flock) (bool, error) { return true, turn.Lock() })
}

// TakeTurn is AwaitTurn, but gives ErrTaken where that would wait.
func TakeTurn(path string) (end func(), _ error) { return take(path, (*flock.Flock).TryLock) }

func take(path string, lock func(*flock.Flock) (bool, error)) (end func(), _ error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	turn := flock.New(path + ".turn")
	if ours, err := lock(turn); err != nil {
		return nil, err
	} else if !ours {
		return nil, ErrTaken
	}
	return func() { turn.Close() }, nil
}
