package commands

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/report/terminal"
	"github.com/sentinel/sentinel/engine/wrap"
	"github.com/sentinel/sentinel/internal/hint"
)

func wrapCommand() command {
	return command{
		name:    "wrap",
		summary: "move the clients' servers into sentinel.yaml, behind the proxy",
		details: "Leaves each client one entry, which starts the proxy. The lock stays valid, and nothing is written if a setting would be lost.",
		flags: []cli.Flag{
			dryRunFlag(),
			&cli.BoolFlag{Name: "hook", Usage: "have Claude Code tell the proxy what the user wrote", DefaultText: "ask"},
		},
		run: func(in *invocation) error { return in.move(in.wrap, "from") },
	}
}

func (in *invocation) wrap(dir string) (plan *wrap.Plan, err error) {
	if plan, err = wrap.PlanWrap(dir); err != nil {
		return nil, err
	}
	const offer = "With a hook in " + wrap.HookFile + ", a policy can tell your own words from what the agent has read."
	wanted := in.Bool("hook")
	switch {
	case in.IsSet("hook") || !plan.WantsHook():
	case isTerminal(os.Stdin) && !in.Bool("dry-run"):
		wanted, err = keyboard.confirm(in.Context.Context, offer+" Install it?")
	default:
		plan.Notes = append(plan.Notes, offer+` Run "sentinel wrap --hook" to install it.`)
	}
	if wanted && err == nil {
		err = plan.AddHook()
	}
	return plan, err
}

func unwrapCommand() command {
	return command{
		name:    "unwrap",
		summary: "give the clients their servers back",
		details: "Undoes wrap in any clone, and keeps the edits made since.",
		flags:   []cli.Flag{dryRunFlag()},
		run:     func(in *invocation) error { return in.move(wrap.PlanUnwrap, "back to") },
	}
}

func dryRunFlag() cli.Flag {
	return &cli.BoolFlag{Name: "dry-run", Usage: "show the changes, and write nothing", DisableDefaultText: true}
}

func (in *invocation) move(prepare func(dir string) (*wrap.Plan, error), direction string) error {
	plan, err := prepare(".")
	if err != nil {
		return refused(err)
	}
	if plan.Changes == nil {
		_, err := fmt.Println("nothing to", in.Command.Name)
		return err
	}
	var out strings.Builder
	moved, wrote, removed := "moved", "wrote", "removed"
	if in.Bool("dry-run") {
		moved, wrote, removed = "would move", "would write", "would remove"
		for _, c := range plan.Changes {
			diff, err := c.Preview()
			if err != nil {
				return err
			}
			fmt.Fprintln(&out, diff)
		}
	} else if err := plan.Apply(); err != nil {
		return err
	}
	for _, m := range plan.Moves {
		fmt.Fprintln(&out, moved, terminal.Escape(m.Server), direction, terminal.Escape(m.File))
	}
	for _, c := range plan.Changes {
		verb := wrote
		if c.New == nil {
			verb = removed
		}
		fmt.Fprintln(&out, verb, terminal.Escape(c.File))
	}
	for _, note := range plan.Notes {
		fmt.Fprintln(&out, "note:", terminal.Escape(note))
	}
	_, err = fmt.Print(out.String())
	return err
}

// refused gives every refusal its own hint, so that one run shows all that there is to mend.
func refused(err error) error {
	all := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		all = joined.Unwrap()
	}
	for _, each := range all {
		r, ok := errors.AsType[*wrap.Refusal](each)
		if !ok {
			return err
		}
		printError(hint.With(r, r.Hint))
	}
	return errors.New("nothing was written")
}
