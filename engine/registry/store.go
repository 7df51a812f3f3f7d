package registry

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"github.com/sentinel/sentinel/engine/internal/evidence"
)

// sweep marks what a full crawl did not meet. It is kept, so that other content cannot come back under its version unnoticed.
func (s *syncer) sweep(ctx context.Context) error {
	var erased []record
	err := s.catalogue.update(s.source.String(), func(_ *bbolt.Bucket, m mirror) error {
		return m.versions.ForEach(func(k, text []byte) error {
			if s.seen[string(k)] {
				return nil
			}
			r, err := decode[record](text)
			if !r.Server.Erased {
				r.Latest, r.Server.Erased, r.Server.Status, r.Server.StatusMessage = false, true, Deleted, ""
				erased = append(erased, r)
			}
			return err
		})
	})
	for batch := range slices.Chunk(erased, batchSize) {
		if err == nil {
			err = s.store(ctx, batch)
		}
	}
	return err
}

// store writes records in one transaction.
func (s *syncer) store(ctx context.Context, records []record) error {
	if ctx.Err() != nil || len(records) == 0 {
		return ctx.Err()
	}
	var (
		added     int
		changed   []Change
		errLedger error
	)
	err := s.catalogue.update(s.source.String(), func(_ *bbolt.Bucket, m mirror) error {
		var rewritten []evidence.Payload
		for _, r := range records {
			old, err := m.replace(r)
			if err != nil {
				return err
			}
			if old.Content == "" {
				added++
				continue
			}
			if changed = append(changed, changes(old, r)...); old.Content != r.Content {
				rewritten = append(rewritten, evidence.Listing{
					Registry: s.source.String(), Server: r.Server.Name, Version: r.Server.Version,
					Old: old.Content, New: r.Content, Launch: old.Launch != r.Launch,
				})
			}
		}
		for name, version := range flags(records) {
			if err := m.elect(name, version); err != nil {
				return err
			}
		}
		// Before the commit, after which the old content is gone: a crash may record a change twice, but cannot lose it.
		errLedger = s.ledger.Append(rewritten...)
		return errLedger
	})
	if errLedger != nil {
		return fmt.Errorf("a change cannot be recorded in the ledger: %v", errLedger) //nolint:errorlint // its damage is not the catalogue's
	}
	if err == nil {
		s.result.Added, s.result.Changes = s.result.Added+added, append(s.result.Changes, changed...)
	}
	return err
}

// flags maps the name of each record to the version that has the latest flag, or to "".
func flags(records []record) map[string]string {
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

// finish moves the checkpoint, and drops the mirrors of other registries.
func (s *syncer) finish(last checkpoint, began time.Time) error {
	next := checkpoint{Source: s.source.String(), Synced: time.Now().UTC(), Crawled: last.Crawled, Began: began}
	if s.result.Full {
		next.Crawled = next.Synced
	}
	return s.catalogue.update(next.Source, func(root *bbolt.Bucket, m mirror) error {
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
		if s.result.Servers = m.latest.Stats().KeyN; last.Source != next.Source {
			s.result.Replaced = last.Source
		}
		return cmp.Or(err, put(root, checkpointKey, next))
	})
}
