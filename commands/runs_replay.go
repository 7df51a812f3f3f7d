package commands

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/enforce/replay"
	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/evidence/render"
	"github.com/sentinel/sentinel/engine/report/terminal"
	"github.com/sentinel/sentinel/internal/hint"
)

func replayCommand() command {
	return command{
		name:     "replay",
		summary:  "make a run's decisions again, with no server",
		operands: "[RUN]",
		details:  runNaming + "\nExits 1 if a decision differs, and 3 if there is none or the record cannot tell.",
		examples: []string{"sentinel runs replay last --policy sentinel.yaml"},
		flags: []cli.Flag{
			&cli.StringFlag{Name: "policy", Usage: "use the policy in `FILE`", DefaultText: "the run's own"},
			formatFlag(),
		},
		run: readingLedger(runRunsReplay),
	}
}

func runRunsReplay(in *invocation, l *ledger.Ledger) error {
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	run, err := in.chosenRun(l)
	if err != nil {
		return err
	}
	if in.IsSet("policy") && in.String("policy") == "" {
		return in.usageError("--policy needs a file")
	}
	decisions, err := replay.Run(in.ctx, run, in.String("policy"))
	if errors.Is(err, replay.ErrPolicyRedacted) {
		printError(hint.With(err, "name the file with --policy"))
		return errUnchecked
	}
	if err != nil {
		return err
	}
	if asJSON {
		err = printReplayJSON(run, decisions)
	} else {
		_, err = fmt.Print(replayText(run, decisions))
	}
	switch {
	case err != nil:
		return err
	case len(decisions) == 0:
		printError(hint.New("no call of this run reached the policy", `name another from "sentinel runs list"`))
		return errUnchecked
	case slices.ContainsFunc(decisions, func(d replay.Decision) bool { return d.Changed }):
		return errFailed
	case slices.ContainsFunc(decisions, func(d replay.Decision) bool { return d.Unknown != "" }):
		return errUnchecked
	default:
		return nil
	}
}

// replayText returns a line for each replayed decision, with the rules that match it now, and a summary.
func replayText(run *ledger.Run, decisions []replay.Decision) string {
	var p terminal.Page
	p.WriteString(render.RunHeading(run))
	var changed, unknown int
	for _, d := range decisions {
		request := render.RequestName(d.Method, d.Server, d.Name)
		switch {
		case d.Unknown != "":
			unknown++
			p.Line("#%-5d %-15s  %s: %s", d.ID, d.Was+" → unknown", request, d.Unknown)
		case d.Changed:
			changed++
			p.Line("#%-5d %-15s  %s", d.ID, d.Was+" → "+d.Is, request)
		default:
			p.Line("#%-5d %-15s  %s", d.ID, d.Is, request)
		}
		for _, m := range d.Matches {
			p.Line("       %s: %s", m.Rule, m.Cause)
		}
	}
	same := len(decisions) - changed - unknown
	p.Line("%s: %d the same, %d changed, %d unknown", terminal.Count(len(decisions), "decision"), same, changed, unknown)
	return p.String()
}

func printReplayJSON(run *ledger.Run, decisions []replay.Decision) error {
	return render.WriteRunJSON(os.Stdout, run, "decisions", func(yield func(replay.Decision, error) bool) {
		for _, decision := range decisions {
			if !yield(decision, nil) {
				return
			}
		}
	})
}
