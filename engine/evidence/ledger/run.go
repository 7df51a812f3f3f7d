package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/gofrs/flock"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/internal/hint"
)

// State is what has become of a run.
type State string

// The states of a run.
const (
	Running     State = "running"
	Ended       State = "ended"
	Interrupted State = "interrupted" // its proxy did not get to anchor its end
	Pruned      State = "pruned"
	Pruning     State = "pruning" // its journal was deleted on a full disk, and the ledger does not say so yet
	Lost        State = "lost"    // its journal is gone or broken, and a person has acknowledged that
)

// Run is one life of a proxy. Only ID is set until [Run.Read] has been called.
type Run struct {
	ID      string `json:"id"`
	State   State  `json:"state"`
	Project string `json:"project,omitzero"`
	Started string `json:"started,omitzero"`
	Last    string `json:"last,omitzero"` // the time of its last span
	Spans   uint64 `json:"spans"`
	// Unanchored counts the last spans, which could be cut or rebuilt unnoticed.
	Unanchored uint64         `json:"unanchored"`
	Torn       bool           `json:"torn"`          // a crash left an unfinished line at the end
	Loss       *evidence.Loss `json:"loss,omitzero"` // set if State is Lost

	Decisions  int `json:"decisions"`
	Denied     int `json:"denied"`
	Unenforced int `json:"unenforced"` // objections of the policy, while the proxy only monitored
	Results    int `json:"results"`
	Screened   int `json:"screened"` // results that the shield read whole
	Flagged    int `json:"flagged"`

	store      *evidence.Store
	anchors    []evidence.Anchor
	ledgerHead chain.Head // how far the ledger had been read for anchors
	tombstone  *evidence.Tombstone
	head       chain.Head // of the journal
}

// lastAnchor returns the zero anchor if the run has none.
func (r *Run) lastAnchor() evidence.Anchor {
	if len(r.anchors) == 0 {
		return evidence.Anchor{}
	}
	return r.anchors[len(r.anchors)-1]
}

// currentState works out the state from the run's last anchor, and from whether a proxy holds the run's file lock.
func (r *Run) currentState(ctx context.Context) State {
	switch r.lastAnchor().Event {
	case evidence.RunPruned:
		return Pruned
	case evidence.RunLost:
		return Lost
	case evidence.RunEnded:
		return Ended
	case evidence.RunStarted, evidence.RunContinues: // the file lock tells
	}
	liveLock := r.store.LiveLock(r.ID, flock.SetFlag(os.O_RDONLY))
	defer liveLock.Close()
	acquired, err := liveLock.TryRLock()
	if err == nil && !acquired {
		return Running
	}
	// Only a crash leaves a lock's file that nobody holds.
	if acquired && r.anchors != nil {
		return Interrupted
	}
	// The run may have started or ended since the ledger was read.
	gained := r.refreshAnchors(ctx)
	if gained {
		return r.currentState(ctx)
	}
	return Interrupted
}

// refreshAnchors reads what has been added to the ledger meanwhile, and reports whether the run has gained an anchor.
// It ignores a break in the ledger, which is for [Ledger.Runs] and [Ledger.Verify] to report.
func (r *Run) refreshAnchors(ctx context.Context) bool {
	r.anchors = slices.Clip(r.anchors) // a copy of the run may share the array
	before := r.lastAnchor()
	set := runSet{store: r.store, byID: map[string]*Run{r.ID: r}}
	r.ledgerHead, _ = chain.Walk(r.ledgerHead, r.store.LinesAfter(ctx, r.ledgerHead.Seq), set.addAnchor)
	return r.lastAnchor() != before
}

// Event is a span with its place in the evidence.
type Event struct {
	Time string     `json:"time"`
	Run  string     `json:"run"`
	Seq  uint64     `json:"seq"`
	Hash chain.Hash `json:"hash"`
	evidence.Span
}

// Read verifies the journal against its anchors, and fills in the fields of r. If each is not nil, Read calls it for
// every span before the first that is broken, in the order of the file.
func (r *Run) Read(ctx context.Context, each func(Event) error) error {
	file, err := r.scan(ctx, func(e Event, _ chain.Line) error {
		if each == nil {
			return nil
		}
		return each(e)
	})
	if file != nil {
		file.Close()
	}
	return err
}

// scan is like Read, but returns the journal still open, even with an error. The file is nil if there is no journal.
func (r *Run) scan(ctx context.Context, each func(Event, chain.Line) error) (*os.File, error) {
	state := r.currentState(ctx)
	if ctx.Err() != nil { // the anchors may be out of date
		return nil, context.Cause(ctx)
	}
	// Reset the counts of an earlier reading.
	*r = Run{ID: r.ID, State: state, store: r.store, anchors: r.anchors, ledgerHead: r.ledgerHead, tombstone: r.tombstone}
	if r.State == Pruned || r.State == Lost {
		r.head = r.lastAnchor().Head
		r.Loss = r.lastAnchor().Loss
		return nil, nil //nolint:nilnil // there is no journal to read
	}
	file, err := os.Open(r.store.JournalPath(r.ID))
	if err == nil {
		return file, r.annotate(r.verify(ctx, file, each))
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	// A prune writes its record before it removes its tombstone, so looking in this order misses none under way.
	tombstone := r.findTombstone()
	gained := r.refreshAnchors(ctx)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case gained:
		return r.scan(ctx, each)
	case tombstone != nil:
		r.State = Pruning
		r.tombstone = tombstone
		r.head = tombstone.Head
		return nil, nil //nolint:nilnil // as above
	default:
		return nil, r.annotate(&Broken{Seq: 1, Cause: "the journal is gone, and was not pruned"})
	}
}

// annotate adds to a [*Broken] the id of the run, and what a person can do. It returns any other error as it is.
func (r *Run) annotate(err error) error {
	broken, ok := errors.AsType[*Broken](err)
	if !ok {
		return err
	}
	broken.Run = r.ID
	if r.State == Running {
		return err
	}
	broken.Hint = fmt.Sprintf(`restore the journal from a copy, or put its loss on record: `+
		`sentinel runs prune %s --reason 'what happened'`, r.ID)
	return hint.With(err, broken.Hint)
}

// findTombstone returns the run's tombstone if there is one that agrees with the ledger, and otherwise nil.
func (r *Run) findTombstone() *evidence.Tombstone {
	if r.State == Running {
		return nil
	}
	anchored := r.lastAnchor().Head
	for _, tombstone := range r.store.Tombstones() {
		unanchoredTail := r.State == Interrupted && tombstone.Head.Seq > anchored.Seq
		if tombstone.Run == r.ID && (tombstone.Head == anchored || unanchoredTail) {
			return &tombstone
		}
	}
	return nil
}

// verify checks the chain of a journal, holds it to each of the run's anchors, and counts its spans.
func (r *Run) verify(ctx context.Context, journal io.Reader, each func(Event, chain.Line) error) error {
	pending := r.anchors
	var anchored chain.Head // of the last anchor that the journal has reached
	extent, err := chain.Scan(journal, func(entry chain.Entry, line chain.Line) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		for len(pending) > 0 && pending[0].Head.Seq == entry.Seq {
			anchored = pending[0].Head
			if anchored.Hash != entry.Hash {
				const cause = "the ledger has another hash here, so this span or an earlier one was rewritten"
				return &Broken{Seq: entry.Seq, Cause: cause}
			}
			pending = pending[1:]
		}
		event, err := decodeEvent(r.ID, entry)
		if err != nil {
			return err
		}
		r.count(event)
		return each(event, line)
	})
	r.head = extent.Head
	r.Spans = extent.Seq
	r.Unanchored = extent.Seq - min(extent.Seq, anchored.Seq)
	r.Torn = extent.Torn && r.State != Running
	switch {
	case err != nil:
		return err
	case len(pending) > 0:
		cause := fmt.Sprintf("the ledger has %d spans, so the tail was cut", r.lastAnchor().Head.Seq)
		return &Broken{Seq: extent.Seq + 1, Cause: cause}
	case r.State == Ended && (extent.Torn || r.Unanchored > 0):
		return &Broken{Seq: anchored.Seq + 1, Cause: "it was added after the run had ended"}
	default:
		return nil
	}
}

// Unavailable says why a run that has been read has no spans to show. It is nil if the run has a journal.
func (r *Run) Unavailable() error {
	switch r.State {
	case Pruned, Pruning:
		return fmt.Errorf("run %s was pruned", r.ID)
	case Lost:
		return fmt.Errorf("run %s was lost: %s", r.ID, r.Loss)
	default:
		return nil
	}
}

// Unscreened counts the results that the shield did not read to their end.
func (r *Run) Unscreened() int {
	return max(0, r.Results-r.Screened) // a kill can lose the span of a result, and keep the span of its screening
}

// count adds a span to the run's totals.
func (r *Run) count(e Event) {
	r.Project = cmp.Or(r.Project, e.Project)
	r.Started = cmp.Or(r.Started, e.Time)
	r.Last = e.Time
	if e.Kind == evidence.DecisionSpan {
		r.Decisions++
		if e.Monitor {
			r.Unenforced++
		}
	}
	if e.Outcome == policy.Deny && !e.Monitor {
		r.Denied++
	}
	if e.Kind == evidence.ResultSpan && e.Of != 0 {
		r.Results++
	}
	if e.Screened == evidence.ScreenedWhole {
		r.Screened++
	}
	if len(e.Flags) > 0 {
		r.Flagged++
	}
}

// Export writes a line of JSON for each span, in the order of the journal.
func (r *Run) Export(ctx context.Context, w io.Writer) error {
	return r.Read(ctx, func(e Event) error {
		e.Project = r.Project
		line, err := chain.Encode(e)
		if err != nil {
			return err
		}
		_, err = w.Write(append(line, '\n'))
		return err
	})
}
