package commands

import (
	"bufio"
	"errors"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/evidence/render"
)

const runNaming = `A run goes by its id, the start or end of that, or "last". ` +
	`The default is this project's last run with a decision.`

func runsCommand() command {
	return command{
		name:    "runs",
		summary: "read, export and replay what the proxy has decided",
		subcommands: []command{{
			name:     "list",
			summary:  "list the runs of the proxy, oldest first",
			examples: []string{"sentinel runs list"},
			flags:    []cli.Flag{formatFlag()},
			run:      readingLedger(runRunsList),
		}, {
			name:     "show",
			summary:  "print a run as a timeline",
			operands: "[RUN]",
			details:  runNaming,
			examples: []string{"sentinel runs show", "sentinel runs show last --format json"},
			flags:    []cli.Flag{formatFlag()},
			run:      readingLedger(runRunsShow),
		}, {
			name:     "export",
			summary:  "print the spans of some runs, or of all, as JSON Lines",
			operands: "[RUN...]",
			examples: []string{"sentinel runs export last > run.jsonl"},
			run:      readingLedger(runRunsExport),
		}, replayCommand(), pruneCommand()},
	}
}

// chosenRuns returns the runs that are named, or else all.
// A broken ledger gives both runs and an error, since that is when the runs are needed most.
func (in *invocation) chosenRuns(l *ledger.Ledger) ([]*ledger.Run, error) {
	if len(in.names()) == 0 {
		return l.Runs(in.ctx)
	}
	var runs []*ledger.Run
	var ledgerErr error
	for _, name := range in.names() {
		r, err := l.Find(in.ctx, name)
		if r == nil {
			return nil, err
		}
		runs = append(runs, r)
		ledgerErr = err
	}
	return runs, ledgerErr
}

// chosenRun returns the run that is named, or else the default. A broken ledger gives both a run and an error.
func (in *invocation) chosenRun(l *ledger.Ledger) (*ledger.Run, error) {
	switch names := in.names(); len(names) {
	case 0:
		runs, err := l.Latest(in.ctx, ".")
		if len(runs) == 0 {
			return nil, err
		}
		for _, other := range runs[1:] {
			logger.Info("the run {run} made decisions at the same time", "run", other.ID)
		}
		return runs[0], err
	case 1:
		return l.Find(in.ctx, names[0])
	default:
		return nil, in.usageError("name one run")
	}
}

// forEachRun calls do for each run. It reports a broken run and goes on, so that one hides no other,
// and then returns errFailed. Any other error stops it.
func forEachRun(runs []*ledger.Run, do func(*ledger.Run) error) error {
	var verdict error
	for _, r := range runs {
		err := do(r)
		if isBroken(err) {
			printError(err)
			verdict = errFailed
		} else if err != nil {
			return err
		}
	}
	return verdict
}

func runRunsList(in *invocation, l *ledger.Ledger) error {
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	runs, ledgerErr := l.Runs(in.ctx)
	if len(runs) == 0 && ledgerErr != nil {
		return ledgerErr
	}
	runsErr := forEachRun(runs, func(r *ledger.Run) error { return r.Read(in.ctx, nil) })
	text := "The proxy has not run yet.\n"
	if len(runs) > 0 {
		text = render.Runs(runs)
	}
	if err := printResult(asJSON, map[string][]*ledger.Run{"runs": runs}, text); err != nil {
		return err
	}
	if ledgerErr != nil {
		return ledgerErr
	}
	return runsErr
}

func runRunsShow(in *invocation, l *ledger.Ledger) error {
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	r, ledgerErr := in.chosenRun(l)
	if r == nil {
		return ledgerErr
	}
	// What can be read of a damaged run is shown before the error.
	spans, err := r.Open(in.ctx)
	defer spans.Release()
	err = errors.Join(ledgerErr, err)
	switch {
	case len(spans.Index) == 0 && err != nil:
		return err
	case asJSON:
		return errors.Join(err, render.WriteRunJSON(os.Stdout, r, "spans", spans.All()))
	default:
		return errors.Join(err, render.WriteTimeline(os.Stdout, r, spans))
	}
}

func runRunsExport(in *invocation, l *ledger.Ledger) error {
	runs, ledgerErr := in.chosenRuns(l)
	out := bufio.NewWriter(os.Stdout)
	runsErr := forEachRun(runs, func(r *ledger.Run) error {
		if err := r.Export(in.ctx, out); err != nil {
			return err
		}
		if len(in.names()) > 0 {
			return r.Unavailable() // a pruned run is an error only if it was asked for
		}
		return nil
	})
	if err := out.Flush(); err != nil {
		return err
	}
	if ledgerErr != nil {
		return ledgerErr
	}
	return runsErr
}
