package evidence

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/internal/database"
	"github.com/sentinel/sentinel/engine/state"
)

// Store is the ledger and the journals in one state directory. It holds no file open, because the database's file
// lock excludes every other process.
type Store struct{ Dir string }

// Open returns the store in a state directory. Neither has to exist yet.
func Open(dir state.Dir) (*Store, error) {
	path, err := dir.Path()
	if err != nil {
		return nil, err
	}
	return &Store{Dir: path}, nil
}

// Path returns the path of the ledger's database.
func (st *Store) Path() string { return filepath.Join(st.Dir, "ledger.db") }

func (st *Store) database() database.File {
	return database.File{
		Path:       st.Path(),
		Timeout:    database.DefaultTimeout,
		RepairHint: "restore it from a copy, or move it and the runs beside it away to start a new chain",
	}
}

var (
	// entriesBucket maps the key of each entry to its line. The bucket's sequence counts the entries.
	entriesBucket = []byte("entries/1")
	// surfacesBucket maps the root of each surface to the key of the one entry that holds the surface.
	surfacesBucket = []byte("once/1")
)

func entryKey(seq uint64) []byte { return binary.BigEndian.AppendUint64(nil, seq) }

// entrySeq is the inverse of entryKey. It returns zero for a malformed key.
func entrySeq(key []byte) uint64 {
	if len(key) != len(entryKey(0)) {
		return 0
	}
	return binary.BigEndian.Uint64(key)
}

// checkDatabase must pass before a transaction reads anything. Damage takes precedence over errCommitLost.
func checkDatabase(tx *bbolt.Tx, file *os.File, scope checkScope) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	err = checkPages(file, info.Size(), int64(tx.DB().Info().PageSize), scope)
	if errors.Is(err, database.ErrDamaged) {
		return err
	}
	if first, _ := tx.Cursor().First(); first != nil && tx.Bucket(entriesBucket) == nil {
		return fmt.Errorf("%w, or is of a later release of Sentinel", database.ErrDamaged)
	}
	return err
}

// CheckEnd checks the pages that an append would touch. It opens the database read-only, because bbolt trusts the
// list of free pages as soon as it opens a file for writing.
func (st *Store) CheckEnd(ctx context.Context) error {
	if st.database().IsEmpty() {
		return nil
	}
	return st.database().Inspect(ctx, false, func(tx *bbolt.Tx, file *os.File) error {
		return checkDatabase(tx, file, checkEnd)
	})
}

// Append adds an entry for each payload, all or none. It skips a [Surface] that the ledger already has.
func (st *Store) Append(ctx context.Context, payloads ...Payload) error {
	if len(payloads) == 0 {
		return nil
	}
	if err := st.database().Create(); err != nil {
		return err
	}
	// A power cut can damage one of the two headers, and the next commit repairs that.
	if err := st.CheckEnd(ctx); err != nil && !errors.Is(err, errCommitLost) {
		return err
	}
	return st.database().Transact(ctx, true, func(tx *bbolt.Tx) error { return appendEntries(tx, payloads) })
}

func appendEntries(tx *bbolt.Tx, payloads []Payload) error {
	entries, err := tx.CreateBucketIfNotExists(entriesBucket)
	if err != nil {
		return err
	}
	entries.FillPercent = 1 // the bucket grows only at its end
	surfaces, err := tx.CreateBucketIfNotExists(surfacesBucket)
	if err != nil {
		return err
	}
	head := headOf(entries)
	for _, payload := range payloads {
		if s, ok := payload.(Surface); ok {
			if surfaces.Get(s.Root[:]) != nil {
				continue
			}
			if err := surfaces.Put(s.Root[:], entryKey(head.Seq+1)); err != nil {
				return err
			}
		}
		text, err := chain.Encode(payload)
		if err != nil {
			return err
		}
		entry := head.Next(payload.kind(), text)
		if err := entries.Put(entryKey(entry.Seq), entry.Append(nil)); err != nil {
			return err
		}
		head = entry.End()
	}
	return entries.SetSequence(head.Seq)
}

// headOf returns the head after which the next entry goes. If the ledger was cut or changed, no number is used
// again: the chain goes on, and stays broken at that place.
func headOf(entries *bbolt.Bucket) chain.Head {
	key, line := entries.Cursor().Last()
	last, _ := chain.Parse(line)
	return chain.Head{Seq: max(entries.Sequence(), entrySeq(key)), Hash: last.Hash}
}
