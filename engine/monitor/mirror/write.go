package mirror

import (
	"bytes"
	"context"

	"go.etcd.io/bbolt"

	"github.com/sentinel/sentinel/engine/state"
)

// TryLock keeps out every other sync until unlock is called. It returns [state.ErrLocked] if one is running.
func (m *Mirror) TryLock() (unlock func(), _ error) { return state.TryLock(m.file.Path) }

// update calls write with the tables of a source, in one transaction. It creates whatever is missing.
func (m *Mirror) update(ctx context.Context, source string, write func(root *bbolt.Bucket, t tables) error) error {
	if err := m.file.Create(); err != nil {
		return err
	}
	return m.file.Transact(ctx, true, func(tx *bbolt.Tx) error {
		root, err := tx.CreateBucketIfNotExists(rootBucket)
		if err != nil {
			return err
		}
		bucket, err := root.CreateBucketIfNotExists(sourceBucket(source))
		if err != nil {
			return err
		}
		t, err := createTables(bucket)
		if err != nil {
			return err
		}
		return write(root, t)
	})
}

// Put stores records from a source, all or none. It passes the records that they replace to beforeCommit, in the same
// order, with a zero Record for each that is new. If beforeCommit fails, nothing is stored.
func (m *Mirror) Put(ctx context.Context, source string, records []Record, beforeCommit func([]Record) error) error {
	return m.update(ctx, source, func(_ *bbolt.Bucket, t tables) error {
		var replaced []Record
		flagged := map[string]string{} // by name, the version that has the registry's latest flag, or ""
		for _, r := range records {
			old, err := t.replace(r)
			if err != nil {
				return err
			}
			replaced = append(replaced, old)
			if r.Latest {
				flagged[r.Server.Name] = r.Server.Version
			} else if _, seen := flagged[r.Server.Name]; !seen {
				flagged[r.Server.Name] = ""
			}
		}
		for name, version := range flagged {
			if err := t.updateLatest(name, version); err != nil {
				return err
			}
		}
		return beforeCommit(replaced)
	})
}

// RecordsExcept returns the records from a source whose [Key] is not among keys.
func (m *Mirror) RecordsExcept(ctx context.Context, source string, keys map[string]bool) ([]Record, error) {
	var others []Record
	// The source may not be the checkpoint's yet, so view would not find its tables.
	err := m.update(ctx, source, func(_ *bbolt.Bucket, t tables) error {
		return t.versions.ForEach(func(key, text []byte) error {
			if keys[string(key)] {
				return nil
			}
			r, err := decode[Record](text)
			others = append(others, r)
			return err
		})
	})
	return others, err
}

// Finish ends a sync: it stores the checkpoint, and drops the records from every other source.
// It returns the number of names that are left.
func (m *Mirror) Finish(ctx context.Context, next Checkpoint) (names int, _ error) {
	err := m.update(ctx, next.Source, func(root *bbolt.Bucket, t tables) error {
		var others [][]byte
		err := root.ForEachBucket(func(name []byte) error {
			if !bytes.Equal(name, sourceBucket(next.Source)) {
				others = append(others, bytes.Clone(name))
			}
			return nil
		})
		if err != nil {
			return err
		}
		for _, name := range others {
			if err := root.DeleteBucket(name); err != nil {
				return err
			}
		}
		names = t.latest.Stats().KeyN
		return put(root, checkpointKey, next)
	})
	return names, err
}
