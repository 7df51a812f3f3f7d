package gate

import (
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/rules"
)

// run is one command's pass over some servers. Its methods are the stages that all commands share,
// and each adds to the report the servers that it leaves out.
type run struct {
	project *project.Project
	opts    Options
	report  *finding.Report
}

func (g *Gate) newRun() *run {
	return &run{project: g.project, opts: g.opts, report: new(finding.Report)}
}

// addAtConfig reports a finding at the line that declares its server.
func (r *run) addAtConfig(s *project.Server, f finding.Finding) {
	r.report.Add(r.project.AtConfig(s, f))
}

// addUnchecked reports that a server could not be checked.
func (r *run) addUnchecked(s *project.Server, cause error) {
	r.report.Incomplete = append(r.report.Incomplete, finding.Incomplete{
		Server:   s.Name,
		Reason:   cause.Error(),
		Hint:     hint.Of(cause),
		Location: r.project.ServerLocation(s),
	})
}

// finish sorts the report, and makes sure that a run which checked nothing does not pass.
func (r *run) finish() *finding.Report {
	report := r.report
	outcomes := len(report.Checked) + len(report.Incomplete) +
		len(report.Approved) + len(report.Agreed) + len(report.Refused)
	if outcomes == 0 && finding.Worst(report.Findings) < rules.Identity {
		report.Incomplete = append(report.Incomplete, r.nothingChecked())
	}
	report.Sort()
	return report
}

func (r *run) nothingChecked() finding.Incomplete {
	nothing := finding.Incomplete{Location: r.project.Location(project.LockFile, 1)}
	switch {
	case len(r.report.Skipped) > 0:
		nothing.Reason = "every server was skipped, so nothing was checked"
	case len(r.project.Servers) == 0:
		nothing.Reason = baseline.ErrNoServers.Error()
		nothing.Hint = `add one to .mcp.json or sentinel.yaml, or name a user-level file with --config`
	default:
		nothing.Reason = "no server was left to check"
	}
	return nothing
}

// locate points each finding that has no location yet at its item in the lock, or else at its server's config.
func locate(p *project.Project, lock *lockfile.Lock, found []finding.Finding) {
	lockFile := p.Location(project.LockFile, 1)
	for i, f := range found {
		if f.File != "" {
			continue
		}
		found[i].Location = lockFile
		if _, locked := lock.Servers[f.Server]; locked {
			found[i].Line = lock.Line(f.Server, f.Path)
		} else if s := p.Server(f.Server); s != nil {
			found[i].Location = p.ServerLocation(s)
		}
	}
}
