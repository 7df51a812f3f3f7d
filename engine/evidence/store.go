// Package evidence writes the ledger and the journals of runs. Package ledger checks them.
package evidence

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/internal/database"
	"github.com/sentinel/sentinel/engine/state"
)

// Store is the evidence in one state directory. It holds nothing open: the
// database's lock excludes every other process.
type Store struct{ Dir string }

// Open returns the user's evidence, which need not exist yet.
func Open(dir state.Dir) (*Store, error) {
	path, err := dir.Path()
	return &Store{path}, err
}

// Path returns that of the database.
func (st *Store) Path() string { return filepath.Join(st.Dir, "ledger.db") }

var entriesBucket, onceBucket = []byte("entries/1"), []byte("once/1")

func keyOf(seq uint64) []byte { return binary.BigEndian.AppendUint64(nil, seq) }

// seqOf returns zero for what is no key.
func seqOf(key []byte) uint64 {
	if len(key) != len(keyOf(0)) {
		return 0
	}
	return binary.BigEndian.Uint64(key)
}

func (st *Store) file() database.File {
	const remedy = "restore it from a copy, or move it and the runs beside it away to start a new chain"
	return database.File{Path: st.Path(), Timeout: database.DefaultTimeout, RepairHint: remedy}
}

func (st *Store) transact(ctx context.Context, writable bool, work func(*bbolt.Tx, *os.File) error) error {
	return st.file().Inspect(ctx, writable, work)
}

// check must pass before a transaction reads anything.
func check(tx *bbolt.Tx, file *os.File, whole bool) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err = checkPages(file, info.Size(), int64(tx.DB().Info().PageSize), whole); errors.Is(err, database.ErrDamaged) {
		return err
	}
	if first, _ := tx.Cursor().First(); first != nil && tx.Bucket(entriesBucket) == nil {
		return fmt.Errorf("%w, or is of a later release of Sentinel", database.ErrDamaged)
	}
	return err
}

// CheckEnd checks what an append will touch. Opening for writing would already believe some of that.
func (st *Store) CheckEnd(ctx context.Context) error {
	if st.file().IsEmpty() {
		return nil
	}
	return st.transact(ctx, false, func(tx *bbolt.Tx, file *os.File) error { return check(tx, file, false) })
}

// Append adds entries, all or none.
func (st *Store) Append(ctx context.Context, payloads ...Payload) error {
	if len(payloads) == 0 {
		return nil
	}
	if err := st.file().Create(); err != nil {
		return err
	}
	if err := st.CheckEnd(ctx); err != nil && !errors.Is(err, errCommitLost) { // a power cut can leave that, and a commit mends it
		return err
	}
	return st.transact(ctx, true, func(tx *bbolt.Tx, _ *os.File) error {
		entries, errEntries := tx.CreateBucketIfNotExists(entriesBucket)
		once, errOnce := tx.CreateBucketIfNotExists(onceBucket)
		if err := errors.Join(errEntries, errOnce); err != nil {
			return err
		}
		entries.FillPercent = 1 // it only grows at its end
		// After a cut or a change the chain goes on, and stays broken there.
		key, line := entries.Cursor().Last()
		last, _ := chain.Parse(line)
		head := chain.Head{Seq: max(entries.Sequence(), seqOf(key)), Hash: last.Hash}
		for _, p := range payloads {
			if s, isSurface := p.(Surface); isSurface && once.Get(s.Root[:]) != nil {
				continue
			} else if isSurface {
				if err := once.Put(s.Root[:], keyOf(head.Seq+1)); err != nil {
					return err
				}
			}
			payload, err := chain.Encode(p)
			if err != nil {
				return err
			}
			e := head.Next(p.kind(), payload)
			if err := entries.Put(keyOf(e.Seq), e.Append(nil)); err != nil {
				return err
			}
			head = e.End()
		}
		return entries.SetSequence(head.Seq)
	})
}

// LinesAfter yields the entries as they are stored, and lets writers in between batches.
// It yields a *Broken where entries are missing, and can go on past it.
func (st *Store) LinesAfter(ctx context.Context, seq uint64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for more := !st.file().IsEmpty(); more; {
			batch, end, err := st.batchAfter(ctx, seq)
			for _, line := range batch {
				if !yield(line, nil) {
					return
				}
			}
			if broken, ok := errors.AsType[*chain.Broken](err); ok {
				err = broken
			}
			if err != nil && !yield(nil, err) {
				return
			}
			seq, more = end, end > seq
		}
	}
}

// batchAfter also returns the seq after which the next batch starts, or zero if there is none.
func (st *Store) batchAfter(ctx context.Context, seq uint64) (batch [][]byte, end uint64, _ error) {
	const enough = 8 << 20
	err := st.transact(ctx, false, func(tx *bbolt.Tx, file *os.File) error {
		if err := check(tx, file, seq == 0); err != nil && !errors.Is(err, errCommitLost) {
			return err
		}
		entries := tx.Bucket(entriesBucket)
		if entries == nil {
			return nil
		}
		cursor, size := entries.Cursor(), 0
		for key, line := cursor.Seek(keyOf(seq + 1)); key != nil; key, line = cursor.Next() {
			if size >= enough {
				end = seq
				return nil
			}
			if seq++; seqOf(key) != seq {
				if seqOf(key) > seq && seqOf(key) <= entries.Sequence() {
					end = seqOf(key) - 1
				}
				return &chain.Broken{Seq: seq, Cause: "the entry is missing"}
			}
			batch, size = append(batch, bytes.Clone(line)), size+len(line)
		}
		if seq != entries.Sequence() {
			return &chain.Broken{Seq: min(seq, entries.Sequence()) + 1, Cause: fmt.Sprintf("the ledger has %d entries, and has counted %d", seq, entries.Sequence())}
		}
		return nil
	})
	return batch, end, err
}
