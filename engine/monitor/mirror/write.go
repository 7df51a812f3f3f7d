package mirror

import (
	"bytes"
	"cmp"
	"context"

	"go.etcd.io/bbolt"

	"github.com/sentinel/sentinel/engine/state"
)

// TryLock returns state.ErrLocked while another process is syncing.
func (c *Mirror) TryLock() (end func(), _ error) { return state.TryLock(c.file.Path) }

// Put writes records to the mirror of a source, in one transaction. Before it commits, after which
// they are gone, witness is shown the records that they replace: a zero one for each that is new.
func (c *Mirror) Put(ctx context.Context, source string, records []Record, witness func(old []Record) error) error {
	return c.update(ctx, source, func(_ *bbolt.Bucket, m tables) (err error) {
		old := make([]Record, len(records))
		for i, r := range records {
			if old[i], err = m.replace(r); err != nil {
				return err
			}
		}
		for name, version := range flags(records) {
			if err := m.elect(name, version); err != nil {
				return err
			}
		}
		return witness(old)
	})
}

// flags maps the name of each record to the version that has the latest flag, or to "".
func flags(records []Record) map[string]string {
	flagged := map[string]string{}
	for _, r := range records {
		if _, known := flagged[r.Server.Name]; r.Latest {
			flagged[r.Server.Name] = r.Server.Version
		} else if !known {
			flagged[r.Server.Name] = ""
		}
	}
	return flagged
}

// RecordsExcept returns the records in the mirror of a source whose keys are not among some.
func (c *Mirror) RecordsExcept(ctx context.Context, source string, keys map[string]bool) (others []Record, _ error) {
	err := c.update(ctx, source, func(_ *bbolt.Bucket, m tables) error {
		return m.versions.ForEach(func(k, text []byte) error {
			if keys[string(k)] {
				return nil
			}
			r, err := decode[Record](text)
			others = append(others, r)
			return err
		})
	})
	return others, err
}

// Finish moves the checkpoint, drops the mirrors of other registries, and counts the names that are left.
func (c *Mirror) Finish(ctx context.Context, next Checkpoint) (names int, _ error) {
	err := c.update(ctx, next.Source, func(root *bbolt.Bucket, m tables) error {
		var others [][]byte
		err := root.ForEachBucket(func(name []byte) error {
			if !bytes.Equal(name, mirrorKey(next.Source)) {
				others = append(others, bytes.Clone(name))
			}
			return nil
		})
		for _, name := range others {
			err = cmp.Or(err, root.DeleteBucket(name))
		}
		names = m.latest.Stats().KeyN
		return cmp.Or(err, put(root, checkpointKey, next))
	})
	return names, err
}
