package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
)

const toWrap = `run "sentinel wrap", and restart your client`

// Find returns the run whose id starts or ends with name, or with "last" the latest.
// As with Runs, it may come with the error of a broken ledger.
func (l *Ledger) Find(ctx context.Context, name string) (*Run, error) {
	all, err := l.Runs(ctx)
	if name == "last" && len(all) > 0 {
		return all[len(all)-1], err
	}
	all = slices.DeleteFunc(all, func(r *Run) bool { return !strings.HasPrefix(r.ID, name) && !strings.HasSuffix(r.ID, name) })
	const toList = `run "sentinel runs list"`
	switch {
	case len(all) == 1 && name != "":
		return all[0], err
	case err != nil:
		return nil, err
	case name == "last":
		return nil, hint.New("the proxy has not run yet", toWrap)
	case len(all) == 0 || name == "":
		return nil, hint.New(fmt.Sprintf("there is no run %q", name), toList)
	default:
		return nil, hint.New(fmt.Sprintf("%d runs fit %q", len(all), name), toList)
	}
}

// Latest returns the last run in dir's project that made a decision, or else its
// last. A client that is restarted leaves a run with none. Errors are as for Find.
func (l *Ledger) Latest(ctx context.Context, dir string) (*Run, error) {
	root, err := project.FindRoot(dir)
	if err != nil {
		return nil, err
	}
	all, err := l.Runs(ctx)
	var idle *Run
	for _, r := range slices.Backward(all) {
		ours, decided, errRun := r.glance(ctx, root)
		switch {
		case errRun != nil, ours && decided: // a broken run may be the one that is wanted
			return r, err
		case ours && idle == nil:
			idle = r
		}
	}
	if idle != nil || err != nil {
		return idle, err
	}
	advice := toWrap
	if len(all) > 0 {
		advice = `name one from "sentinel runs list"`
	}
	return nil, hint.New("there is no run of the proxy in "+root, advice)
}

// glance reads no more of a run than it takes to tell its project, and whether it made a decision.
func (r *Run) glance(ctx context.Context, root string) (ours, decided bool, _ error) {
	enough := errors.New("enough")
	err := r.Read(ctx, func(e Event) error {
		if e.Seq == 1 {
			ours = sameDirectory(r.Project, root)
		}
		if decided = r.Decisions > 0; decided || !ours {
			return enough
		}
		return nil
	})
	if errors.Is(err, enough) {
		err = nil
	}
	return ours, decided, err
}

func sameDirectory(a, b string) bool {
	one, errOne := os.Stat(a)
	other, errOther := os.Stat(b)
	return cmp.Or(errOne, errOther) == nil && os.SameFile(one, other)
}
