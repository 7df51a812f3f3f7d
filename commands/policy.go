package commands

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/conversation"
	"github.com/sentinel/sentinel/engine/enforce/authoring"
	"github.com/sentinel/sentinel/engine/operator"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/report/terminal"
	"github.com/sentinel/sentinel/internal/hint"
)

func policyCommand() command {
	return command{
		name:    "policy",
		summary: "draft and test the policy, answer its questions, and reset taint",
		subcommands: []command{{
			name:     "init",
			summary:  "write out the default policy for the locked tools, in sentinel.yaml",
			examples: []string{"sentinel policy init --dry-run"},
			flags:    []cli.Flag{dryRunFlag(), configFlag()},
			run:      runPolicyInit,
		}, {
			name:     "test",
			summary:  "run sequences of calls against the policy, with no server",
			operands: "[FILE...]",
			details: "Without a file, reads " + authoring.DefaultTestFile + ".\n" +
				"Exits 1 if a decision is not the expected one.",
			examples: []string{"sentinel policy test"},
			flags:    []cli.Flag{formatFlag(), configFlag()},
			run:      runPolicyTest,
		}, {
			name:     "reset",
			summary:  "clear the taint of this project's running proxies, on record",
			details:  "Do this only once the untrusted content has left the agent's context, as in a new conversation.",
			examples: []string{`sentinel policy reset --reason "a new conversation"`},
			flags: []cli.Flag{
				reasonFlag(),
				&cli.StringFlag{Name: "agent", Usage: "only the agent of this `NAME`"},
				&cli.IntFlag{Name: "pid", Usage: "only the proxy with this process `ID`", DefaultText: "all"},
				yesFlag(),
			},
			run: runPolicyReset,
		}, policyAllowCommand(), policyAnswersCommand(), policyRevokeCommand()},
	}
}

func runPolicyInit(in *invocation) error {
	p, err := project.Load(".", in.StringSlice("config")...)
	if err != nil {
		return err
	}
	draft, err := authoring.Draft(p)
	if err != nil {
		return err
	}
	if in.Bool("dry-run") {
		_, err := fmt.Print(draft)
		return err
	}
	if err := authoring.Save(p, draft); err != nil {
		return err
	}
	fmt.Printf("Wrote the default policy to %s, for you to edit. A running proxy follows each change.\n"+
		"From now on, a newly approved tool is denied until the policy names it.\n", project.SettingsFile)
	return nil
}

func runPolicyTest(in *invocation) error {
	asJSON, err := in.wantsJSON()
	if err != nil {
		return err
	}
	p, err := project.Load(".", in.StringSlice("config")...)
	if err != nil {
		return err
	}
	results, err := authoring.Test(p, in.names()...)
	if err != nil {
		return err
	}
	var text strings.Builder
	failed := 0
	for _, t := range results {
		if len(t.Failures) == 0 {
			fmt.Fprintf(&text, "ok    %s\n", terminal.Escape(t.Name))
			continue
		}
		failed++
		fmt.Fprintf(&text, "FAIL  %s\n", terminal.Escape(t.Name))
		for _, m := range t.Failures {
			miss := fmt.Sprintf("%s:%d: %s: %s", t.File, m.Line, m.Tool, m.Problem)
			fmt.Fprintf(&text, "      %s\n", terminal.Escape(miss))
		}
	}
	fmt.Fprintf(&text, "\n%d passed, %d failed\n", len(results)-failed, failed)
	if err := printResult(asJSON, map[string][]authoring.TestResult{"tests": results}, text.String()); err != nil {
		return err
	}
	if failed > 0 {
		return errFailed
	}
	return nil
}

func runPolicyReset(in *invocation) error {
	switch {
	case in.reason() == "":
		return in.usageError("a reset needs a --reason, for the record")
	case !in.Bool("yes") && !isTerminal(os.Stdin):
		return hint.New("a reset needs a person at a terminal", "run it yourself, or pass --yes")
	}
	// A conversation that cannot be read must not keep the others from being reset.
	taints, listErr := operator.Taints(in.state, ".", func(p conversation.Proxy) bool {
		otherAgent := in.IsSet("agent") && !strings.EqualFold(p.Agent, in.String("agent"))
		otherProxy := in.IsSet("pid") && p.PID != in.Int("pid")
		return !otherAgent && !otherProxy
	})
	for _, t := range taints {
		if err := resetTaint(in, t); err != nil {
			return err
		}
	}
	if len(taints) == 0 && listErr == nil {
		fmt.Println("No running proxy of this project has such a tainted session.")
	}
	if in.IsSet("agent") || in.IsSet("pid") {
		return listErr
	}
	return errors.Join(listErr, revokeConversationAnswers(in))
}

// resetTaint clears one taint, if the user agrees.
func resetTaint(in *invocation, t operator.Taint) error {
	who := fmt.Sprintf("proxy %d", t.PID)
	if t.Agent != "" {
		who += fmt.Sprintf(", agent %q", t.Agent)
	}
	if !in.Bool("yes") {
		question := terminal.Escape(fmt.Sprintf("%s was tainted by %s. Reset it?", who, t.Source))
		agreed, err := keyboard.confirm(in.ctx, question)
		if err != nil || !agreed {
			return err
		}
	}
	if err := t.Reset(in.ctx, in.reason()); err != nil {
		return err
	}
	fmt.Println(terminal.Escape(fmt.Sprintf("Reset %s, which was tainted by %s.", who, t.Source)))
	return nil
}
