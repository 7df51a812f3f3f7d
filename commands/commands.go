// Package commands is Sentinel's command line. Each command reads its flags,
// calls the engine and prints.
package commands

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/report/terminal"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/internal/logtext"
)

// Status is the error of a run that did not pass. Its value is the exit code.
type Status finding.Verdict

func (s Status) Error() string { return finding.Verdict(s).String() }

// command is a subcommand.
type command struct {
	name, summary, operands, details string

	flags []cli.Flag
	run   func(*invocation) error

	subcommands []command // in place of flags and run
}

func all() []command {
	return []command{
		approveCommand(), verifyCommand(), diffCommand(), checkCommand(), probeCommand(), loginCommand(), logoutCommand(),
		proxyCommand(), wrapCommand(), unwrapCommand(), policyCommand(), hookCommand(), quarantineCommand(),
		ledgerCommand(), runsCommand(), syncCommand(), watchCommand(), scoreCommand(), serveCommand(),
		rulesCommand(), evalCommand(), demoCommand(), completionCommand(),
	}
}

// badUsage is the exit code for a command line or an input that cannot be used.
const badUsage = 2

// Run runs a command line, tells the user of any error, and returns the exit code.
func Run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// Judging a huge input does not look at the context. Children end with their keeper.
	const timeToStop = 15 * time.Second
	defer context.AfterFunc(ctx, func() { time.AfterFunc(timeToStop, func() { os.Exit(int(finding.Unchecked)) }) })()
	err := run(ctx, args)
	if err == nil {
		return 0
	}
	if status, reported := errors.AsType[Status](err); reported {
		return int(status)
	}
	printError(err)
	if len(args) > 0 && args[0] == hookName { // exit code 2 would make Claude Code drop the user's prompt
		return 0
	}
	if ctx.Err() != nil {
		return int(finding.Unchecked)
	}
	return badUsage
}

// printProblem writes a message and its hint, either of which may hold hostile text, to stderr.
func printProblem(text, advice string) { fmt.Fprint(os.Stderr, terminal.Problem(text, advice)) }

func printError(err error) { printProblem(err.Error(), hint.Of(err)) }

// logger is the log of every command.
var logger = logtext.New(printProblem)

func run(ctx context.Context, args []string) error {
	if len(args) > 0 && strings.HasPrefix(args[0], completeRequest) {
		complete(strings.TrimPrefix(args[0], completeRequest), args[1:])
		return nil
	}
	line, err := split(all(), args)
	if err != nil {
		return err
	}
	app := &cli.App{
		Name:                      "sentinel",
		Usage:                     "lock what MCP servers tell your model, and fail CI when it turns dangerous",
		UsageText:                 "sentinel COMMAND [options] [arguments]",
		Description:               "Exit codes: 0 passed; 1 a finding at or above the threshold; 2 bad usage or input; 3 something could not be checked.",
		Version:                   build(),
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              usageError,
	}
	app.Commands = forParser(all(), app.Name, line)
	return app.RunContext(ctx, append([]string{app.Name}, line.parsed...))
}

func forParser(commands []command, prefix string, line commandLine) (parsed []*cli.Command) {
	for _, c := range commands {
		name := prefix + " " + c.name
		p := &cli.Command{Name: c.name, Usage: c.summary, Description: c.details, HideHelpCommand: true, OnUsageError: usageError}
		if parsed = append(parsed, p); c.subcommands != nil {
			p.UsageText, p.Subcommands = name+" COMMAND [options] [arguments]", forParser(c.subcommands, name, line)
			continue
		}
		p.UsageText, p.Flags = name+" [options] "+c.operands, append(c.flags, dirFlag())
		p.Action = func(flags *cli.Context) error {
			if dir := flags.String("dir"); dir != "" {
				if err := os.Chdir(dir); err != nil {
					return err
				}
			}
			// After the chdir, since $SENTINEL_STATE_DIR may be a relative path.
			return c.run(&invocation{Context: flags, commandLine: line, state: state.Open()})
		}
	}
	return parsed
}

func usageError(c *cli.Context, err error, isCommand bool) error {
	if isCommand {
		return hint.With(err, fmt.Sprintf(`run "%s --help"`, c.Command.HelpName))
	}
	return hint.With(err, `run "sentinel --help"`)
}
