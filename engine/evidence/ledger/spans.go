package ledger

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"iter"
	"os"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/chain"
)

// Spans is an open journal that has been verified. It keeps only the place of each span in memory, and reads a span
// again when it is asked for.
type Spans struct {
	// Index lists the sound spans in the order of their ids, which is the order in which their events happened.
	Index []SpanRef
	// NamedAgents is set if any span names its agent.
	NamedAgents bool

	run  string
	file *os.File
}

// SpanRef is the place of a span in its journal.
type SpanRef struct {
	ID     evidence.SpanID
	Denied bool

	length   int32
	offset   int64
	checksum uint64 // of the line as it was verified
}

var checksumSeed = maphash.MakeSeed()

// Open verifies the journal as [Run.Read] does, and indexes its spans. With an error, it still returns the spans before
// the first that is broken. The caller must call [Spans.Release] in either case.
func (r *Run) Open(ctx context.Context) (*Spans, error) {
	spans := &Spans{run: r.ID}
	var err error
	spans.file, err = r.scan(ctx, func(e Event, line chain.Line) error {
		spans.NamedAgents = spans.NamedAgents || e.Agent != ""
		spans.Index = append(spans.Index, SpanRef{
			ID:       e.ID,
			Denied:   e.Outcome == policy.Deny,
			length:   int32(len(line.Text)), //nolint:gosec // a line has at most 512 MiB
			offset:   line.Offset,
			checksum: maphash.Bytes(checksumSeed, line.Text),
		})
		return nil
	})
	slices.SortFunc(spans.Index, func(a, b SpanRef) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.offset, b.offset))
	})
	if err != nil {
		return spans, err
	}
	return spans, r.Unavailable()
}

// Release closes the journal.
func (s *Spans) Release() {
	if s.file != nil {
		s.file.Close()
	}
}

// Load reads one span again, and fails if the line is no longer the one that was verified.
func (s *Spans) Load(ref SpanRef) (Event, error) {
	line := make([]byte, ref.length)
	if _, err := s.file.ReadAt(line, ref.offset); err != nil {
		return Event{}, fmt.Errorf("failed to read span %d of run %s: %w", ref.ID, s.run, err)
	}
	if maphash.Bytes(checksumSeed, line) != ref.checksum {
		return Event{}, fmt.Errorf("the journal of run %s was changed while it was read", s.run)
	}
	return decodeEvent(s.run, chain.ParseVerified(line))
}

func decodeEvent(run string, e chain.Entry) (Event, error) {
	event := Event{Time: e.Time, Run: run, Seq: e.Seq, Hash: e.Hash}
	if err := json.Unmarshal(e.Payload, &event.Span); err != nil {
		return Event{}, &Broken{Seq: e.Seq, Cause: "the entry is not a span"}
	}
	return event, nil
}

// All yields the spans in the order of their ids, and stops after an error.
func (s *Spans) All() iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for _, ref := range s.Index {
			event, err := s.Load(ref)
			if !yield(event, err) || err != nil {
				return
			}
		}
	}
}

// Find returns the span with an id, or nil if there is none.
func (s *Spans) Find(id evidence.SpanID) (*Event, error) {
	i, found := slices.BinarySearchFunc(s.Index, id, func(ref SpanRef, id evidence.SpanID) int {
		return cmp.Compare(ref.ID, id)
	})
	if !found {
		return nil, nil //nolint:nilnil // a kill can lose a span
	}
	event, err := s.Load(s.Index[i])
	return &event, err
}

// Taint is what an agent had read before a rule objected to its call.
type Taint struct {
	Source Event  `json:"source"`
	Call   *Event `json:"call,omitzero"` // the call that returned Source
}

// TraceTaint returns what tainted a decision to which a rule objected, and nil for any other span.
func TraceTaint(decision Event, find func(evidence.SpanID) (*Event, error)) (*Taint, error) {
	if decision.Matches == nil || decision.TaintedBy == 0 {
		return nil, nil //nolint:nilnil // most spans have no taint to trace
	}
	source, err := find(decision.TaintedBy)
	if source == nil || err != nil {
		return nil, err
	}
	taint := &Taint{Source: *source}
	if source.Of != 0 {
		taint.Call, err = find(source.Of)
	}
	return taint, err
}

// Events returns all the spans in the order of their ids. It is for a run that is known to be short.
func (r *Run) Events(ctx context.Context) ([]Event, error) {
	var events []Event
	spans, openErr := r.Open(ctx)
	defer spans.Release()
	for event, err := range spans.All() {
		if err != nil {
			return events, err
		}
		events = append(events, event)
	}
	return events, openErr
}
