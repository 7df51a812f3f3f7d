package evidence

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// A prune is recorded before its journal is deleted, but a full disk has no room for the record. This file has the
// two ways out: a reserve of space, and a tombstone for when the reserve is missing or too small.

// IsDiskFull reports whether a write failed for want of space.
func IsDiskFull(err error) bool {
	const fullOnWindows = "not enough space on the disk"
	if err == nil {
		return false
	}
	text := err.Error() // bbolt wraps only some of its errors
	return strings.Contains(text, syscall.ENOSPC.Error()) || strings.Contains(text, syscall.EDQUOT.Error()) ||
		strings.Contains(text, fullOnWindows)
}

func (st *Store) reservePath() string { return filepath.Join(st.Dir, "ledger.reserve") }

// ensureReserve sets aside enough space for a commit to the ledger, if there is that much.
func (st *Store) ensureReserve() {
	size := 16 * os.Getpagesize()
	if info, err := os.Stat(st.reservePath()); err == nil && info.Size() == int64(size) {
		return
	}
	filler := make([]byte, size)
	rand.Read(filler) // zeros would take no space on a file system that compresses
	if err := os.WriteFile(st.reservePath(), filler, 0o600); err != nil {
		_ = os.Remove(st.reservePath())
	}
}

// AppendWithReserve is like [Store.Append], but if the disk is full it gives up the reserve and tries again.
// The next run renews the reserve.
func (st *Store) AppendWithReserve(ctx context.Context, payloads ...Payload) error {
	err := st.Append(ctx, payloads...)
	if !IsDiskFull(err) {
		return err
	}
	if removeErr := os.Remove(st.reservePath()); removeErr != nil {
		return err
	}
	return st.Append(ctx, payloads...)
}

// Tombstone is an empty file that stands for a pruned journal until the ledger has room for the record. Its name
// holds the journal's head, since a name takes no space. Anyone can make such a file, so it proves nothing.
type Tombstone struct {
	Run  string
	Head chain.Head
}

var tombstoneName = lazyregexp.New(`^([\w-]+)\.(0|[1-9]\d{0,18})\.([0-9a-f]{64})\.pruned$`)

// TombstonePath returns the path of a tombstone.
func (st *Store) TombstonePath(t Tombstone) string {
	return filepath.Join(st.runsDir(), fmt.Sprintf("%s.%d.%s.pruned", t.Run, t.Head.Seq, t.Head.Hash))
}

// Tombstones returns the tombstones in the directory of journals.
func (st *Store) Tombstones() []Tombstone {
	var all []Tombstone
	entries, _ := os.ReadDir(st.runsDir()) // Journals reports what is wrong with the directory
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".pruned") {
			continue
		}
		match := tombstoneName.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		t := Tombstone{Run: match[1]}
		t.Head.Seq, _ = strconv.ParseUint(match[2], 10, 64) // the pattern admits nothing that fails
		_ = t.Head.Hash.UnmarshalText([]byte(match[3]))
		all = append(all, t)
	}
	return all
}

// FreeJournal turns a journal into its tombstone, unless it is one already, and frees its space.
// The rename comes first, so that a crash leaves either the journal or the tombstone.
func (st *Store) FreeJournal(t Tombstone) error {
	path := st.TombstonePath(t)
	if err := os.Rename(st.JournalPath(t.Run), path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return err // what a link leads to is not Sentinel's to empty
	}
	return os.Truncate(path, 0)
}
