package evidence

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.etcd.io/bbolt"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// LinesAfter yields the entries after number seq as they are stored, without checking their hashes. It reads in
// batches, and lets writers in between them. Where entries are missing it yields a [*chain.Broken], and goes on if
// the caller does.
func (st *Store) LinesAfter(ctx context.Context, seq uint64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		if st.database().IsEmpty() {
			return
		}
		for {
			b, err := st.readBatch(ctx, seq)
			for _, line := range b.lines {
				if !yield(line, nil) {
					return
				}
			}
			if b.broken != nil {
				err = b.broken
			}
			if err != nil && !yield(nil, err) {
				return
			}
			if b.resumeAfter <= seq {
				return
			}
			seq = b.resumeAfter
		}
	}
}

// batch is the entries that one transaction has read.
type batch struct {
	lines       [][]byte
	broken      *chain.Broken // set if entries are missing after lines
	resumeAfter uint64        // the number after which the next batch starts, or zero if this one is the last
}

func (st *Store) readBatch(ctx context.Context, after uint64) (batch, error) {
	scope := checkEnd
	if after == 0 {
		scope = checkAll
	}
	var b batch
	err := st.database().Inspect(ctx, false, func(tx *bbolt.Tx, file *os.File) error {
		if err := checkDatabase(tx, file, scope); err != nil && !errors.Is(err, errCommitLost) {
			return err
		}
		if entries := tx.Bucket(entriesBucket); entries != nil {
			b.fill(entries, after)
		}
		return nil
	})
	return b, err
}

// fill reads the entries after number seq, until the batch is full or an entry is missing.
func (b *batch) fill(entries *bbolt.Bucket, seq uint64) {
	const maxBytes = 8 << 20
	size := 0
	counted := entries.Sequence()
	cursor := entries.Cursor()
	for key, line := cursor.Seek(entryKey(seq + 1)); key != nil; key, line = cursor.Next() {
		if size >= maxBytes {
			b.resumeAfter = seq
			return
		}
		seq++
		if found := entrySeq(key); found != seq {
			b.broken = &chain.Broken{Seq: seq, Cause: "the entry is missing"}
			if found > seq && found <= counted {
				b.resumeAfter = found - 1
			}
			return
		}
		b.lines = append(b.lines, bytes.Clone(line))
		size += len(line)
	}
	if seq != counted {
		b.broken = &chain.Broken{
			Seq:   min(seq, counted) + 1,
			Cause: fmt.Sprintf("the ledger has %d entries, and has counted %d", seq, counted),
		}
	}
}

// ErrOtherChain is the error of [Store.Follow] for a head that is not in the ledger.
var ErrOtherChain = errors.New("the ledger has been replaced")

// Follow verifies the entries after head, and passes them to each. It returns the head of the last entry that each
// accepted, from which a later call can go on.
func (st *Store) Follow(ctx context.Context, head chain.Head, each func(chain.Entry) error) (chain.Head, error) {
	// The head's own entry is read again, to tell whether this is still the same chain.
	confirmed := head.Seq == 0
	for line, err := range st.LinesAfter(ctx, max(1, head.Seq)-1) {
		if !confirmed {
			if err != nil && !errors.As(err, new(*chain.Broken)) {
				return head, err
			}
			if !bytes.Contains(line, []byte(`"hash":"`+head.Hash.String())) {
				return head, ErrOtherChain
			}
			confirmed = true
			continue
		}
		if err != nil {
			return head, err
		}
		next := head
		entry, err := next.Follow(line)
		if err != nil {
			return head, err
		}
		if err := each(entry); err != nil {
			return head, err
		}
		head = next
	}
	if !confirmed {
		return head, ErrOtherChain
	}
	return head, nil
}

// Entries returns the entries with these numbers. Each is checked against its own hashes, but not against the chain.
func (st *Store) Entries(ctx context.Context, seqs ...uint64) ([]chain.Entry, error) {
	var entries []chain.Entry
	err := st.database().Transact(ctx, false, func(tx *bbolt.Tx) error {
		for _, seq := range seqs {
			entry, err := entryAt(tx, entryKey(seq))
			if err != nil {
				return err
			}
			entries = append(entries, entry)
		}
		return nil
	})
	return entries, err
}

// entryAt verifies one entry by following it from the head that the entry itself names as its predecessor.
func entryAt(tx *bbolt.Tx, key []byte) (chain.Entry, error) {
	line := bytes.Clone(tx.Bucket(entriesBucket).Get(key))
	entry, _ := chain.Parse(line) // Follow reports a malformed line
	previous := chain.Head{Seq: max(1, entry.Seq) - 1, Hash: entry.Prev}
	return previous.Follow(line)
}

// Surface returns the recorded surface that has this root.
func (st *Store) Surface(ctx context.Context, root surface.Hash) (surface.Surface, error) {
	var entry chain.Entry
	err := st.database().Transact(ctx, false, func(tx *bbolt.Tx) (err error) {
		entry, err = entryAt(tx, tx.Bucket(surfacesBucket).Get(root[:]))
		return err
	})
	if err != nil {
		return surface.Surface{}, err
	}
	var payload struct {
		Surface jsontext.Value `json:"surface"`
	}
	if err := json.Unmarshal(entry.Payload, &payload); err != nil {
		return surface.Surface{}, err
	}
	s, err := surface.ParseUnbounded(payload.Surface)
	if err != nil {
		return surface.Surface{}, err
	}
	if s.Root() != root {
		return surface.Surface{}, &chain.Broken{Seq: entry.Seq, Cause: "the surface does not have its recorded root"}
	}
	return s.Bounded(), nil
}
