package commands

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/hint"
	"github.com/sentinel/sentinel/engine/ledger"
	"github.com/sentinel/sentinel/engine/report"
)

func runsCommand() command {
	const naming = `A run goes by its id, the start or end of that, or "last". The default is this project's last run with a decision.`
	format := formatFlag("text or json")
	return command{
		name:    "runs",
		summary: "read, export and replay what the proxy has decided",
		subcommands: []command{{
			name: "list", summary: "list the runs of the proxy, oldest first", flags: []cli.Flag{format}, run: withLedger(listRuns),
		}, {
			name: "show", summary: "print a run as a timeline", operands: "[RUN]", details: naming, flags: []cli.Flag{format}, run: withLedger(showRun),
		}, {
			name: "export", summary: "print the spans of some runs, or of all, as JSON Lines", operands: "[RUN...]", run: withLedger(exportRuns),
		}, {
			name: "replay", summary: "make a run's decisions again, with no server", operands: "[RUN]",
			details: naming + "\nExits 1 if a decision differs, and 3 if there is none or the record cannot tell.",
			flags:   []cli.Flag{&cli.StringFlag{Name: "policy", Usage: "use the policy in `FILE`", DefaultText: "the run's own"}, format},
			run:     withLedger(replayRun),
		}, {
			name: "prune", summary: "delete the journals of old runs, on record", operands: "[RUN...]",
			flags: []cli.Flag{&cli.StringFlag{Name: "older-than", Usage: "only runs whose last span is older than `AGE`, such as 30d or 12h"}},
			run:   withLedger(pruneRuns),
		}},
	}
}

// runs returns those that are named, or else all. A broken ledger gives both runs and an error, since it is then that they are needed.
func (in *invocation) runs(l *ledger.Ledger) (runs []*ledger.Run, err error) {
	if len(in.names()) == 0 {
		return l.Runs()
	}
	for _, name := range in.names() {
		var r *ledger.Run
		if r, err = l.Find(name); r == nil {
			return nil, err
		}
		runs = append(runs, r)
	}
	return runs, err
}

// eachRun goes on past a run that is broken, so that one hides no other.
func eachRun(runs []*ledger.Run, do func(*ledger.Run) error) (verdict error) {
	for _, r := range runs {
		if err := do(r); errors.As(err, new(*ledger.Broken)) {
			complain(err)
			verdict = Status(finding.Failed)
		} else if err != nil {
			return err
		}
	}
	return verdict
}

func listRuns(in *invocation, l *ledger.Ledger) error {
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	runs, errLedger := l.Runs()
	if len(runs) == 0 && errLedger != nil {
		return errLedger
	}
	verdict := eachRun(runs, func(r *ledger.Run) error { return r.Read(nil) })
	switch {
	case asJSON:
		err = report.WriteJSON(os.Stdout, map[string][]*ledger.Run{"runs": runs})
	case len(runs) == 0:
		fmt.Println("The proxy has not run yet.")
	default:
		_, err = fmt.Print(report.Runs(runs))
	}
	return cmp.Or(err, errLedger, verdict)
}

// oneRun returns the run that is named, and the events that are sound.
func (in *invocation) oneRun(l *ledger.Ledger) (r *ledger.Run, _ []ledger.Event, errLedger error) {
	switch names := in.names(); len(names) {
	case 0:
		r, errLedger = l.Latest(".")
	case 1:
		r, errLedger = l.Find(names[0])
	default:
		return nil, nil, in.usage("name one run")
	}
	if r == nil {
		return nil, nil, errLedger
	}
	events, err := r.Events()
	return r, events, errors.Join(errLedger, err)
}

func showRun(in *invocation, l *ledger.Ledger) error {
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	r, events, err := in.oneRun(l)
	switch {
	case events == nil && err != nil:
	case asJSON:
		return errors.Join(err, report.WriteJSON(os.Stdout, struct {
			Run   *ledger.Run    `json:"run"`
			Spans []ledger.Event `json:"spans"`
		}{r, events}))
	default:
		_, errPrint := fmt.Print(report.Timeline(r, events))
		return errors.Join(err, errPrint)
	}
	return err
}

func exportRuns(in *invocation, l *ledger.Ledger) error {
	runs, err := in.runs(l)
	out := bufio.NewWriter(os.Stdout)
	verdict := eachRun(runs, func(r *ledger.Run) error {
		if err := r.Export(out); err != nil || r.State != ledger.Pruned || len(in.names()) == 0 {
			return err
		}
		return fmt.Errorf("run %s was pruned", r.ID)
	})
	return cmp.Or(out.Flush(), err, verdict)
}

func replayRun(in *invocation, l *ledger.Ledger) error {
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	run, events, err := in.oneRun(l)
	if err != nil {
		return err
	}
	if in.IsSet("policy") && in.String("policy") == "" {
		return in.usage("--policy needs a file")
	}
	all, err := ledger.Replay(events, in.String("policy"))
	if errors.Is(err, ledger.ErrPolicyRedacted) {
		complain(hint.With(err, "name the file with --policy"))
		return Status(finding.Unchecked)
	} else if err != nil {
		return err
	}
	if asJSON {
		err = report.WriteJSON(os.Stdout, struct {
			Run       *ledger.Run       `json:"run"`
			Decisions []ledger.Replayed `json:"decisions"`
		}{run, all})
	} else {
		_, err = fmt.Print(report.Replay(run, all))
	}
	switch {
	case err != nil:
		return err
	case len(all) == 0:
		complain(hint.New("no call of this run reached the policy", `name another from "sentinel runs list"`))
		return Status(finding.Unchecked)
	case slices.ContainsFunc(all, func(r ledger.Replayed) bool { return r.Changed }):
		return Status(finding.Failed)
	case slices.ContainsFunc(all, func(r ledger.Replayed) bool { return r.Unknown != "" }):
		return Status(finding.Unchecked)
	default:
		return nil
	}
}

func pruneRuns(in *invocation, l *ledger.Ledger) error {
	text := in.String("older-than")
	age, err := time.ParseDuration(text)
	if days, inDays := strings.CutSuffix(text, "d"); inDays {
		n, errDays := strconv.ParseUint(days, 10, 16)
		age, err = time.Duration(n)*24*time.Hour, errDays
	}
	if age < 0 || err != nil && (in.IsSet("older-than") || len(in.names()) == 0) {
		return in.usage("name the runs to prune, or give --older-than an age such as 30d")
	}
	runs, err := in.runs(l)
	if err != nil {
		return err
	}
	pruned := 0
	defer func() { fmt.Printf("pruned %d of %d runs\n", pruned, len(runs)) }()
	return eachRun(runs, func(r *ledger.Run) error {
		done, err := r.Prune(time.Now().Add(-age))
		if done {
			pruned++
		}
		return err
	})
}
