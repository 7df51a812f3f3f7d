// Package baseline compares a project and its servers with a lock, and says what it finds as findings.
//
// The gate and the proxy both judge through this package, so that they cannot disagree about a server. It keeps no
// state and enforces nothing: the gate turns its findings into a verdict, and package guard into what the proxy serves.
//
// A [Baseline] is a project with the lock that it is held to. For one server, the steps are:
//
//  1. [LaunchMismatch] and [PinMismatch] check that it is the approved server, before any of its code runs.
//  2. An [Observation] has package launch start the server, and holds what the probe saw.
//  3. [Baseline.Review] classifies the drift from the lock, audits the surface, and excuses what is accepted or waived.
//
// [CompareLocks] and [Baseline.BranchChanges] judge one lock against another, and start nothing. [Baseline.PolicyGaps],
// [Baseline.UnmatchedFilters] and [Baseline.NameCollisions] check sentinel.yaml against the locked tools.
package baseline

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/rules"
)

// Baseline is a project's servers and settings, with the lock that they are held to. That need not be the project's own
// lock: it may be a base branch's, for example.
type Baseline struct {
	Project *project.Project
	Lock    *lockfile.Lock
}

// ErrNoServers reports a project that has nothing to lock.
var ErrNoServers = errors.New("no MCP server is configured here")

// ErrNoLock reports a project that was never approved.
var ErrNoLock = hint.New("no "+project.LockFile+" here", `run "sentinel approve"`)

// ReadLock returns the lock of a project, or nil if it has none.
func ReadLock(p *project.Project) (*lockfile.Lock, error) {
	lock, err := lockfile.Read(p.LockPath())
	switch {
	case err == nil:
		return lock, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil //nolint:nilnil // having no lock is a state, not a fault
	case errors.As(err, new(*fs.PathError)):
		return nil, err
	case errors.As(err, new(*lockfile.NewerError)):
		return nil, hint.With(err, "upgrade Sentinel")
	default:
		return nil, hint.With(err, `restore it from git (in a merge, take either side), then run "sentinel approve"`)
	}
}

// ServerNames returns the sorted names of all servers that are in a config or in the lock.
func (b Baseline) ServerNames() []string {
	names := slices.Collect(maps.Keys(b.Lock.Servers))
	for _, server := range b.Project.Servers {
		names = append(names, server.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Excuse turns the findings that the lock accepts or sentinel.yaml waives into notes. It changes found in place, and
// returns it.
func (b Baseline) Excuse(found []finding.Finding) []finding.Finding {
	for i, f := range found {
		found[i] = b.excuse(f)
	}
	return found
}

func (b Baseline) excuse(f finding.Finding) finding.Finding {
	reason, accepted := b.Lock.Servers[f.Server].Accepts(string(f.Rule), f.Path, f.Hash)
	if accepted && f.Severity == rules.Security {
		return markAccepted(f, reason)
	}
	if waiver, waived := b.Project.Settings.WaiverOf(f); waived {
		return f.Excused(finding.Waived, "waived: "+redact.Known{}.Text(waiver.Reason))
	}
	return f
}

func markAccepted(f finding.Finding, reason string) finding.Finding {
	return f.Excused(finding.Accepted, "accepted: "+redact.Known{}.Text(reason))
}

// settingsLine returns the location of a line of sentinel.yaml.
func (b Baseline) settingsLine(line int) finding.Location {
	return b.Project.Location(project.SettingsFile, line)
}
