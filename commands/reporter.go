package commands

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/report"
	"github.com/sentinel/sentinel/rules"
)

// reporter prints a gate's report as the flags ask.
type reporter struct {
	format    report.Format
	sarifFile string // if set, also gets the report as SARIF
	threshold rules.Severity
	reviewed  bool // the user has already read the findings
}

// openGate opens the project for a command that reports findings. It checks every flag before anything is started.
func (in *invocation) openGate() (*gate.Gate, *reporter, error) {
	opts := gate.Options{
		State:      in.state,
		Configs:    in.StringSlice("config"),
		Timeout:    in.Duration("timeout"),
		Base:       in.String("base"),
		CrossCheck: in.Bool("cross-check"),
		Skip:       !in.Bool("no-skip") && !isScheduledRun(),
		Log:        logger,
		Progress:   probeProgress(),
	}
	// An unset variable in a workflow must not turn the base off.
	if in.IsSet("base") && opts.Base == "" {
		return nil, nil, errors.New("--base needs a revision")
	}
	if in.IsSet("resources") {
		opts.Resources = new(in.Bool("resources"))
	}
	if name := filepath.Base(in.String("sarif")); name == project.LockFile || name == project.SettingsFile {
		return nil, nil, fmt.Errorf("--sarif would overwrite %s", name)
	}
	format, err := in.format()
	if err != nil {
		return nil, nil, err
	}
	g, err := gate.Open(".", opts)
	if err != nil {
		return nil, nil, err
	}
	out := &reporter{format: format, sarifFile: in.String("sarif"), threshold: g.Threshold()}
	if in.IsSet("fail-on") {
		out.threshold, err = rules.ParseThreshold(in.String("fail-on"))
		if err != nil {
			return nil, nil, fmt.Errorf("--fail-on: %w", err)
		}
	}
	return g, out, nil
}

// finish prints a report with the steps to take next, and returns its verdict as the command's error.
func (out *reporter) finish(r *finding.Report, next ...report.Step) error {
	if i := slices.IndexFunc(r.Findings, func(f finding.Finding) bool { return f.Severity == rules.Security }); i >= 0 {
		explain := []string{programName, "rules", string(r.Findings[i].Rule)}
		next = append(next, report.Step{Purpose: "to learn why", Command: explain})
	}
	run := report.Run{
		Report:   r,
		Verdict:  r.Verdict(out.threshold),
		Next:     next,
		Version:  version(),
		Colour:   useColour(os.Stdout),
		Reviewed: out.reviewed,
	}
	if err := run.Write(os.Stdout, out.format); err != nil {
		return err
	}
	if out.sarifFile != "" {
		var sarif bytes.Buffer
		if err := run.Write(&sarif, report.SARIF); err != nil {
			return err
		}
		if err := report.WriteFile(out.sarifFile, sarif.Bytes()); err != nil {
			return err
		}
	}
	reportToGitHub(run)
	return exitWith(run.Verdict)
}

// explainNotReached says on stderr why a command could not reach its one server, and returns the verdict.
// It suggests the given steps only if the cause is a launch that is not approved.
func explainNotReached(r *finding.Report, ifUnapproved ...report.Step) error {
	run := report.Run{Report: r, Verdict: r.Verdict(rules.Identity), Colour: useColour(os.Stderr)}
	if finding.Worst(r.Findings) == rules.Identity {
		run.Next = ifUnapproved
	}
	if err := run.Write(os.Stderr, report.Text); err != nil {
		return err
	}
	return exitWith(run.Verdict)
}
