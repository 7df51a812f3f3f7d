package commands

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/engine/report"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/hint"
)

// invocation is one run of a command: its flags, its operands and the user's state directory.
type invocation struct {
	*cli.Context
	commandLine
	ctx   context.Context // ends on an interrupt
	state state.Dir
}

// usageError returns an error whose hint is the command's usage line.
func (in *invocation) usageError(problem string) error {
	return hint.New(problem, in.Command.UsageText)
}

func (in *invocation) format() (report.Format, error) {
	format, err := report.ParseFormat(in.String("format"))
	if err != nil {
		return "", fmt.Errorf("--format: %w", err)
	}
	return format, nil
}

// wantsJSON reads --format for a command that writes only text or JSON.
func (in *invocation) wantsJSON() (bool, error) {
	format, err := in.format()
	if err != nil {
		return false, err
	}
	if format != report.Text && format != report.JSON {
		return false, fmt.Errorf("--format: %s writes text or json", in.Command.Name)
	}
	return format == report.JSON, nil
}

// printResult writes to stdout either value as JSON, or text.
func printResult(asJSON bool, value any, text string) error {
	if asJSON {
		return report.WriteJSON(os.Stdout, value)
	}
	_, err := fmt.Print(text)
	return err
}

func (in *invocation) reason() string { return strings.TrimSpace(in.String("reason")) }

// openProject opens the project for a command that probes nothing.
func (in *invocation) openProject() (*gate.Gate, error) {
	return gate.Open(".", gate.Options{State: in.state, Configs: in.StringSlice("config")})
}

// followUp returns a command line to suggest, for the same project and configs as this one.
func (in *invocation) followUp(command string, servers []string, flags ...string) []string {
	line := []string{programName, command}
	if dir := in.String("dir"); dir != "" {
		line = append(line, "-C", dir)
	}
	for _, config := range in.StringSlice("config") {
		line = append(line, "--config", config)
	}
	if in.IsSet("resources") {
		line = append(line, "--resources="+strconv.FormatBool(in.Bool("resources")))
	}
	line = append(line, flags...)
	// A name from a config must not become a flag.
	if slices.ContainsFunc(servers, func(name string) bool { return name == "" || name[0] == '-' }) {
		line = append(line, "--")
	}
	return append(line, servers...)
}

// untilInterrupted runs work, but returns at once on an interrupt and leaves work to end with the process.
// It is for work that may not notice the context, and that is safe to kill.
func (in *invocation) untilInterrupted(work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-in.ctx.Done():
		return context.Cause(in.ctx)
	}
}
