package commands

import (
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/enforce/authoring"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/engine/operator"
	"github.com/sentinel/sentinel/engine/report"
	"github.com/sentinel/sentinel/engine/report/terminal"
	"github.com/sentinel/sentinel/internal/hint"
)

func policyCommand() command {
	return command{
		name:    "policy",
		summary: "draft and test the proxy's policy, and reset taint",
		subcommands: []command{{
			name:    "init",
			summary: "draft a policy for the locked tools, in sentinel.yaml",
			flags:   []cli.Flag{dryRunFlag(), configFlag()},
			run:     initPolicy,
		}, {
			name:     "test",
			summary:  "run sequences of calls against the policy, with no server",
			operands: "[FILE...]",
			details:  "Without a file, reads " + authoring.TrialFile + ". Exits 1 if a decision is not the expected one.",
			flags:    []cli.Flag{formatFlag("text or json"), configFlag()},
			run:      testPolicy,
		}, {
			name:    "reset",
			summary: "clear the taint of this project's running proxies, on record",
			details: "Do this only once the untrusted content has left the agent's context, as in a new conversation.",
			flags: []cli.Flag{
				&cli.StringFlag{Name: "reason", Usage: "record `TEXT` as the reason"},
				&cli.StringFlag{Name: "agent", Usage: "only the agent of this `NAME`"},
				&cli.IntFlag{Name: "pid", Usage: "only the proxy with this process `ID`", DefaultText: "all"},
				&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "ask nothing", DisableDefaultText: true},
			},
			run: resetTaint,
		}},
	}
}

func initPolicy(in *invocation) error {
	p, err := authoring.Open(".", in.StringSlice("config")...)
	if err != nil {
		return err
	}
	draft, err := p.Draft()
	if err != nil {
		return err
	}
	if in.Bool("dry-run") {
		_, err := fmt.Print(draft)
		return err
	}
	if err := p.Add(draft); err != nil {
		return err
	}
	fmt.Printf("Wrote a policy to %s. Read it: a running proxy already enforces it.\nTo try it without enforcing it, add --monitor to the client's entry for the proxy.\n", gate.SettingsFile)
	return nil
}

func testPolicy(in *invocation) error {
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	p, err := authoring.Open(".", in.StringSlice("config")...)
	if err != nil {
		return err
	}
	results, err := p.Try(in.names()...)
	if err != nil {
		return err
	}
	var text strings.Builder
	failed := 0
	for _, t := range results {
		if len(t.Misses) == 0 {
			fmt.Fprintf(&text, "ok    %s\n", terminal.Escape(t.Name))
			continue
		}
		failed++
		fmt.Fprintf(&text, "FAIL  %s\n", terminal.Escape(t.Name))
		for _, m := range t.Misses {
			fmt.Fprintf(&text, "      %s\n", terminal.Escape(fmt.Sprintf("%s:%d: %s: %s", t.File, m.Line, m.Tool, m.Problem)))
		}
	}
	if asJSON {
		err = report.WriteJSON(os.Stdout, map[string][]authoring.Tried{"tests": results})
	} else {
		_, err = fmt.Printf("%s\n%d passed, %d failed\n", &text, len(results)-failed, failed)
	}
	if err == nil && failed > 0 {
		return Status(finding.Failed)
	}
	return err
}

func resetTaint(in *invocation) error {
	ctx, reason := in.Context.Context, strings.TrimSpace(in.String("reason"))
	switch {
	case reason == "":
		return in.usage("a reset needs a --reason, for the record")
	case !in.Bool("yes") && !isTerminal(os.Stdin):
		return hint.New("a reset needs a person at a terminal", "run it yourself, or pass --yes")
	}
	taints, errList := operator.Taints(ctx, in.state, ".")
	found := false
	for _, t := range taints {
		if in.IsSet("agent") && !strings.EqualFold(t.Agent, in.String("agent")) || in.IsSet("pid") && t.PID != in.Int("pid") {
			continue
		}
		found = true
		who := fmt.Sprintf("proxy %d", t.PID)
		if t.Agent != "" {
			who += fmt.Sprintf(", agent %q", t.Agent)
		}
		if !in.Bool("yes") {
			if yes, err := keyboard.confirm(ctx, terminal.Escape(fmt.Sprintf("%s was tainted by %s. Reset it?", who, t.Source))); err != nil {
				return err
			} else if !yes {
				continue
			}
		}
		if err := t.Reset(ctx, reason); err != nil {
			return err
		}
		fmt.Println(terminal.Escape(fmt.Sprintf("Reset %s, which was tainted by %s.", who, t.Source)))
	}
	if !found && errList == nil {
		fmt.Println("No running proxy of this project has such a tainted session.")
	}
	return errList
}
