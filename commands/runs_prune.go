package commands

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/gate"
)

func pruneCommand() command {
	return command{
		name:     "prune",
		summary:  "delete the journals of old runs, on record",
		operands: "[RUN...]",
		details: "With no run and no --older-than, applies the retention in sentinel.yaml.\n" +
			"With --reason and no --older-than, a named run whose journal is gone or broken is recorded as lost.",
		examples: []string{"sentinel runs prune --older-than 30d"},
		flags: []cli.Flag{
			&cli.StringFlag{Name: "older-than", Usage: "only runs whose last span is older than `AGE`, such as 30d or 12h"},
			reasonFlag(),
		},
		run: withLedger(runRunsPrune),
	}
}

func runRunsPrune(in *invocation, l *ledger.Ledger) error {
	byAge := in.IsSet("older-than")
	byRetention := !byAge && len(in.names()) == 0
	age, validAge := parseAge(in.String("older-than"))
	switch {
	case in.IsSet("reason") && in.reason() == "":
		return in.usageError("--reason needs a text")
	case byAge && !validAge, byRetention && in.reason() != "":
		return in.usageError("name the runs to prune, or give --older-than an age such as 30d")
	case byRetention:
		return applyRetention(in, l)
	default:
		return pruneBefore(in, l, time.Now().Add(-age))
	}
}

// pruneBefore prunes those of the chosen runs whose last span is before cutoff.
func pruneBefore(in *invocation, l *ledger.Ledger, cutoff time.Time) error {
	runs, err := in.chosenRuns(l)
	if err != nil {
		return err
	}
	mayRecordLoss := in.reason() != "" && !in.IsSet("older-than")
	var due []*ledger.Run
	runsErr := forEachRun(runs, func(r *ledger.Run) error {
		prunable, err := r.Prunable(in.ctx, cutoff)
		if prunable && !slices.ContainsFunc(due, func(other *ledger.Run) bool { return other.ID == r.ID }) {
			due = append(due, r)
		}
		if err == nil || !mayRecordLoss {
			return err
		}
		lost, err := r.AcknowledgeLoss(in.ctx, in.reason())
		if lost {
			fmt.Printf("recorded run %s as lost\n", r.ID)
		}
		return err
	})
	pruned, err := l.Prune(in.ctx, due, in.reason())
	if err == nil {
		_, err = l.Tidy(in.ctx)
	}
	if err == nil || pruned > 0 {
		fmt.Printf("pruned %d of %d runs\n", pruned, len(runs))
	}
	if err != nil {
		return err
	}
	return runsErr
}

// parseAge reads a duration, which may also be a number of days, as in "30d".
func parseAge(text string) (age time.Duration, ok bool) {
	if days, inDays := strings.CutSuffix(text, "d"); inDays {
		n, err := strconv.ParseUint(days, 10, 16)
		return time.Duration(n) * 24 * time.Hour, err == nil
	}
	age, err := time.ParseDuration(text)
	return age, err == nil && age >= 0
}

// applyRetention finishes any prune that was cut short, and then prunes by the retention in sentinel.yaml.
func applyRetention(in *invocation, l *ledger.Ledger) error {
	finished, err := l.Tidy(in.ctx)
	if err != nil {
		return err
	}
	// A retention that came with someone else's branch must not delete the evidence.
	g, err := gate.Open(".", gate.Options{State: in.state, HoldCheckout: true})
	if err != nil {
		return err
	}
	if g.Retention().IsZero() && finished == 0 {
		return in.usageError(
			`name the runs to prune, give --older-than an age such as 30d, or set "retention" in sentinel.yaml`)
	}
	outcome, err := l.ApplyRetention(in.ctx, g.Root(), g.Retention())
	if err == nil || outcome.Pruned > 0 {
		fmt.Printf("pruned %d of %d runs\n", finished+outcome.Pruned, finished+outcome.Journals)
	}
	for _, problem := range outcome.Problems {
		printError(problem)
	}
	if err == nil && in.ctx.Err() != nil {
		return fmt.Errorf("stopped pruning: %w", context.Cause(in.ctx))
	}
	if err == nil && len(outcome.Problems) > 0 {
		return errFailed
	}
	return err
}
