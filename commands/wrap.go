package commands

import (
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/report/terminal"
	"github.com/sentinel/sentinel/engine/wrap"
	"github.com/sentinel/sentinel/internal/hint"
)

func wrapCommand() command {
	return command{
		name:    "wrap",
		summary: "move the clients' servers into sentinel.yaml, behind the proxy",
		details: "Leaves each client one entry, which starts the proxy. " +
			"The lock stays valid, and nothing is written if a setting would be lost.",
		examples: []string{"sentinel wrap --dry-run", "sentinel wrap --hook"},
		flags: []cli.Flag{
			dryRunFlag(),
			&cli.BoolFlag{Name: "hook", Usage: "have Claude Code tell the proxy what the user wrote", DefaultText: "ask"},
		},
		run: runWrap,
	}
}

func unwrapCommand() command {
	return command{
		name:     "unwrap",
		summary:  "give the clients their servers back",
		details:  "Undoes wrap in any clone, and keeps the edits made since.",
		examples: []string{"sentinel unwrap"},
		flags:    []cli.Flag{dryRunFlag()},
		run:      runUnwrap,
	}
}

func runWrap(in *invocation) error {
	plan, err := wrap.PlanWrap(".")
	if err != nil {
		return printRefusals(err)
	}
	wanted, err := offerHook(in, plan)
	if err != nil {
		return err
	}
	if wanted {
		if err := plan.AddHook(); err != nil {
			return printRefusals(err)
		}
	}
	return carryOut(in, plan, "from")
}

func runUnwrap(in *invocation) error {
	plan, err := wrap.PlanUnwrap(".")
	if err != nil {
		return printRefusals(err)
	}
	return carryOut(in, plan, "back to")
}

// offerHook reports whether to install the hook. If --hook does not say, it asks, or else adds a note to the plan.
func offerHook(in *invocation, plan *wrap.Plan) (bool, error) {
	if in.IsSet("hook") || !plan.WantsHook() {
		return in.Bool("hook"), nil
	}
	const offer = "With a hook in " + wrap.HookFile + ", a policy can tell your own words from what the agent has read."
	if isTerminal(os.Stdin) && !in.Bool("dry-run") {
		return keyboard.confirm(in.ctx, offer+" Install it?")
	}
	plan.Notes = append(plan.Notes, offer+` Run "sentinel wrap --hook" to install it.`)
	return false, nil
}

// carryOut applies a plan, or with --dry-run shows it. Servers are said to move in the given direction, as in
// "moved notes from .mcp.json".
func carryOut(in *invocation, plan *wrap.Plan, direction string) error {
	if plan.Changes == nil {
		_, err := fmt.Println("nothing to", in.Command.Name)
		return err
	}
	var out terminal.Page
	moved, wrote, removed := "moved", "wrote", "removed"
	if in.Bool("dry-run") {
		moved, wrote, removed = "would move", "would write", "would remove"
		for _, c := range plan.Changes {
			diff, err := c.Preview()
			if err != nil {
				return err
			}
			out.Printf("%s\n", diff)
		}
	} else if err := plan.Apply(); err != nil {
		return err
	}
	for _, m := range plan.Moves {
		out.Printf("%s %s %s %s\n", moved, terminal.Escape(m.Server), direction, terminal.Escape(m.File))
	}
	for _, c := range plan.Changes {
		verb := wrote
		if c.New == nil {
			verb = removed
		}
		out.Printf("%s %s\n", verb, terminal.Escape(c.File))
	}
	for _, note := range plan.Notes {
		out.Printf("note: %s\n", terminal.Escape(note))
	}
	_, err := fmt.Print(out.String())
	return err
}

// printRefusals prints each refusal in err with its own hint, so that one run shows all that there is to mend.
// It returns the error that ends the command.
func printRefusals(err error) error {
	all := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		all = joined.Unwrap()
	}
	for _, each := range all {
		refusal, ok := errors.AsType[*wrap.Refusal](each)
		if !ok {
			return err
		}
		printError(hint.With(refusal, refusal.Hint))
	}
	return errors.New("nothing was written")
}
