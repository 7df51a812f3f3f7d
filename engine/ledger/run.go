package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/sentinel/sentinel/engine/internal/chain"
	"github.com/sentinel/sentinel/engine/internal/evidence"
	"github.com/sentinel/sentinel/engine/internal/policy"
)

// State is what has become of a run.
type State string

// The states.
const (
	Running     State = "running"
	Ended       State = "ended"
	Interrupted State = "interrupted" // its proxy did not get to anchor its end
	Pruned      State = "pruned"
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
	Torn       bool   `json:"torn"` // a crash cut the span after those

	Decisions  int `json:"decisions"`
	Denied     int `json:"denied"`
	Unenforced int `json:"unenforced"` // objections of the policy, while the proxy only monitored
	Results    int `json:"results"`
	Screened   int `json:"screened"` // wholly
	Flagged    int `json:"flagged"`

	store   *evidence.Store
	anchors []evidence.Anchor
	head    chain.Head
	known   chain.Head // of the ledger, when anchors was read from it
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
func (l *Ledger) Runs() ([]*Run, error) {
	all, err := l.journals()
	var known chain.Head
	if err == nil {
		known, err = chain.Walk(chain.Head{}, l.store.LinesAfter(0), all.note)
	}
	return all.sorted(known), err
}

func (r *Run) anchored(event string) bool {
	return slices.ContainsFunc(r.anchors, func(a evidence.Anchor) bool { return a.Event == event })
}

func (r *Run) state() State {
	switch {
	case r.anchored(evidence.RunPruned):
		return Pruned
	case r.anchored(evidence.RunEnded):
		return Ended
	}
	live := r.store.LiveLock(r.ID, flock.SetFlag(os.O_RDONLY))
	defer live.Close()
	if free, err := live.TryRLock(); err == nil && !free {
		return Running
	}
	// It may have started or ended since the ledger was read. Only a crash leaves the lock's file.
	if (!live.RLocked() || r.anchors == nil) && r.catchUp() {
		return r.state()
	}
	return Interrupted
}

// catchUp reports whether the run has gained anchors since the ledger was read.
func (r *Run) catchUp() bool {
	had, news := len(r.anchors), runs{r.store, map[string]*Run{r.ID: r}}
	r.known, _ = chain.Walk(r.known, r.store.LinesAfter(r.known.Seq), news.note) // a break is for Runs and Verify to report
	return len(r.anchors) > had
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
func (r *Run) Read(each func(Event) error) error {
	state := r.state()
	*r = Run{ID: r.ID, State: state, store: r.store, anchors: r.anchors, known: r.known}
	if r.State == Pruned {
		return nil
	}
	pending, last := r.anchors, chain.Head{}
	x, err := chain.ReadFile(r.store.JournalPath(r.ID), func(e chain.Entry) error {
		for ; len(pending) > 0 && pending[0].Head.Seq == e.Seq; pending = pending[1:] {
			if last = pending[0].Head; last.Hash != e.Hash {
				return &Broken{Seq: e.Seq, Cause: "the ledger has another hash here, so this span or an earlier one was rewritten"}
			}
		}
		event := Event{Time: e.Time, Run: r.ID, Seq: e.Seq, Hash: e.Hash}
		if json.Unmarshal(e.Payload, &event.Span) != nil {
			return &Broken{Seq: e.Seq, Cause: "the entry is not a span"}
		}
		if r.count(event); each == nil {
			return nil
		}
		return each(event)
	})
	r.head, r.Spans, r.Unanchored, r.Torn = x.Head, x.Seq, x.Seq-min(x.Seq, last.Seq), x.Torn && r.State != Running
	switch {
	case errors.Is(err, fs.ErrNotExist) && r.catchUp(): // it was pruned meanwhile
		return r.Read(each)
	case errors.Is(err, fs.ErrNotExist):
		err = &Broken{Seq: 1, Cause: "the journal is gone, and was not pruned"}
	case err != nil:
	case len(pending) > 0:
		err = &Broken{Seq: x.Seq + 1, Cause: fmt.Sprintf("the ledger has %d spans, so the tail was cut", pending[len(pending)-1].Head.Seq)}
	case r.State == Ended && (x.Torn || r.Unanchored > 0):
		err = &Broken{Seq: last.Seq + 1, Cause: "it was added after the run had ended"}
	}
	if broken, ok := errors.AsType[*Broken](err); ok {
		broken.Run = r.ID
	}
	return err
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
	tally(&r.Screened, e.Screened == evidence.Wholly)
	tally(&r.Flagged, len(e.Flags) > 0)
}

// Events returns the spans in the order of their causes.
func (r *Run) Events() (events []Event, _ error) {
	err := r.Read(func(e Event) error {
		events = append(events, e)
		return nil
	})
	if r.State == Pruned {
		err = fmt.Errorf("run %s was pruned", r.ID)
	}
	slices.SortStableFunc(events, func(a, b Event) int { return cmp.Compare(a.ID, b.ID) })
	return events, err
}

// Prune deletes the journal of a run that was last heard of before a time, and
// reports whether it did. The ledger keeps its head. Broken evidence stays.
func (r *Run) Prune(before time.Time) (bool, error) {
	if err := r.Read(nil); err != nil || r.State == Running {
		return false, err
	}
	if last, _ := time.Parse(time.RFC3339, r.Last); r.State != Pruned {
		if !last.Before(before) {
			return false, nil
		}
		if err := r.store.Append(evidence.Action{Action: "prune", By: evidence.Whoever(), Run: r.ID}, evidence.Anchor{Run: r.ID, Event: evidence.RunPruned, Head: r.head}); err != nil {
			return false, err
		}
	}
	_ = os.Remove(r.store.LiveLock(r.ID).Path()) // only a crash leaves one
	err := os.Remove(r.store.JournalPath(r.ID))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Export writes a line of JSON for each span, in the order of the journal.
func (r *Run) Export(w io.Writer) error {
	return r.Read(func(e Event) error {
		e.Project = r.Project
		line, err := chain.Encode(e)
		if err == nil {
			_, err = w.Write(append(line, '\n'))
		}
		return err
	})
}
