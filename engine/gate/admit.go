package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/hint"
	"github.com/sentinel/sentinel/engine/internal/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/rules"
)

const launchPath = "/launch"

// identity returns the finding on a launch that lock does not hold, or nil.
func identity(lock *lockfile.Lock, name string, launch project.Launch) *finding.Finding {
	entry, locked := lock.Servers[name]
	if locked && entry.Launch.Equal(launch) {
		return nil
	}
	f := finding.New(rules.NotLocked, name, launchPath, "a new server")
	f.Evidence, _, _ = strings.Cut(launch.String(), "\n")
	if locked {
		f = finding.New(rules.LaunchChanged, name, launchPath, "the launch differs from the approved one")
		f.Evidence, f.Old = strings.Join(changedFields(entry.Launch, launch), ", "), entry.Launch.String()
	}
	f.New = launch.String()
	return &f
}

func changedFields(old, new project.Launch) (names []string) {
	was, is := maps.Collect(old.Fields()), maps.Collect(new.Fields())
	either := maps.Clone(was)
	maps.Copy(either, is)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(either)), func(name string) bool { return was[name] == is[name] })
}

// usable reports whether a server's config allows a probe, and adds to r what
// there is to say about that config.
func (g *Gate) usable(r *finding.Report, s *project.Server) bool {
	for _, secret := range s.Secrets {
		advice := "its client expands no variables, so keep that file out of version control"
		if reference := s.Reference(secret.Variable); reference != "" {
			advice = "write " + reference + " there instead"
		}
		r.Add(g.atConfig(s, finding.New(rules.LiteralSecret, s.Name, launchPath+"/"+secret.Field, "the config holds a literal secret; %s", advice)))
	}
	switch {
	case s.Disabled:
		r.Add(g.atConfig(s, finding.New(rules.ServerDisabled, s.Name, launchPath, "the server is disabled, and was not started")))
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
	if lock == nil || s.Disabled {
		return usable
	}
	stranger := identity(lock, s.Name, s.Launch)
	if stranger == nil {
		return usable
	}
	// A launch that could not be read in full cannot be said to differ.
	if usable || stranger.Rule == rules.NotLocked {
		stranger.Message += ", so it was not started"
		if stranger.Rule == rules.NotLocked {
			stranger.Message = "the server is not in the lock, so it was not started"
		}
		r.Add(g.atConfig(s, *stranger))
	}
	return false
}

func (g *Gate) unchecked(r *finding.Report, s *project.Server, cause error) {
	r.Incomplete = append(r.Incomplete, finding.Incomplete{Server: s.Name, Reason: cause.Error(), Hint: hint.Of(cause), Location: g.configLine(s)})
}

// undeclared reports a locked server that no config declares.
func (g *Gate) undeclared(r *finding.Report, lock *lockfile.Lock, name string) {
	at := g.inProject(project.LockFile, lock.Line(name, ""))
	if config := lock.Servers[name].Config; config != "" {
		r.Incomplete = append(r.Incomplete, finding.Incomplete{
			Server: name, Reason: fmt.Sprintf("it was approved from %s, and no config that was read declares it", config),
			Hint: fmt.Sprintf("pass that file with --config, or drop the server by approving %q", name), Location: at,
		})
		return
	}
	r.Add(removal(name, at))
}

func removal(name string, at finding.Location) finding.Finding {
	f := finding.New(rules.ServerRemoved, name, launchPath, "the server is gone")
	f.Location = at
	return f
}
