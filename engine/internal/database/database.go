// Package database opens a bbolt file for one transaction at a time, because
// its lock excludes every other process.
package database

import (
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

// DefaultTimeout is how long to wait for the lock when the work cannot be left undone.
const DefaultTimeout = 10 * time.Second

// File is a database that is not open.
type File struct {
	Path       string
	Timeout    time.Duration
	RepairHint string // what to do if it is damaged
}

// IsEmpty reports whether nothing was ever written. Only a writer can open such a file.
func (f File) IsEmpty() bool {
	info, err := os.Stat(f.Path)
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0
}

// Create makes a blank database whole or not at all, so that a kill or a full disk leaves no half of one.
func (f File) Create() error {
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o700); err != nil || !f.IsEmpty() {
		return err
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
		return fmt.Errorf("%s: %w", f.Path, pathErr.Err)
	} else if err == nil {
		_ = os.Link(draft, f.Path) // another process was first, or there are no links here and bbolt makes it in place
	}
	return err
}

// Transact opens the file, does the work and closes it. Its errors name the file.
func (f File) Transact(writable bool, work func(*bbolt.Tx) error) error {
	return f.Inspect(writable, func(tx *bbolt.Tx, _ *os.File) error { return work(tx) })
}

// turns lets this process wait for itself in order, and not by polling the file's lock.
var turns sync.Map // of *sync.Mutex, by path

// Inspect is Transact for work that reads the file itself too.
func (f File) Inspect(writable bool, work func(*bbolt.Tx, *os.File) error) (err error) {
	turn, _ := turns.LoadOrStore(f.Path, new(sync.Mutex))
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // a truncated file faults where it is mapped
	defer func() {
		if recover() != nil {
			err = ErrDamaged
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", f.Path, err)
		}
		if errors.Is(err, ErrDamaged) {
			err = hint.With(err, f.RepairHint)
		}
	}()
	var file *os.File
	open := func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
		file, err = os.OpenFile(name, flag, mode)
		return file, err
	}
	db, err := bbolt.Open(f.Path, 0o600, &bbolt.Options{Timeout: f.Timeout, ReadOnly: !writable, OpenFile: open})
	switch pathErr, ofFile := errors.AsType[*fs.PathError](err); {
	case ofFile:
		return pathErr.Err
	case errors.Is(err, bbolterrors.ErrTimeout):
		return fmt.Errorf("another process has kept it locked for %s", f.Timeout)
	case err != nil:
		return fmt.Errorf("%w (%w)", ErrDamaged, err)
	}
	defer db.Close()
	transact := db.View
	if writable {
		transact = db.Update
	}
	return transact(func(tx *bbolt.Tx) error { return work(tx, file) })
}
