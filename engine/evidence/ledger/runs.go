package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
)

// Runs returns the runs, oldest first, without reading their journals. If the ledger is broken, Runs returns both the
// runs and the error, and the runs are held only to the anchors before the break.
func (l *Ledger) Runs(ctx context.Context) ([]*Run, error) {
	set, err := l.runsOnDisk()
	if err != nil {
		return set.sorted(chain.Head{}), err
	}
	head, err := chain.Walk(chain.Head{}, l.store.LinesAfter(ctx, 0), set.addAnchor)
	return set.sorted(head), err
}

// runSet collects runs from the directory of journals and from the anchors in the ledger.
type runSet struct {
	store *evidence.Store
	byID  map[string]*Run
}

// runsOnDisk returns the runs that have a journal or a tombstone.
// Call it before reading the ledger: in that order, no anchor of these runs is missed.
func (l *Ledger) runsOnDisk() (runSet, error) {
	set := runSet{store: l.store, byID: map[string]*Run{}}
	ids, err := l.store.Journals()
	for _, id := range ids {
		set.getOrAdd(id)
	}
	for _, tombstone := range l.store.Tombstones() {
		set.getOrAdd(tombstone.Run).tombstone = &tombstone
	}
	return set, err
}

func (s runSet) getOrAdd(id string) *Run {
	if s.byID[id] == nil {
		s.byID[id] = &Run{ID: id, store: s.store}
	}
	return s.byID[id]
}

// addAnchor gives the anchor in an entry of the ledger to its run. It ignores entries of other kinds.
func (s runSet) addAnchor(entry chain.Entry) error {
	if entry.Kind != evidence.AnchorKind {
		return nil
	}
	var anchor evidence.Anchor
	err := json.Unmarshal(entry.Payload, &anchor)
	if err != nil || !chain.PlainWord.MatchString(anchor.Run) {
		return &Broken{Seq: entry.Seq, Cause: "the entry names no run"}
	}
	r := s.getOrAdd(anchor.Run)
	// A prune or a loss holds only while it is the last anchor: a proxy that lives restores its journal and goes on.
	if last := r.lastAnchor(); last.Event == evidence.RunPruned || last.Event == evidence.RunLost {
		r.anchors = slices.Clip(r.anchors[:len(r.anchors)-1])
	}
	r.anchors = append(r.anchors, anchor)
	return nil
}

// sorted returns the runs, oldest first, once the ledger has been read as far as ledgerHead.
func (s runSet) sorted(ledgerHead chain.Head) []*Run {
	for _, r := range s.byID {
		r.ledgerHead = ledgerHead
	}
	return slices.SortedFunc(maps.Values(s.byID), func(a, b *Run) int { return cmp.Compare(a.ID, b.ID) })
}

const (
	wrapHint = `run "sentinel wrap", and restart your client`
	listHint = `run "sentinel runs list"`
)

// Find returns the one run whose id starts or ends with name, or the latest run if name is "last".
// Like [Ledger.Runs], it may return both a run and the error of a broken ledger.
func (l *Ledger) Find(ctx context.Context, name string) (*Run, error) {
	runs, err := l.Runs(ctx)
	if name == "last" && len(runs) > 0 {
		return runs[len(runs)-1], err
	}
	matches := slices.DeleteFunc(runs, func(r *Run) bool {
		return name == "" || !strings.HasPrefix(r.ID, name) && !strings.HasSuffix(r.ID, name)
	})
	switch {
	case len(matches) == 1:
		return matches[0], err
	case err != nil:
		return nil, err
	case name == "last":
		return nil, hint.New("the proxy has not run yet", wrapHint)
	case len(matches) == 0:
		return nil, hint.New(fmt.Sprintf("there is no run %q", name), listHint)
	default:
		return nil, hint.New(fmt.Sprintf("%d runs fit %q", len(matches), name), listHint)
	}
}

// Latest returns the runs in the project of dir that are most likely wanted, the likeliest first. Those are the last
// run that made a decision, and those that made one while it ran: a client starts a proxy for each server, and leaves
// runs with no decision. If no run made one, it returns the project's last run. Errors are as for [Ledger.Find].
func (l *Ledger) Latest(ctx context.Context, dir string) ([]*Run, error) {
	root, err := project.FindRoot(dir)
	if err != nil {
		return nil, err
	}
	runs, ledgerErr := l.Runs(ctx)
	var lastIdle []*Run
	for i, r := range slices.Backward(runs) {
		inProject, decided, err := r.peek(ctx, root)
		switch {
		case err != nil: // a broken run may be the one that is wanted
			return []*Run{r}, ledgerErr
		case inProject && decided:
			return withSiblings(ctx, r, runs[:i], root), ledgerErr
		case inProject && lastIdle == nil:
			lastIdle = []*Run{r}
		}
	}
	if lastIdle != nil || ledgerErr != nil {
		return lastIdle, ledgerErr
	}
	advice := wrapHint
	if len(runs) > 0 {
		advice = `name one from "sentinel runs list"`
	}
	return nil, hint.New("there is no run of the proxy in "+root, advice)
}

// withSiblings returns a run, and the runs just before it that made a decision after it had started.
// The one with the latest objection comes first or, if none has one, the one with the latest decision.
func withSiblings(ctx context.Context, last *Run, earlier []*Run, root string) []*Run {
	type activity struct{ objected, decided string }
	times := map[*Run]activity{}
	read := func(r *Run) {
		var a activity
		_ = r.Read(ctx, func(e Event) error { // whoever shows the run reports its damage
			if e.Kind == evidence.DecisionSpan {
				a.decided = e.Time
			}
			if e.Kind == evidence.DecisionSpan && e.Rule != "" {
				a.objected = e.Time
			}
			return nil
		})
		times[r] = a
	}
	siblings := []*Run{last}
	for _, r := range slices.Backward(earlier) {
		inProject, decided, _ := r.peek(ctx, root)
		if !inProject || !decided {
			continue
		}
		read(r)
		if times[r].decided < last.Started {
			break
		}
		siblings = append(siblings, r)
	}
	if len(siblings) > 1 {
		read(last)
	}
	slices.SortStableFunc(siblings, func(a, b *Run) int {
		return cmp.Or(cmp.Compare(times[b].objected, times[a].objected), cmp.Compare(times[b].decided, times[a].decided))
	})
	return siblings
}

// errStop ends the reading of a journal early.
var errStop = errors.New("stop reading")

// peek reads only as much of a journal as it takes to tell whether the run
// was in the project at root, and whether it made a decision.
func (r *Run) peek(ctx context.Context, root string) (inProject, decided bool, _ error) {
	err := r.Read(ctx, func(e Event) error {
		if e.Seq == 1 {
			inProject = sameDirectory(r.Project, root)
		}
		decided = r.Decisions > 0
		if decided || !inProject {
			return errStop
		}
		return nil
	})
	if errors.Is(err, errStop) {
		err = nil
	}
	return inProject, decided, err
}

func sameDirectory(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
