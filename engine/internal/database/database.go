// Package database opens a bbolt file for one transaction at a time, because bbolt's file lock excludes every
// other process for as long as the file is open. Start with [File.Transact].
package database

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	bbolterrors "go.etcd.io/bbolt/errors"

	"github.com/sentinel/sentinel/engine/internal/scratch"
	"github.com/sentinel/sentinel/internal/hint"
)

// ErrDamaged reports a database that cannot be read.
var ErrDamaged = errors.New("the database is damaged")

// DefaultTimeout is how long to wait for the file lock when the work cannot be left undone.
const DefaultTimeout = 10 * time.Second

// File is a database that is not open.
type File struct {
	Path       string
	Timeout    time.Duration // how long to wait for the file lock
	RepairHint string        // what to do if it is damaged
}

// IsEmpty reports whether nothing was ever written. Only a writer can open such a file.
func (f File) IsEmpty() bool {
	info, err := os.Stat(f.Path)
	return errors.Is(err, fs.ErrNotExist) || (err == nil && info.Size() == 0)
}

// Create makes an empty database, unless there is a database already. It does so atomically, so that a kill or a
// full disk leaves no half of one.
func (f File) Create() error {
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o700); err != nil {
		return err
	}
	if !f.IsEmpty() {
		return nil
	}
	dir, err := scratch.New(filepath.Dir(f.Path))
	if err != nil {
		return err
	}
	defer dir.Remove() //nolint:errcheck // what stays is swept later
	draft := filepath.Join(dir.Path, "new")
	db, err := bbolt.Open(draft, 0o600, nil)
	if err == nil {
		err = db.Close()
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", f.Path, pathErr.Err) // the draft's name would only confuse
	}
	if err != nil {
		return err
	}
	// If this fails, another process was first, or there are no hard links here and bbolt makes the file in place.
	_ = os.Link(draft, f.Path)
	return nil
}

// Transact opens the file, does the work in one transaction and closes the file. Its errors name the file.
// The end of ctx stops the wait for the lock, but never a transaction that has begun.
func (f File) Transact(ctx context.Context, writable bool, work func(*bbolt.Tx) error) error {
	return f.Inspect(ctx, writable, func(tx *bbolt.Tx, _ *os.File) error { return work(tx) })
}

// mutexes has a *sync.Mutex for each path. With it, the goroutines of one process wait for each other in order, and
// not by polling the file lock. That wait heeds no context, but each holder's timeout bounds it.
var mutexes sync.Map

// Inspect is like [File.Transact], for work that also reads the file directly.
func (f File) Inspect(ctx context.Context, writable bool, work func(*bbolt.Tx, *os.File) error) error {
	stored, _ := mutexes.LoadOrStore(f.Path, new(sync.Mutex))
	mu := stored.(*sync.Mutex)
	mu.Lock()
	defer mu.Unlock()
	err := f.transact(ctx, writable, work)
	switch {
	case err == nil, errors.Is(err, context.Cause(ctx)):
		return err
	case errors.Is(err, ErrDamaged):
		return hint.With(fmt.Errorf("%s: %w", f.Path, err), f.RepairHint)
	default:
		return fmt.Errorf("%s: %w", f.Path, err)
	}
}

// transact turns the panics of bbolt on a damaged file into [ErrDamaged].
func (f File) transact(ctx context.Context, writable bool, work func(*bbolt.Tx, *os.File) error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // a truncated file faults where it is mapped
	defer func() {
		if recover() != nil {
			err = ErrDamaged
		}
	}()
	db, file, err := f.open(ctx, writable)
	if err != nil {
		return err
	}
	defer db.Close()
	if writable {
		return db.Update(func(tx *bbolt.Tx) error { return work(tx, file) })
	}
	return db.View(func(tx *bbolt.Tx) error { return work(tx, file) })
}

// open waits for the file lock in short attempts, because bbolt takes no context.
func (f File) open(ctx context.Context, writable bool) (*bbolt.DB, *os.File, error) {
	var file *os.File
	options := &bbolt.Options{
		Timeout:  250 * time.Millisecond,
		ReadOnly: !writable,
		OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
			file, err = os.OpenFile(name, flag, mode)
			return file, err
		},
	}
	deadline := time.Now().Add(f.Timeout)
	for ctx.Err() == nil {
		db, err := bbolt.Open(f.Path, 0o600, options)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, nil, pathErr.Err
		}
		switch {
		case err == nil:
			return db, file, nil
		case !errors.Is(err, bbolterrors.ErrTimeout):
			return nil, nil, fmt.Errorf("%w (%w)", ErrDamaged, err)
		case time.Until(deadline) < options.Timeout:
			return nil, nil, fmt.Errorf("another process has kept it locked for %s", f.Timeout)
		}
	}
	return nil, nil, context.Cause(ctx)
}
