package demo

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"go.etcd.io/bbolt"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/state"
)

// apply edits the ledger's database directly, as an attacker would. It knows only what docs/ledger.md says of it.
func (t *tampering) apply(dir state.Dir) ([]Tampered, error) {
	store, err := evidence.Open(dir)
	if err != nil {
		return nil, err
	}
	db, err := bbolt.Open(store.Path(), 0o600, &bbolt.Options{Timeout: time.Second})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	var edits []Tampered
	err = db.Update(func(tx *bbolt.Tx) error {
		entries, err := tx.CreateBucketIfNotExists([]byte("entries/1"))
		if err != nil {
			return err
		}
		for seq := uint64(1); seq <= entries.Sequence(); seq++ {
			key := binary.BigEndian.AppendUint64(nil, seq)
			line, changed := t.rewrite(entries.Get(key))
			if !changed {
				continue
			}
			if err := entries.Put(key, line); err != nil {
				return err
			}
			edits = append(edits, Tampered{Seq: seq, Kind: t.kind, Old: t.old, New: t.new})
		}
		return nil
	})
	if err == nil && edits == nil {
		return nil, fmt.Errorf("no %q entry of the ledger holds %q", t.kind, t.old)
	}
	return edits, err
}

// rewrite changes the first occurrence in the payload, and leaves the hashes.
func (t *tampering) rewrite(line []byte) (edited []byte, changed bool) {
	var e chain.Entry
	err := json.Unmarshal(line, &e)
	if err != nil || e.Kind != t.kind || !bytes.Contains(e.Payload, []byte(t.old)) {
		return nil, false
	}
	return bytes.Replace(line, e.Payload, bytes.Replace(e.Payload, []byte(t.old), []byte(t.new), 1), 1), true
}
