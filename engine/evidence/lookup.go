package evidence

import (
	"bytes"
	"context"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.etcd.io/bbolt"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// Entries returns some entries by their numbers, each checked against its own hashes.
func (st *Store) Entries(ctx context.Context, seqs ...uint64) (entries []chain.Entry, _ error) {
	err := st.transact(ctx, false, func(tx *bbolt.Tx, _ *os.File) error {
		for _, seq := range seqs {
			e, err := entryAt(tx, keyOf(seq))
			if err != nil {
				return err
			}
			entries = append(entries, e)
		}
		return nil
	})
	return entries, err
}

func entryAt(tx *bbolt.Tx, key []byte) (chain.Entry, error) {
	line := bytes.Clone(tx.Bucket(entriesBucket).Get(key))
	e, _ := chain.Parse(line) // follow says what is wrong with it
	return (&chain.Head{Seq: max(1, e.Seq) - 1, Hash: e.Prev}).Follow(line)
}

// Surface returns the one that has this root.
func (st *Store) Surface(ctx context.Context, root surface.Hash) (surface.Surface, error) {
	var e chain.Entry
	err := st.transact(ctx, false, func(tx *bbolt.Tx, _ *os.File) (err error) {
		e, err = entryAt(tx, tx.Bucket(onceBucket).Get(root[:]))
		return err
	})
	var stored struct {
		Surface jsontext.Value `json:"surface"`
	}
	if err == nil {
		err = json.Unmarshal(e.Payload, &stored)
	}
	if err != nil {
		return surface.Surface{}, err
	}
	s, err := surface.ParseUnbounded(stored.Surface)
	if err == nil && s.Root() != root {
		err = &chain.Broken{Seq: e.Seq, Cause: "the surface does not have its recorded root"}
	}
	return s.Bounded(), err
}
