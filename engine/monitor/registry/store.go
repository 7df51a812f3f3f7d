package registry

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/monitor/mirror"
)

// sweep marks what a full crawl did not meet. It is kept, so that other content cannot come back under its version unnoticed.
func (s *syncer) sweep(ctx context.Context) error {
	unmet, err := s.catalogue.RecordsExcept(ctx, s.source.String(), s.seen)
	var erased []mirror.Record
	for _, r := range unmet {
		if !r.Server.Erased {
			r.Latest, r.Server.Erased, r.Server.Status, r.Server.StatusMessage = false, true, mirror.Deleted, ""
			erased = append(erased, r)
		}
	}
	for batch := range slices.Chunk(erased, batchSize) {
		if err == nil {
			err = s.store(ctx, batch)
		}
	}
	return err
}

// store writes records in one transaction. A crash may record a change twice in the ledger, but cannot lose it.
func (s *syncer) store(ctx context.Context, records []mirror.Record) error {
	if ctx.Err() != nil || len(records) == 0 {
		return ctx.Err()
	}
	var (
		added     int
		changed   []Change
		errLedger error
	)
	err := s.catalogue.Put(ctx, s.source.String(), records, func(replaced []mirror.Record) error {
		var rewritten []evidence.Payload
		for i, r := range records {
			old := replaced[i]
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
		errLedger = s.ledger.Append(ctx, rewritten...)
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

func (s *syncer) finish(ctx context.Context, last mirror.Checkpoint, began time.Time) (err error) {
	next := mirror.Checkpoint{Source: s.source.String(), Synced: time.Now().UTC(), Crawled: last.Crawled, Began: began}
	if s.result.Full {
		next.Crawled = next.Synced
	}
	if last.Source != next.Source {
		s.result.Replaced = last.Source
	}
	s.result.Servers, err = s.catalogue.Finish(ctx, next)
	return err
}
