// Package commands is Sentinel's command line. Each command has a file named for it, in which it reads its flags,
// calls the engine and prints.
//
// Start at [Run]. The function groups lists the commands, args.go takes a command line apart, and an invocation is
// what a command is given to work with. A command that has printed its verdict returns an exitStatus. Any other error
// is printed with its hint, and is bad usage or input.
package commands

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/hint"
)

const programName = "sentinel"

// command describes a command to the parser, the help and the completion.
type command struct {
	name     string
	summary  string
	operands string // as the usage line shows them; empty if the command takes none
	details  string
	examples []string

	flags    []cli.Flag
	complete func(dir string) []candidate // if set, offers operands for the project at dir
	run      func(*invocation) error

	subcommands []command // in place of examples, flags and run
}

func (c command) allFlags() []cli.Flag { return append(slices.Clone(c.flags), dirFlag()) }

// group is the commands for one job.
type group struct {
	job      string
	commands []command
}

// groups returns every command, in the order of the help.
func groups() []group {
	return []group{
		{"Lock servers, and gate CI", []command{
			approveCommand(), verifyCommand(), diffCommand(), checkCommand(), probeCommand(),
			loginCommand(), logoutCommand(),
		}},
		{"Protect a running agent", []command{
			wrapCommand(), unwrapCommand(), doctorCommand(), proxyCommand(), policyCommand(),
			hookCommand(), quarantineCommand(),
		}},
		{"Read the evidence", []command{runsCommand(), ledgerCommand(), scoreCommand(), serveCommand()}},
		{"Watch servers over time", []command{watchCommand(), syncCommand()}},
		{"Learn and set up", []command{demoCommand(), rulesCommand(), evalCommand(), completionCommand()}},
	}
}

// root returns Sentinel itself, as the command that all others are below.
func root() command {
	c := command{name: programName}
	for _, g := range groups() {
		c.subcommands = append(c.subcommands, g.commands...)
	}
	return c
}

// exitStatus is the error of a command that did not pass, and has already said why. Its value is the exit code.
type exitStatus finding.Verdict

func (s exitStatus) Error() string { return finding.Verdict(s).String() }

const (
	errFailed    = exitStatus(finding.Failed)
	errUnchecked = exitStatus(finding.Unchecked)
)

// exitWith returns the error that ends a command with a verdict, which is nil if it passed.
func exitWith(verdict finding.Verdict) error {
	if verdict == finding.Passed {
		return nil
	}
	return exitStatus(verdict)
}

// badUsage is the exit code for a command line or an input that cannot be used.
const badUsage = 2

// Run runs a command line, tells the user of any error, and returns the exit code.
func Run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cancelExit := context.AfterFunc(ctx, exitAfterGracePeriod)
	defer cancelExit()

	err := dispatch(ctx, args)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	printError(err)
	switch {
	case len(args) > 0 && args[0] == hookName:
		return 0 // exit code 2 would make Claude Code drop the user's prompt
	case ctx.Err() != nil:
		return int(finding.Unchecked)
	default:
		return badUsage
	}
}

// exitAfterGracePeriod ends a process that has not stopped soon after a signal, since classifying a huge input does
// not look at the context. The servers that were started end too, through their supervisor.
func exitAfterGracePeriod() {
	const gracePeriod = 15 * time.Second
	time.AfterFunc(gracePeriod, func() { os.Exit(int(finding.Unchecked)) })
}

// dispatch runs the command that args name.
func dispatch(ctx context.Context, args []string) error {
	if len(args) > 0 && strings.HasPrefix(args[0], completeRequest) {
		printCandidates(strings.TrimPrefix(args[0], completeRequest), args[1:])
		return nil
	}
	sentinel := root()
	line, err := parseCommandLine(sentinel, args)
	if err != nil {
		return err
	}
	app := &cli.App{
		Name:                      programName,
		Version:                   buildDescription(),
		CustomAppHelpTemplate:     mainHelp(),
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              addHelpHint,
		Commands:                  sentinel.forParser(programName, line).Subcommands,
	}
	return app.RunContext(ctx, append([]string{programName}, line.parserArgs...))
}

// forParser returns c as the flag parser wants it. path is its full name, such as "sentinel runs show".
func (c command) forParser(path string, line commandLine) *cli.Command {
	parsed := &cli.Command{
		Name:            c.name,
		Usage:           c.summary,
		HideHelpCommand: true,
		OnUsageError:    addHelpHint,
	}
	if path != programName {
		parsed.Description = c.description()
	}
	if c.subcommands != nil {
		parsed.UsageText = path + " COMMAND [options] [arguments]"
		for _, sub := range c.subcommands {
			parsed.Subcommands = append(parsed.Subcommands, sub.forParser(path+" "+sub.name, line))
		}
		return parsed
	}
	parsed.UsageText = path + " [options] " + c.operands
	parsed.Flags = c.allFlags()
	parsed.Action = func(flags *cli.Context) error {
		if dir := flags.String("dir"); dir != "" {
			if err := os.Chdir(dir); err != nil {
				return err
			}
		}
		// The state is opened after the chdir, since $SENTINEL_STATE_DIR may be a relative path.
		return c.run(&invocation{Context: flags, commandLine: line, ctx: flags.Context, state: state.Open()})
	}
	return parsed
}

func addHelpHint(c *cli.Context, err error, isCommand bool) error {
	if isCommand {
		return hint.With(err, helpAdvice(c.Command.HelpName))
	}
	return hint.With(err, helpAdvice(programName))
}
