package ledger

import (
	"bytes"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.etcd.io/bbolt"

	"github.com/sentinel/sentinel/engine/surface"
)

// Entries returns some entries by their numbers, each checked against its own hashes.
func (l *Ledger) Entries(seqs ...uint64) (entries []Entry, _ error) {
	err := l.transact(false, func(tx *bbolt.Tx, _ *os.File) error {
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

func entryAt(tx *bbolt.Tx, key []byte) (Entry, error) {
	line := bytes.Clone(tx.Bucket(entriesBucket).Get(key))
	e, _ := parse(line) // follow says what is wrong with it
	return (&Head{max(1, e.Seq) - 1, e.Prev}).follow(line)
}

// Surface returns the one that has this root.
func (l *Ledger) Surface(root surface.Hash) (surface.Surface, error) {
	var e Entry
	err := l.transact(false, func(tx *bbolt.Tx, _ *os.File) (err error) {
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
	s, err := surface.Parse(stored.Surface)
	if err == nil && s.Root() != root {
		err = &Broken{Seq: e.Seq, Cause: "the surface does not have its recorded root"}
	}
	return s, err
}
