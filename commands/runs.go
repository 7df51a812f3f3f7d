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

	"github.com/sentinel/sentinel/engine/enforce/replay"
	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/evidence/render"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/engine/report"
	"github.com/sentinel/sentinel/internal/hint"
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
			details: "With no run and no --older-than, applies the retention in sentinel.yaml.\n" +
				"With --reason and no --older-than, a named run whose journal is gone or broken is recorded as lost.",
			flags: []cli.Flag{
				&cli.StringFlag{Name: "older-than", Usage: "only runs whose last span is older than `AGE`, such as 30d or 12h"},
				&cli.StringFlag{Name: "reason", Usage: "record `TEXT` as the reason"},
			},
			run: withLedger(pruneRuns),
		}},
	}
}

// runs returns those that are named, or else all. A broken ledger gives both runs and an error, since it is then that they are needed.
func (in *invocation) runs(l *ledger.Ledger) (runs []*ledger.Run, err error) {
	if len(in.names()) == 0 {
		return l.Runs(in.Context.Context)
	}
	for _, name := range in.names() {
		var r *ledger.Run
		if r, err = l.Find(in.Context.Context, name); r == nil {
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
			printError(err)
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
	runs, errLedger := l.Runs(in.Context.Context)
	if len(runs) == 0 && errLedger != nil {
		return errLedger
	}
	verdict := eachRun(runs, func(r *ledger.Run) error { return r.Read(in.Context.Context, nil) })
	switch {
	case asJSON:
		err = report.WriteJSON(os.Stdout, map[string][]*ledger.Run{"runs": runs})
	case len(runs) == 0:
		fmt.Println("The proxy has not run yet.")
	default:
		_, err = fmt.Print(render.Runs(runs))
	}
	return cmp.Or(err, errLedger, verdict)
}

// oneRun returns the run that is named, or else the default. A broken ledger gives both a run and an error.
func (in *invocation) oneRun(l *ledger.Ledger) (*ledger.Run, error) {
	switch names := in.names(); len(names) {
	case 0:
		return l.Latest(in.Context.Context, ".")
	case 1:
		return l.Find(in.Context.Context, names[0])
	default:
		return nil, in.usage("name one run")
	}
}

func showRun(in *invocation, l *ledger.Ledger) error {
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	r, ledgerErr := in.oneRun(l)
	if r == nil {
		return ledgerErr
	}
	spans, err := r.Open(in.Context.Context)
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

func exportRuns(in *invocation, l *ledger.Ledger) error {
	runs, err := in.runs(l)
	out := bufio.NewWriter(os.Stdout)
	verdict := eachRun(runs, func(r *ledger.Run) error {
		if err := r.Export(in.Context.Context, out); err != nil || len(in.names()) == 0 {
			return err
		}
		return r.Unavailable()
	})
	return cmp.Or(out.Flush(), err, verdict)
}

func replayRun(in *invocation, l *ledger.Ledger) error {
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	run, err := in.oneRun(l)
	if err != nil {
		return err
	}
	if in.IsSet("policy") && in.String("policy") == "" {
		return in.usage("--policy needs a file")
	}
	all, err := replay.Run(in.Context.Context, run, in.String("policy"))
	if errors.Is(err, replay.ErrPolicyRedacted) {
		printError(hint.With(err, "name the file with --policy"))
		return Status(finding.Unchecked)
	} else if err != nil {
		return err
	}
	if asJSON {
		err = printReplayJSON(run, all)
	} else {
		_, err = fmt.Print(replayText(run, all))
	}
	switch {
	case err != nil:
		return err
	case len(all) == 0:
		printError(hint.New("no call of this run reached the policy", `name another from "sentinel runs list"`))
		return Status(finding.Unchecked)
	case slices.ContainsFunc(all, func(r replay.Decision) bool { return r.Changed }):
		return Status(finding.Failed)
	case slices.ContainsFunc(all, func(r replay.Decision) bool { return r.Unknown != "" }):
		return Status(finding.Unchecked)
	default:
		return nil
	}
}

func pruneRuns(in *invocation, l *ledger.Ledger) error {
	reason := strings.TrimSpace(in.String("reason"))
	named, byAge := len(in.names()) > 0, in.IsSet("older-than")
	age, validAge := parseAge(in.String("older-than"))
	switch {
	case in.IsSet("reason") && reason == "":
		return in.usage("--reason needs a text")
	case byAge && !validAge, !named && !byAge && reason != "":
		return in.usage("name the runs to prune, or give --older-than an age such as 30d")
	case !named && !byAge:
		return applyRetention(in, l)
	}
	runs, err := in.runs(l)
	if err != nil {
		return err
	}
	before := time.Now().Add(-age)
	var due []*ledger.Run
	verdict := eachRun(runs, func(r *ledger.Run) error {
		prunable, err := r.Prunable(in.Context.Context, before)
		if prunable && !slices.ContainsFunc(due, func(other *ledger.Run) bool { return other.ID == r.ID }) {
			due = append(due, r)
		}
		if err == nil || byAge || reason == "" {
			return err
		}
		lost, err := r.AcknowledgeLoss(in.Context.Context, reason)
		if lost {
			fmt.Printf("recorded run %s as lost\n", r.ID)
		}
		return err
	})
	pruned, err := l.Prune(in.Context.Context, due, reason)
	if err == nil {
		_, err = l.Tidy(in.Context.Context)
	}
	if err == nil || pruned > 0 {
		fmt.Printf("pruned %d of %d runs\n", pruned, len(runs))
	}
	return cmp.Or(err, verdict)
}

func parseAge(text string) (_ time.Duration, ok bool) {
	if days, inDays := strings.CutSuffix(text, "d"); inDays {
		n, err := strconv.ParseUint(days, 10, 16)
		return time.Duration(n) * 24 * time.Hour, err == nil
	}
	age, err := time.ParseDuration(text)
	return age, err == nil && age >= 0
}

func applyRetention(in *invocation, l *ledger.Ledger) error {
	finished, err := l.Tidy(in.Context.Context)
	if err != nil {
		return err
	}
	// A retention that came with a stranger's branch must not delete the evidence.
	g, err := gate.Open(".", gate.Options{State: in.state, HoldCheckout: true})
	if err != nil {
		return err
	}
	if g.Retention().IsZero() && finished == 0 {
		return in.usage(`name the runs to prune, give --older-than an age such as 30d, or set "retention" in sentinel.yaml`)
	}
	outcome, err := l.ApplyRetention(in.Context.Context, g.Root(), g.Retention())
	if err == nil || outcome.Pruned > 0 {
		fmt.Printf("pruned %d of %d runs\n", finished+outcome.Pruned, finished+outcome.Journals)
	}
	var verdict error
	for _, problem := range outcome.Problems {
		printError(problem)
		verdict = Status(finding.Failed)
	}
	return cmp.Or(err, verdict)
}
