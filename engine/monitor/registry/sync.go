// Package registry mirrors an MCP registry into a catalogue in the state directory.
package registry

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/internal/database"
	"github.com/sentinel/sentinel/engine/monitor/mirror"
	"github.com/sentinel/sentinel/engine/state"
)

// Options adjust a sync.
type Options struct {
	State   state.Dir // holds the mirror and the ledger
	Full    bool      // crawl everything, even if an increment would do
	Version string    // Sentinel's, for the User-Agent
	// Transport, if set, carries the requests.
	Transport http.RoundTripper
	// Progress, if set, is told how many records have been read.
	Progress func(read int)
	// Waiting, if set, is told before a request is tried again.
	Waiting func(wait time.Duration, cause error)
}

const (
	// overlap covers a write that was stamped before a crawl began, and committed after.
	overlap = 5 * time.Minute
	// recrawl bounds how long an erasure, which no increment shows, goes unnoticed.
	recrawl = 7 * 24 * time.Hour
	// A list that goes on beyond these is taken to have no end.
	mostPages, mostRecords = 50_000, 1_000_000
	batchSize              = 100
)

// Sync brings the catalogue up to date with the registry at a URL, or with a
// recorded file. It returns an error if it could not begin or could not use the
// catalogue, and otherwise says in the result how far it got. It may be
// interrupted at any point, since the checkpoint moves last.
func Sync(ctx context.Context, location string, opts Options) (*Result, error) {
	c, err := mirror.Open(opts.State)
	if err != nil {
		return nil, err
	}
	from, err := openSource(location, opts)
	if err != nil {
		return nil, err
	}
	store, err := evidence.Open(opts.State)
	if err != nil {
		return nil, err
	}
	result := &Result{Registry: from.String()}
	end, err := c.TryLock()
	if errors.Is(err, state.ErrLocked) {
		result.Stopped = "another sync is running"
		return result, nil
	} else if err != nil {
		return nil, err
	}
	defer end()
	s := syncer{catalogue: c, source: from, ledger: store, opts: opts, result: result, seen: map[string]bool{}, settled: map[string]bool{}}
	switch err := s.run(ctx); {
	case errors.Is(err, database.ErrDamaged), errors.Is(err, mirror.ErrFormat):
		return nil, err
	case ctx.Err() != nil && err != nil:
		result.Stopped = "interrupted"
	case err != nil:
		result.Stopped = err.Error()
	}
	return result, nil
}

// syncer is one run of Sync.
type syncer struct {
	catalogue *mirror.Mirror
	source    source
	ledger    *evidence.Store
	opts      Options
	result    *Result

	seen map[string]bool // by key
	// settled holds each name that has come up, and whether one of its records had the latest flag.
	settled map[string]bool
}

func (s *syncer) run(ctx context.Context) error {
	last, err := s.catalogue.Checkpoint(ctx)
	if err != nil {
		return err
	}
	var since time.Time
	s.result.Full = s.opts.Full || last.Source != s.source.String() || last.Began.IsZero() || time.Since(last.Crawled).Abs() > recrawl
	if !s.result.Full {
		// Not the latest updatedAt seen: pages are in order of name, so a record can change behind the cursor.
		since = last.Began.Add(-overlap)
	}
	began, err := s.crawl(ctx, since)
	switch {
	case err != nil:
	case s.result.Full:
		err = s.sweep(ctx)
	default:
		err = s.settle(ctx)
	}
	if err != nil {
		return err
	}
	return s.finish(ctx, last, began)
}

func (s *syncer) crawl(ctx context.Context, since time.Time) (began time.Time, _ error) {
	followed := map[[sha256.Size]byte]bool{} // a cursor may be as long as a page
	for cursor := ""; ; {
		p, err := s.source.list(ctx, since, cursor)
		if err != nil {
			return began, err
		}
		if cursor == "" {
			began = p.date
		}
		if err := s.absorb(ctx, p); err != nil {
			return began, err
		}
		cursor = p.Metadata.Next
		switch sum := sha256.Sum256([]byte(cursor)); {
		case cursor == "":
			return began, nil
		case followed[sum]:
			return began, errors.New("the registry repeats a cursor, so its list would never end")
		case len(followed) >= mostPages || s.result.Read >= mostRecords:
			return began, fmt.Errorf("the registry's list has not ended after %d pages", len(followed))
		default:
			followed[sum] = true
		}
	}
}

// settle asks about each name whose latest flag may have moved to a version that the increment leaves out.
func (s *syncer) settle(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(s.settled)) {
		if s.settled[name] {
			continue
		}
		p, err := s.source.versions(ctx, name)
		if err == nil {
			err = s.absorb(ctx, p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *syncer) absorb(ctx context.Context, p page) error {
	for batch := range slices.Chunk(p.Records, batchSize) {
		records, unreadable := parseAll(batch)
		for _, r := range records {
			s.seen[string(mirror.Key(r.Server.Name, r.Server.Version))] = true
			s.settled[r.Server.Name] = s.settled[r.Server.Name] || r.Latest
		}
		for _, u := range unreadable {
			s.seen[string(mirror.Key(u.Server, u.Version))] = true // or it would pass for erased
		}
		s.result.Unreadable = append(s.result.Unreadable, unreadable...)
		if err := s.store(ctx, records); err != nil {
			return err
		}
		if s.result.Read += len(batch); s.opts.Progress != nil {
			s.opts.Progress(s.result.Read)
		}
	}
	return nil
}
