package commands

import (
	"errors"
	"fmt"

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
		examples: []string{"sentinel wrap --dry-run", "sentinel wrap --no-hook"},
		flags: []cli.Flag{
			dryRunFlag(),
			switchFlag("no-hook", "install no hooks, which tell the proxy what the user wrote"),
			switchFlag("hook", "install Claude Code's hooks even if the project shows no sign of it"),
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
	if in.Bool("hook") && in.Bool("no-hook") {
		return in.usageError("--hook and --no-hook contradict each other")
	}
	plan, err := wrap.PlanWrap(".")
	if err != nil {
		return printRefusals(err)
	}
	declined := in.Bool("no-hook") || in.IsSet("hook") && !in.Bool("hook")
	if !declined {
		if err := plan.AddHooks(in.Bool("hook")); err != nil {
			return err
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
