package commands

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/report"
	"github.com/sentinel/sentinel/engine/report/terminal"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/rules"
)

func approveCommand() command {
	return command{
		name:     "approve",
		summary:  "review servers, then write sentinel.lock",
		operands: "[SERVER[/TOOL]...]",
		details:  "Asks before it starts a new command, shows what it is about to trust, and asks again before it writes.",
		examples: []string{
			"sentinel approve",
			"sentinel approve notes/search",
			"sentinel approve --update notes",
		},
		flags: slices.Concat([]cli.Flag{
			yesFlag(),
			&cli.StringFlag{Name: "reason", Usage: "accept SECURITY findings, and record `TEXT` as the reason"},
			switchFlag("pin", "write each package's exact version into its config"),
			switchFlag("update", "move each package to its newest release"),
			switchFlag("login", "sign in to the named servers once their launches are agreed to"),
			noBrowserFlag(),
		}, probeFlags(), reportFlags()),
		complete: serverCandidates,
		run:      runApprove,
	}
}

func runApprove(in *invocation) error {
	g, out, err := in.openGate()
	if err != nil {
		return err
	}
	reviewer, err := newReviewer(in)
	if err != nil {
		return err
	}
	r, err := g.Approve(in.ctx, in.names(), reviewer)
	if err != nil {
		return err
	}
	out.threshold = rules.Identity // only a refusal fails a review, whatever fail_on says
	out.reviewed = !in.Bool("yes")
	if gate.NeedReason(r.Findings) {
		return out.finish(r, acceptStep(in, r))
	}
	return out.finish(r)
}

// acceptStep returns the command that repeats a refused review with a reason.
func acceptStep(in *invocation, r *finding.Report) report.Step {
	targets := in.names()
	if len(targets) == 0 {
		targets = slices.DeleteFunc(slices.Clone(r.Refused), func(name string) bool { return name == project.SettingsFile })
	}
	flags := []string{"--reason", "why it is safe"}
	for _, flag := range []string{"yes", "pin", "update"} {
		if in.Bool(flag) {
			flags = append(flags, "--"+flag)
		}
	}
	return report.Step{Purpose: "to accept the SECURITY findings", Command: in.followUp("approve", targets, flags...)}
}

// newReviewer returns the person at the terminal or, with --yes, a reviewer who agrees to everything.
func newReviewer(in *invocation) (gate.Reviewer, error) {
	reviewer := gate.AgreeToAll(in.reason())
	if !in.Bool("yes") {
		if !isTerminal(os.Stdin) {
			return gate.Reviewer{}, hint.New("approve needs a terminal to ask its questions",
				"read the config, then pass --yes")
		}
		reviewer = gate.Reviewer{Launch: in.askAboutLaunch, Offer: in.askAboutPin, Changes: in.askAboutChanges}
	}
	reviewer.Pin = in.Bool("pin")
	reviewer.Update = in.Bool("update")
	if in.Bool("login") {
		if len(in.names()) == 0 {
			return gate.Reviewer{}, in.usageError("--login needs the name of a server")
		}
		reviewer.Login = in.promptSignIn
	}
	return reviewer, nil
}

func showForReview(found ...finding.Finding) {
	fmt.Fprint(os.Stderr, "\n", report.Findings(found, useColour(os.Stderr)))
}

func (in *invocation) askAboutLaunch(f finding.Finding) (bool, error) {
	showForReview(f)
	question := fmt.Sprintf(`Start or contact "%s" as shown, with its credentials?`, terminal.Escape(f.Server))
	return keyboard.confirm(in.ctx, question)
}

func (in *invocation) askAboutPin(server string, args []string) (bool, error) {
	question := fmt.Sprintf(`The version of "%s" floats. Write %s into its config?`,
		terminal.Escape(server), terminal.Escape(strings.Join(args, " and ")))
	return keyboard.confirm(in.ctx, question)
}

func (in *invocation) askAboutChanges(server string, found []finding.Finding) (gate.Decision, error) {
	// The worst goes last, where it is still on the screen.
	bySeverity := func(a, b finding.Finding) int { return cmp.Compare(a.Severity, b.Severity) }
	showForReview(slices.SortedStableFunc(slices.Values(found), bySeverity)...)
	approve, err := keyboard.confirm(in.ctx, fmt.Sprintf(`Approve this for "%s"?`, terminal.Escape(server)))
	if err != nil {
		return gate.Decision{}, err
	}
	decision := gate.Decision{Approve: approve, Reason: in.reason()}
	if approve && decision.Reason == "" && gate.NeedReason(found) {
		decision.Reason, err = keyboard.ask(in.ctx, "Why are its SECURITY findings acceptable?")
	}
	return decision, err
}
