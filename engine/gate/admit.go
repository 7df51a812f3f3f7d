package gate

import (
	"errors"
	"fmt"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/checkout"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/rules"
)

// usable reports whether a server's config allows a probe, and adds to r what
// there is to say about that config.
func (g *Gate) usable(r *finding.Report, s *project.Server) bool {
	for _, secret := range s.Secrets {
		advice := "its client expands no variables, so keep that file out of version control"
		if reference := s.Reference(secret.Variable); reference != "" {
			advice = "write " + reference + " there instead"
		}
		r.Add(g.project.AtConfig(s, finding.New(rules.LiteralSecret, s.Name, baseline.LaunchPath+"/"+secret.Field, "the config holds a literal secret; %s", advice)))
	}
	switch {
	case s.Disabled:
		r.Add(g.project.AtConfig(s, finding.New(rules.ServerDisabled, s.Name, baseline.LaunchPath, "the server is disabled, and was not started")))
	case s.Problem != nil:
		g.unchecked(r, s, s.Problem)
	default:
		return true
	}
	return false
}

// admit reports whether a server may be started: lock, if there is one, must hold its launch.
func (g *Gate) admit(r *finding.Report, lock *lockfile.Lock, s *project.Server) bool {
	usable := g.usable(r, s)
	if lock == nil || s.Disabled || errors.Is(s.Problem, checkout.ErrWaiting) {
		return usable
	}
	stranger := baseline.LaunchMismatch(lock, s.Name, s.Launch)
	if stranger == nil {
		return usable
	}
	// A launch that could not be read in full cannot be said to differ.
	if usable || stranger.Rule == rules.NotLocked {
		stranger.Message += ", so it was not started"
		if stranger.Rule == rules.NotLocked {
			stranger.Message = "the server is not in the lock, so it was not started"
		}
		r.Add(g.project.AtConfig(s, *stranger))
	}
	return false
}

func (g *Gate) unchecked(r *finding.Report, s *project.Server, cause error) {
	r.Incomplete = append(r.Incomplete, finding.Incomplete{Server: s.Name, Reason: cause.Error(), Hint: hint.Of(cause), Location: g.project.ServerLocation(s)})
}

// undeclared reports a locked server that no config declares.
func (g *Gate) undeclared(r *finding.Report, lock *lockfile.Lock, name string) {
	at := g.project.Location(project.LockFile, lock.Line(name, ""))
	if config := lock.Servers[name].Config; config != "" {
		r.Incomplete = append(r.Incomplete, finding.Incomplete{
			Server: name, Reason: fmt.Sprintf("it was approved from %s, and no config that was read declares it", config),
			Hint: fmt.Sprintf("pass that file with --config, or drop the server by approving %q", name), Location: at,
		})
		return
	}
	r.Add(baseline.RemovedFinding(name, at))
}
