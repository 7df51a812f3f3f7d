package commands

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/gate"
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
		flags: slices.Concat([]cli.Flag{
			&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "ask nothing", DisableDefaultText: true},
			&cli.StringFlag{Name: "reason", Usage: "accept SECURITY findings, and record `TEXT` as the reason"},
			&cli.BoolFlag{Name: "pin", Usage: "write each package's exact version into its config", DisableDefaultText: true},
			&cli.BoolFlag{Name: "update", Usage: "move each package to its newest release", DisableDefaultText: true},
			&cli.BoolFlag{Name: "login", Usage: "sign in to the named servers once their launches are agreed to", DisableDefaultText: true},
			noBrowserFlag(),
		}, probeFlags(), reportFlags()),
		run: approve,
	}
}

func approve(in *invocation) error {
	s, err := in.open()
	if err != nil {
		return err
	}
	reviewer := unattended(in.String("reason"))
	if !in.Bool("yes") {
		if !isTerminal(os.Stdin) {
			return hint.New("approve needs a terminal to ask its questions", "read the config, then pass --yes")
		}
		reviewer = in.attended()
	}
	reviewer.Pin, reviewer.Update = in.Bool("pin"), in.Bool("update")
	if in.Bool("login") {
		if len(in.names()) == 0 {
			return in.usage("--login needs the name of a server")
		}
		reviewer.Login = in.guide
	}
	r, err := s.gate.Approve(in.Context.Context, in.names(), reviewer)
	if err != nil {
		return err
	}
	var next []report.Step
	if gate.NeedReason(r.Findings) {
		targets := slices.DeleteFunc(slices.Clone(r.Refused), func(name string) bool { return name == gate.SettingsFile })
		flags := []string{"--reason", "why it is safe"}
		if len(in.names()) > 0 {
			targets = in.names()
		}
		for _, flag := range []string{"yes", "pin", "update"} {
			if in.Bool(flag) {
				flags = append(flags, "--"+flag)
			}
		}
		next = append(next, report.Step{Purpose: "to accept the SECURITY findings", Command: in.again("approve", targets, flags...)})
	}
	// Only a refusal fails a review, whatever fail_on says.
	s.threshold, s.reviewed = rules.Identity, !in.Bool("yes")
	return s.finish(r, next...)
}

func unattended(reason string) gate.Reviewer {
	return gate.Reviewer{
		Launch: func(finding.Finding) (bool, error) { return true, nil },
		Changes: func(string, []finding.Finding) (gate.Decision, error) {
			return gate.Decision{Approve: true, Reason: reason}, nil
		},
	}
}

func (in *invocation) attended() gate.Reviewer {
	ctx, q := in.Context.Context, keyboard
	show := func(found ...finding.Finding) { fmt.Fprint(os.Stderr, "\n", report.Findings(found, colour(os.Stderr))) }
	return gate.Reviewer{
		Launch: func(f finding.Finding) (bool, error) {
			show(f)
			return q.confirm(ctx, fmt.Sprintf(`Start or contact "%s" as shown, with its credentials?`, terminal.Escape(f.Server)))
		},
		Offer: func(server string, args []string) (bool, error) {
			return q.confirm(ctx, fmt.Sprintf(`The version of "%s" floats. Write %s into its config?`, terminal.Escape(server), terminal.Escape(strings.Join(args, " and "))))
		},
		Changes: func(server string, found []finding.Finding) (d gate.Decision, err error) {
			// The worst goes last, where it is still on the screen.
			var ordered []finding.Finding
			for severity := rules.Note; severity <= rules.Identity; severity++ {
				ordered = append(ordered, slices.DeleteFunc(slices.Clone(found), func(f finding.Finding) bool { return f.Severity != severity })...)
			}
			show(ordered...)
			d.Reason = strings.TrimSpace(in.String("reason"))
			d.Approve, err = q.confirm(ctx, fmt.Sprintf(`Approve this for "%s"?`, terminal.Escape(server)))
			if d.Approve && d.Reason == "" && gate.NeedReason(found) {
				d.Reason, err = q.ask(ctx, "Why are its SECURITY findings acceptable?")
			}
			return d, err
		},
	}
}
