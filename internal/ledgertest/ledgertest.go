// Package ledgertest writes ledgers for tests. It follows docs/ledger.md and shares no code with the ledger,
// so it also checks that the documented format is the real one.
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
		if _, err := tx.CreateBucketIfNotExists([]byte("once/1")); err != nil {
			return err
		}
		entries, err := tx.CreateBucketIfNotExists([]byte("entries/1"))
		if err != nil {
			return err
		}
		entries.FillPercent = 1
		last := struct{ Hash string }{fmt.Sprintf("%064x", 0)}
		if _, line := entries.Cursor().Last(); line != nil {
			if err := json.Unmarshal(line, &last); err != nil {
				return err
			}
		}
		for _, payload := range payloads {
			last.Hash, err = put(entries, last.Hash, kind, payload)
			if err != nil {
				return err
			}
		}
		return nil
	})
	return errors.Join(err, db.Close())
}

// put adds an entry after the one whose hash is prev, and returns the new entry's hash.
func put(entries *bbolt.Bucket, prev, kind string, value any) (string, error) {
	payload, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	seq, err := entries.NextSequence()
	if err != nil {
		return "", err
	}
	now := time.Now().UTC().Format(time.RFC3339)
	payloadHash := sha256.Sum256(payload)
	hash := sha256.Sum256(fmt.Appendf(nil, "sentinel-ledger/1\n%d\n%s\n%s\n%s\n%x\n", seq, now, kind, prev, payloadHash))
	line := fmt.Appendf(nil, `{"seq":%d,"time":%q,"kind":%q,"prev":%q,"payloadHash":"%x","hash":"%x","payload":%s}`,
		seq, now, kind, prev, payloadHash, hash, payload)
	return fmt.Sprintf("%x", hash), entries.Put(binary.BigEndian.AppendUint64(nil, seq), line)
}
