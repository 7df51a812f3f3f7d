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

// apply goes behind the ledger's back, as an attacker would: it knows only what docs/ledger.md says of the database.
func (f *forgery) apply(dir state.Dir) (forged []Tampered, _ error) {
	l, err := evidence.Open(dir)
	if err != nil {
		return nil, err
	}
	db, err := bbolt.Open(l.Path(), 0o600, &bbolt.Options{Timeout: time.Second})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	err = db.Update(func(tx *bbolt.Tx) error {
		entries, err := tx.CreateBucketIfNotExists([]byte("entries/1"))
		for seq := uint64(1); err == nil && seq <= entries.Sequence(); seq++ {
			key := binary.BigEndian.AppendUint64(nil, seq)
			if line, ok := f.rewrite(entries.Get(key)); ok {
				forged, err = append(forged, Tampered{seq, f.kind, f.old, f.new}), entries.Put(key, line)
			}
		}
		return err
	})
	if err == nil && forged == nil {
		err = fmt.Errorf("no %q entry of the ledger holds %q", f.kind, f.old)
	}
	return forged, err
}

// rewrite changes the first occurrence in the payload, and leaves the hashes.
func (f *forgery) rewrite(line []byte) (_ []byte, changed bool) {
	var e chain.Entry
	if json.Unmarshal(line, &e) != nil || e.Kind != f.kind || !bytes.Contains(e.Payload, []byte(f.old)) {
		return nil, false
	}
	return bytes.Replace(line, e.Payload, bytes.Replace(e.Payload, []byte(f.old), []byte(f.new), 1), 1), true
}
