package commands

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/demo"
	"github.com/sentinel/sentinel/engine/report/terminal"
	"github.com/sentinel/sentinel/scenarios"
)

func demoCommand() command {
	return command{
		name:     "demo",
		summary:  "watch an attack get caught: offline, in a temporary project",
		details:  "Plays a scenario through the real engine, and exits 1 if anything is not as the scenario expects.",
		examples: []string{"sentinel demo", "sentinel demo --scenario injected_email"},
		flags: []cli.Flag{
			&cli.StringFlag{
				Name:  "scenario",
				Value: scenarios.Default,
				Usage: "play the built-in scenario or the YAML file of this `NAME`",
			},
			switchFlag("list", "list the built-in scenarios"),
		},
		run: runDemo,
	}
}

func runDemo(in *invocation) error {
	switch {
	case in.Bool("list") && in.IsSet("scenario"):
		return in.usageError("give --list or --scenario, not both")
	case in.Bool("list"):
		return listScenarios()
	}
	s, err := demo.Load(in.String("scenario"))
	if err != nil {
		return err
	}
	// A closed terminal or pipe would otherwise end the process before it has cleaned up.
	ctx, stop := signal.NotifyContext(in.ctx, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	n := demo.NewNarrator(os.Stdout, s, useColour(os.Stdout))
	err = s.Play(ctx, n.Tell)
	if ctx.Err() != nil && in.ctx.Err() == nil {
		return errUnchecked // the terminal or pipe is closed, so nobody is left to tell
	}
	if err != nil {
		return err
	}
	return exitWith(n.End(s))
}

func listScenarios() error {
	var rows [][]string
	for _, name := range demo.Names() {
		s, err := demo.Load(name)
		if err != nil {
			return err
		}
		rows = append(rows, []string{name, s.Title})
	}
	_, err := fmt.Print(terminal.Table(rows...))
	return err
}
