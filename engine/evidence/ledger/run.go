package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/internal/hint"
)

// State is what has become of a run.
type State string

// The states.
const (
	Running     State = "running"
	Ended       State = "ended"
	Interrupted State = "interrupted" // its proxy did not get to anchor its end
	Pruned      State = "pruned"
	Pruning     State = "pruning" // its journal was deleted on a full disk, and the ledger does not say so yet
	Lost        State = "lost"    // its journal is gone or broken, and a person has acknowledged that
)

// Run is one life of a proxy. Read fills in all but its ID.
type Run struct {
	ID      string `json:"id"`
	State   State  `json:"state"`
	Project string `json:"project,omitzero"`
	Started string `json:"started,omitzero"`
	Last    string `json:"last,omitzero"` // the time of its last span
	Spans   uint64 `json:"spans"`
	// Unanchored counts the last spans, which could be cut or rebuilt unnoticed.
	Unanchored uint64 `json:"unanchored"`
	Torn       bool   `json:"torn"`          // a crash cut the span after those
	Loss       *Loss  `json:"loss,omitzero"` // if it is lost

	Decisions  int `json:"decisions"`
	Denied     int `json:"denied"`
	Unenforced int `json:"unenforced"` // objections of the policy, while the proxy only monitored
	Results    int `json:"results"`
	Screened   int `json:"screened"` // wholly
	Flagged    int `json:"flagged"`

	store     *evidence.Store
	anchors   []evidence.Anchor
	tombstone *evidence.Tombstone
	head      chain.Head
	known     chain.Head // of the ledger, when anchors was read from it
}

type runs struct {
	store *evidence.Store
	byID  map[string]*Run
}

// journals returns the runs that have a file. Listing them before the ledger is read misses no anchor of theirs.
func (l *Ledger) journals() (runs, error) {
	all := runs{l.store, map[string]*Run{}}
	ids, err := l.store.Journals()
	for _, id := range ids {
		all.of(id)
	}
	for _, t := range l.store.Tombstones() {
		all.of(t.Run).tombstone = &t
	}
	return all, err
}

func (rs runs) of(id string) *Run {
	if rs.byID[id] == nil {
		rs.byID[id] = &Run{ID: id, store: rs.store}
	}
	return rs.byID[id]
}

func (rs runs) note(e chain.Entry) error {
	if e.Kind != evidence.AnchorKind {
		return nil
	}
	var a evidence.Anchor
	if json.Unmarshal(e.Payload, &a) != nil || !chain.PlainWord.MatchString(a.Run) {
		return &Broken{Seq: e.Seq, Cause: "the entry names no run"}
	}
	r := rs.of(a.Run)
	// A prune or a loss holds only while it is the last word: a proxy that lives restores its journal and goes on.
	if last := r.lastAnchor(); last.Event == evidence.RunPruned || last.Event == evidence.RunLost {
		r.anchors = slices.Clip(r.anchors[:len(r.anchors)-1])
	}
	r.anchors = append(r.anchors, a)
	return nil
}

// sorted is for when the ledger has been read as far as known.
func (rs runs) sorted(known chain.Head) []*Run {
	for _, r := range rs.byID {
		r.known = known
	}
	return slices.SortedFunc(maps.Values(rs.byID), func(a, b *Run) int { return cmp.Compare(a.ID, b.ID) })
}

// Runs returns the runs, oldest first. If the ledger is broken, they come with
// the error, and are held only to the anchors before the break.
func (l *Ledger) Runs(ctx context.Context) ([]*Run, error) {
	all, err := l.journals()
	var known chain.Head
	if err == nil {
		known, err = chain.Walk(chain.Head{}, l.store.LinesAfter(ctx, 0), all.note)
	}
	return all.sorted(known), err
}

func (r *Run) lastAnchor() evidence.Anchor {
	if len(r.anchors) == 0 {
		return evidence.Anchor{}
	}
	return r.anchors[len(r.anchors)-1]
}

func (r *Run) state(ctx context.Context) State {
	switch r.lastAnchor().Event {
	case evidence.RunPruned:
		return Pruned
	case evidence.RunLost:
		return Lost
	case evidence.RunEnded:
		return Ended
	}
	live := r.store.LiveLock(r.ID, flock.SetFlag(os.O_RDONLY))
	defer live.Close()
	if free, err := live.TryRLock(); err == nil && !free {
		return Running
	}
	// It may have started or ended since the ledger was read. Only a crash leaves the lock's file, until a sweep.
	if (!live.RLocked() || r.anchors == nil) && r.catchUp(ctx) {
		return r.state(ctx)
	}
	return Interrupted
}

// catchUp reports whether the run has gained anchors since the ledger was read.
func (r *Run) catchUp(ctx context.Context) bool {
	r.anchors = slices.Clip(r.anchors) // a copy of the run may share them
	had, news := r.lastAnchor(), runs{r.store, map[string]*Run{r.ID: r}}
	r.known, _ = chain.Walk(r.known, r.store.LinesAfter(ctx, r.known.Seq), news.note) // a break is for Runs and Verify to report
	return r.lastAnchor() != had
}

// Event is a span with its place in the evidence.
type Event struct {
	Time string     `json:"time"`
	Run  string     `json:"run"`
	Seq  uint64     `json:"seq"`
	Hash chain.Hash `json:"hash"`
	evidence.Span
}

// Read checks the journal against its anchors, and calls each, if set, for every span up to the first that is broken.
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

// scan is Read, and leaves the journal open if there is one.
func (r *Run) scan(ctx context.Context, each func(Event, chain.Line) error) (*os.File, error) {
	state := r.state(ctx)
	*r = Run{ID: r.ID, State: state, store: r.store, anchors: r.anchors, tombstone: r.tombstone, known: r.known}
	if r.State == Pruned || r.State == Lost {
		r.head, r.Loss = r.lastAnchor().Head, r.lastAnchor().Loss
		return nil, nil //nolint:nilnil // there is no journal to read
	}
	file, err := os.Open(r.store.JournalPath(r.ID))
	if err == nil {
		err = r.verify(file, each)
	} else if errors.Is(err, fs.ErrNotExist) {
		// A prune records before it removes its tombstone, so this order misses no prune that is under way.
		buried := r.findTombstone()
		if r.catchUp(ctx) {
			return r.scan(ctx, each)
		}
		if buried {
			r.State, r.head = Pruning, r.tombstone.Head
			return nil, nil //nolint:nilnil // as above
		}
		err = &Broken{Seq: 1, Cause: "the journal is gone, and was not pruned"}
	}
	if broken, ok := errors.AsType[*Broken](err); ok {
		broken.Run = r.ID
		if r.State != Running {
			broken.Hint = fmt.Sprintf(`restore the journal from a copy, or put its loss on record: `+
				`sentinel runs prune %s --reason 'what happened'`, r.ID)
			err = hint.With(err, broken.Hint)
		}
	}
	return file, err
}

// findTombstone reports whether the run has a tombstone that agrees with the ledger.
func (r *Run) findTombstone() bool {
	anchor := r.lastAnchor().Head
	for _, t := range r.store.Tombstones() {
		goesFurther := r.State == Interrupted && t.Head.Seq > anchor.Seq
		if t.Run == r.ID && r.State != Running && (t.Head == anchor || goesFurther) {
			r.tombstone = &t
			return true
		}
	}
	return false
}

func (r *Run) verify(journal io.Reader, each func(Event, chain.Line) error) error {
	pending, last := r.anchors, chain.Head{}
	x, err := chain.Scan(journal, func(e chain.Entry, line chain.Line) error {
		for ; len(pending) > 0 && pending[0].Head.Seq == e.Seq; pending = pending[1:] {
			if last = pending[0].Head; last.Hash != e.Hash {
				return &Broken{Seq: e.Seq, Cause: "the ledger has another hash here, so this span or an earlier one was rewritten"}
			}
		}
		event, err := decodeEvent(r.ID, e)
		if err != nil {
			return err
		}
		r.count(event)
		return each(event, line)
	})
	r.head, r.Spans, r.Unanchored, r.Torn = x.Head, x.Seq, x.Seq-min(x.Seq, last.Seq), x.Torn && r.State != Running
	switch {
	case err != nil:
	case len(pending) > 0:
		err = &Broken{Seq: x.Seq + 1, Cause: fmt.Sprintf("the ledger has %d spans, so the tail was cut", pending[len(pending)-1].Head.Seq)}
	case r.State == Ended && (x.Torn || r.Unanchored > 0):
		err = &Broken{Seq: last.Seq + 1, Cause: "it was added after the run had ended"}
	}
	return err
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
func (r *Run) Unscreened() int { return max(0, r.Results-r.Screened) } // a kill can lose a result and keep its screening

func (r *Run) count(e Event) {
	tally := func(n *int, counts bool) {
		if counts {
			*n++
		}
	}
	r.Project, r.Started, r.Last = cmp.Or(r.Project, e.Project), cmp.Or(r.Started, e.Time), e.Time
	tally(&r.Decisions, e.Kind == evidence.DecisionSpan)
	tally(&r.Denied, e.Outcome == policy.Deny && !e.Monitor)
	tally(&r.Unenforced, e.Kind == evidence.DecisionSpan && e.Monitor)
	tally(&r.Results, e.Kind == evidence.ResultSpan && e.Of != 0)
	tally(&r.Screened, e.Screened == evidence.ScreenedWhole)
	tally(&r.Flagged, len(e.Flags) > 0)
}

// Export writes a line of JSON for each span, in the order of the journal.
func (r *Run) Export(ctx context.Context, w io.Writer) error {
	return r.Read(ctx, func(e Event) error {
		e.Project = r.Project
		line, err := chain.Encode(e)
		if err == nil {
			_, err = w.Write(append(line, '\n'))
		}
		return err
	})
}
