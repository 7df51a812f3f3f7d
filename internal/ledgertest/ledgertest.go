// Package ledgertest writes a ledger from what docs/ledger.md says of its format.
package ledgertest

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"go.etcd.io/bbolt"
)

// Append adds entries of one kind to the ledger in a state directory.
func Append[P any](stateDir, kind string, payloads ...P) error {
	db, err := bbolt.Open(filepath.Join(stateDir, "ledger.db"), 0o600, nil)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		entries, errEntries := tx.CreateBucketIfNotExists([]byte("entries/1"))
		if _, err := tx.CreateBucketIfNotExists([]byte("once/1")); err != nil || errEntries != nil {
			return errors.Join(errEntries, err)
		}
		entries.FillPercent = 1
		last := struct{ Hash string }{fmt.Sprintf("%064x", 0)}
		if _, line := entries.Cursor().Last(); line != nil {
			err = json.Unmarshal(line, &last)
		}
		for _, p := range payloads {
			payload, errPayload := json.Marshal(p)
			seq, errSeq := entries.NextSequence()
			now, payloadHash := time.Now().UTC().Format(time.RFC3339), sha256.Sum256(payload)
			hash := sha256.Sum256(fmt.Appendf(nil, "sentinel-ledger/1\n%d\n%s\n%s\n%s\n%x\n", seq, now, kind, last.Hash, payloadHash))
			line := fmt.Appendf(nil, `{"seq":%d,"time":%q,"kind":%q,"prev":%q,"payloadHash":"%x","hash":"%x","payload":%s}`, seq, now, kind, last.Hash, payloadHash, hash, payload)
			last.Hash, err = fmt.Sprintf("%x", hash), errors.Join(err, errPayload, errSeq, entries.Put(binary.BigEndian.AppendUint64(nil, seq), line))
		}
		return err
	})
	return errors.Join(err, db.Close())
}
