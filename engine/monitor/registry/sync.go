// Package registry syncs the local mirror (see package mirror) with an MCP registry. Start at [Sync].
//
// A sync is either a full crawl, or an increment that asks only for what was updated since the last sync began. Only a
// full crawl shows that a version has been erased, so one is made at least once a week.
//
// A published version should never change. When one does, the sync reports that, and records it in the ledger.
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
	// overlap covers a write that the registry dated before a sync began, and committed after.
	overlap = 5 * time.Minute
	// fullCrawlInterval bounds how long an erasure, which no increment shows, goes unnoticed.
	fullCrawlInterval = 7 * 24 * time.Hour
	// A list that goes on beyond these is taken to have no end.
	maxPages, maxRecords = 50_000, 1_000_000
	// batchSize is the number of records in one transaction.
	batchSize = 100
)

// Sync brings the mirror up to date with the registry at a URL, or with a recording of one in a file.
//
// It returns an error if it could not begin, or could not use the mirror. Otherwise the result says how far it got.
// It may be interrupted at any point, since it moves the mirror's checkpoint last.
func Sync(ctx context.Context, location string, opts Options) (*Result, error) {
	m, err := mirror.Open(opts.State)
	if err != nil {
		return nil, err
	}
	from, err := openSource(location, opts)
	if err != nil {
		return nil, err
	}
	ledger, err := evidence.Open(opts.State)
	if err != nil {
		return nil, err
	}
	result := &Result{Registry: from.String()}
	unlock, err := m.TryLock()
	if errors.Is(err, state.ErrLocked) {
		result.Stopped = "another sync is running"
		return result, nil
	}
	if err != nil {
		return nil, err
	}
	defer unlock()
	s := syncer{
		mirror:    m,
		source:    from,
		ledger:    ledger,
		opts:      opts,
		result:    result,
		seen:      map[string]bool{},
		hasLatest: map[string]bool{},
	}
	err = s.run(ctx)
	switch {
	case errors.Is(err, database.ErrDamaged), errors.Is(err, mirror.ErrFormat):
		return nil, err
	case err != nil && ctx.Err() != nil:
		result.Stopped = "interrupted"
	case err != nil:
		result.Stopped = err.Error()
	}
	return result, nil
}

// syncer is one call of Sync.
type syncer struct {
	mirror *mirror.Mirror
	source source
	ledger *evidence.Store
	opts   Options
	result *Result

	seen map[string]bool // the keys of the versions that the source has listed
	// hasLatest has each name that the source has listed, and says whether one of its versions had the latest flag.
	hasLatest map[string]bool
}

func (s *syncer) run(ctx context.Context) error {
	last, err := s.mirror.Checkpoint(ctx)
	if err != nil {
		return err
	}
	canIncrement := last.Source == s.source.String() && !last.Began.IsZero()
	s.result.Full = s.opts.Full || !canIncrement || time.Since(last.Crawled).Abs() > fullCrawlInterval
	var since time.Time
	if !s.result.Full {
		// Not the latest updatedAt seen: pages are in order of name, so a record can change behind the cursor.
		since = last.Began.Add(-overlap)
	}
	began, err := s.crawl(ctx, since)
	if err != nil {
		return err
	}
	if s.result.Full {
		err = s.markErased(ctx)
	} else {
		err = s.fetchMissingLatest(ctx)
	}
	if err != nil {
		return err
	}
	return s.finish(ctx, last, began)
}

// crawl stores every page of the records that were updated after since.
// It returns when the first page was served, by the source's clock.
func (s *syncer) crawl(ctx context.Context, since time.Time) (began time.Time, _ error) {
	followed := map[[sha256.Size]byte]bool{} // by hash, since a cursor may be as long as a page
	cursor := ""
	for {
		p, err := s.source.list(ctx, since, cursor)
		if err != nil {
			return began, err
		}
		if cursor == "" {
			began = p.date
		}
		if err := s.storePage(ctx, p); err != nil {
			return began, err
		}
		cursor = p.Metadata.Next
		sum := sha256.Sum256([]byte(cursor))
		switch {
		case cursor == "":
			return began, nil
		case followed[sum]:
			return began, errors.New("the registry repeats a cursor, so its list would never end")
		case len(followed) >= maxPages || s.result.Read >= maxRecords:
			return began, fmt.Errorf("the registry's list has not ended after %d pages", len(followed))
		}
		followed[sum] = true
	}
}

// fetchMissingLatest fetches all versions of each name that an increment has listed without its latest version.
// The latest flag may have moved to an older version, which the registry does not count as updated.
func (s *syncer) fetchMissingLatest(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(s.hasLatest)) {
		if s.hasLatest[name] {
			continue
		}
		p, err := s.source.versions(ctx, name)
		if err != nil {
			return err
		}
		if err := s.storePage(ctx, p); err != nil {
			return err
		}
	}
	return nil
}
