package registry

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/monitor/mirror"
)

// storePage parses the records of a page, and stores the readable ones.
func (s *syncer) storePage(ctx context.Context, p page) error {
	for batch := range slices.Chunk(p.Records, batchSize) {
		records, unreadable := parseAll(batch)
		for _, r := range records {
			s.seen[string(mirror.Key(r.Server.Name, r.Server.Version))] = true
			s.hasLatest[r.Server.Name] = s.hasLatest[r.Server.Name] || r.Latest
		}
		for _, u := range unreadable {
			s.seen[string(mirror.Key(u.Server, u.Version))] = true // or it would pass for erased
		}
		s.result.Unreadable = append(s.result.Unreadable, unreadable...)
		if err := s.store(ctx, records); err != nil {
			return err
		}
		s.result.Read += len(batch)
		if s.opts.Progress != nil {
			s.opts.Progress(s.result.Read)
		}
	}
	return nil
}

// markErased marks the versions that a full crawl has not listed. Their records
// stay, so that other content cannot come back under the same version unnoticed.
func (s *syncer) markErased(ctx context.Context) error {
	unlisted, err := s.mirror.RecordsExcept(ctx, s.source.String(), s.seen)
	if err != nil {
		return err
	}
	var erased []mirror.Record
	for _, r := range unlisted {
		if r.Server.Erased {
			continue
		}
		r.Latest = false
		r.Server.Erased = true
		r.Server.Status = mirror.Deleted
		r.Server.StatusMessage = ""
		erased = append(erased, r)
	}
	for batch := range slices.Chunk(erased, batchSize) {
		if err := s.store(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// store writes records in one transaction. A version whose content has changed is recorded in the ledger before
// that transaction commits, so a crash may record the change twice, but cannot lose it.
func (s *syncer) store(ctx context.Context, records []mirror.Record) error {
	if ctx.Err() != nil || len(records) == 0 {
		return ctx.Err()
	}
	var replaced []mirror.Record
	var ledgerErr error
	err := s.mirror.Put(ctx, s.source.String(), records, func(old []mirror.Record) error {
		replaced = old
		ledgerErr = s.ledger.Append(ctx, s.rewrites(old, records)...)
		return ledgerErr
	})
	if ledgerErr != nil {
		//nolint:errorlint // not wrapped, or a damaged ledger would be taken for a damaged mirror
		return fmt.Errorf("a change cannot be recorded in the ledger: %v", ledgerErr)
	}
	if err != nil {
		return err
	}
	for i, old := range replaced {
		if old.Content == "" {
			s.result.Added++
		} else {
			s.result.Changes = append(s.result.Changes, changes(old, records[i])...)
		}
	}
	return nil
}

// rewrites returns an entry of the ledger for each record whose content differs from the one that it replaces.
func (s *syncer) rewrites(replaced, records []mirror.Record) []evidence.Payload {
	var entries []evidence.Payload
	for i, old := range replaced {
		r := records[i]
		if old.Content == "" || old.Content == r.Content {
			continue
		}
		entries = append(entries, evidence.Listing{
			Registry: s.source.String(),
			Server:   r.Server.Name,
			Version:  r.Server.Version,
			Old:      old.Content,
			New:      r.Content,
			Launch:   old.Launch != r.Launch,
		})
	}
	return entries
}

// finish replaces the checkpoint last with one for this sync.
func (s *syncer) finish(ctx context.Context, last mirror.Checkpoint, began time.Time) error {
	next := mirror.Checkpoint{Source: s.source.String(), Synced: time.Now().UTC(), Crawled: last.Crawled, Began: began}
	if s.result.Full {
		next.Crawled = next.Synced
	}
	if last.Source != next.Source {
		s.result.Replaced = last.Source
	}
	var err error
	s.result.Servers, err = s.mirror.Finish(ctx, next)
	return err
}
