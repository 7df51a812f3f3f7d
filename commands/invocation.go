package commands

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/engine/report"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/rules"
)

// invocation is one run of a command.
type invocation struct {
	*cli.Context
	commandLine
	state state.Dir
}

func (in *invocation) usage(problem string) error {
	return hint.New(problem, in.Command.UsageText)
}

func (in *invocation) format() (report.Format, error) {
	format, err := report.ParseFormat(in.String("format"))
	if err != nil {
		return "", fmt.Errorf("--format: %w", err)
	}
	return format, nil
}

// wantsJSON reads the format of a command whose output is not a report.
func (in *invocation) wantsJSON() (bool, error) {
	format, err := in.format()
	if err == nil && format != report.Text && format != report.JSON {
		err = fmt.Errorf("--format: %s writes text or json", in.Command.Name)
	}
	return format == report.JSON, err
}

// session is a gate, with the flags that say how to report on it.
type session struct {
	*invocation
	gate      *gate.Gate
	output    report.Format
	threshold rules.Severity
	reviewed  bool // the user has already read the findings
}

// open checks every flag before anything is started.
func (in *invocation) open() (*session, error) {
	opts := gate.Options{
		State:   in.state,
		Configs: in.StringSlice("config"), Timeout: in.Duration("timeout"), Progress: progress(), Log: logger,
		Base: in.String("base"), CrossCheck: in.Bool("cross-check"), Skip: !in.Bool("no-skip") && !scheduled(),
	}
	// An unset variable in a workflow must not turn the base off.
	if in.IsSet("base") && opts.Base == "" {
		return nil, errors.New("--base needs a revision")
	}
	if in.IsSet("resources") {
		opts.Resources = new(in.Bool("resources"))
	}
	if name := filepath.Base(in.String("sarif")); name == gate.LockFile || name == gate.SettingsFile {
		return nil, fmt.Errorf("--sarif would overwrite %s", name)
	}
	s := &session{invocation: in}
	var err error
	if s.output, err = in.format(); err != nil {
		return nil, err
	}
	if s.gate, err = gate.Open(".", opts); err != nil {
		return nil, err
	}
	if s.threshold = s.gate.Threshold(); in.IsSet("fail-on") {
		if s.threshold, err = rules.ParseThreshold(in.String("fail-on")); err != nil {
			return nil, fmt.Errorf("--fail-on: %w", err)
		}
	}
	return s, nil
}

// finish prints a report and returns its verdict.
func (s *session) finish(r *finding.Report, next ...report.Step) error {
	if i := slices.IndexFunc(r.Findings, func(f finding.Finding) bool { return f.Severity == rules.Security }); i >= 0 {
		next = append(next, report.Step{Purpose: "to learn why", Command: []string{"sentinel", "rules", string(r.Findings[i].Rule)}})
	}
	run := report.Run{Report: r, Verdict: r.Verdict(s.threshold), Next: next, Version: version(), Colour: colour(os.Stdout), Reviewed: s.reviewed}
	if err := run.Write(os.Stdout, s.output); err != nil {
		return err
	}
	if path := s.String("sarif"); path != "" {
		var sarif bytes.Buffer
		if err := run.Write(&sarif, report.SARIF); err != nil {
			return err
		}
		if err := report.WriteFile(path, sarif.Bytes()); err != nil {
			return err
		}
	}
	tellRunner(run)
	return status(run.Verdict)
}

func status(verdict finding.Verdict) error {
	if verdict == finding.Passed {
		return nil
	}
	return Status(verdict)
}

// again returns a command line for the same project, and the given servers.
func (in *invocation) again(command string, servers []string, flags ...string) []string {
	line := []string{"sentinel", command}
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

func (in *invocation) project() (*gate.Gate, error) {
	return gate.Open(".", gate.Options{State: in.state, Configs: in.StringSlice("config")})
}

// untilInterrupted is for work that heeds no context, and that a kill does no harm.
func (in *invocation) untilInterrupted(work func() error) error {
	ctx, done := in.Context.Context, make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// explain says why nothing was done, and offers the steps if the launch is to blame.
func explain(r *finding.Report, unapproved ...report.Step) error {
	run := report.Run{Report: r, Verdict: r.Verdict(rules.Identity), Colour: colour(os.Stderr)}
	if finding.Worst(r.Findings) == rules.Identity {
		run.Next = unapproved
	}
	return cmp.Or(run.Write(os.Stderr, report.Text), status(run.Verdict))
}
