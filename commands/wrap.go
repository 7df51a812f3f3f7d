package commands

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/report/terminal"
	"github.com/sentinel/sentinel/engine/wrap"
	"github.com/sentinel/sentinel/internal/hint"
)

func wrapCommand() command {
	return command{
		name:     "wrap",
		summary:  "put a proxy before each server in the clients' configs",
		details:  "Each entry keeps its name, its launch and its settings, and the lock stays valid.",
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
		summary:  "have the clients start their servers themselves again",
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
	if err := carryOut(in, plan); err != nil {
		return err
	}
	if plan.Entries != nil && !in.Bool("dry-run") {
		fmt.Printf("%s\nnext: commit these files, restart your clients, and run \"sentinel doctor\"\n", plan.DescribePolicy())
	}
	for _, refusal := range plan.Left {
		printError(hint.With(refusal, refusal.Hint))
	}
	if plan.Left != nil {
		return errors.New("each server above is left as it is, and its calls bypass the proxy")
	}
	return nil
}

func runUnwrap(in *invocation) error {
	plan, err := wrap.PlanUnwrap(".")
	if err != nil {
		return printRefusals(err)
	}
	return carryOut(in, plan)
}

// carryOut applies a plan, or with --dry-run shows it.
func carryOut(in *invocation, plan *wrap.Plan) error {
	if plan.Changes == nil && plan.Left != nil {
		return nil
	}
	if plan.Changes == nil {
		_, err := fmt.Println("nothing to", in.Command.Name)
		return err
	}
	var out terminal.Page
	edited, wrote, removed := in.Command.Name+"ped", "wrote", "removed"
	if in.Bool("dry-run") {
		edited, wrote, removed = "would "+in.Command.Name, "would write", "would remove"
		for _, c := range plan.Changes {
			diff, err := plan.Preview(c)
			if err != nil {
				return err
			}
			out.Printf("%s\n", diff)
		}
	} else if err := plan.Apply(); err != nil {
		return err
	}
	for _, c := range plan.Changes {
		file, servers := terminal.Escape(c.File), plan.ServersIn(c.File)
		switch {
		case c.New == nil:
			out.Printf("%s %s\n", removed, file)
		case servers == nil:
			out.Printf("%s %s\n", wrote, file)
		default:
			out.Printf("%s %s in %s\n", edited, terminal.Escape(strings.Join(servers, ", ")), file)
		}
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
