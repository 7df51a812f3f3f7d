// Package baseline holds a project to a lock, in the ways that the gate and the
// proxy share, so that they cannot disagree.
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

// Baseline are a project's servers and settings, with a lock, which need not be its own.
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

// ServerNames returns the name of every server in a config or in the lock.
func (t Baseline) ServerNames() []string {
	names := slices.Collect(maps.Keys(t.Lock.Servers))
	for _, s := range t.Project.Servers {
		names = append(names, s.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Excuse turns into notes the findings that the lock accepts or sentinel.yaml waives.
func (t Baseline) Excuse(found []finding.Finding) []finding.Finding {
	for i, f := range found {
		if reason, ok := t.Lock.Servers[f.Server].Accepts(string(f.Rule), f.Path, f.Hash); ok && f.Severity == rules.Security {
			found[i] = accepted(f, reason)
		} else if w, waived := t.Project.Settings.WaiverOf(f); waived {
			found[i] = f.Excused(finding.Waived, "waived: "+redact.Known{}.Text(w.Reason))
		}
	}
	return found
}

func accepted(f finding.Finding, reason string) finding.Finding {
	return f.Excused(finding.Accepted, "accepted: "+redact.Known{}.Text(reason))
}
