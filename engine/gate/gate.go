// Package gate approves, verifies and audits the servers of a project: it
// takes each from its config through a probe to findings.
//
// Once a project has a lock, the only way to start a configured server whose
// launch is not in it is Approve, after its reviewer has agreed.
package gate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/hint"
	"github.com/sentinel/sentinel/engine/internal/lockfile"
	"github.com/sentinel/sentinel/engine/internal/suggest"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/rules"
)

// Options adjust a gate.
type Options struct {
	Configs []string      // config files to read besides the project's own
	Timeout time.Duration // for each probe; if zero, sentinel.yaml decides
	// Resources says whether to list concrete resources. If nil, sentinel.yaml and the lock decide.
	Resources *bool
	// Base is a git revision whose lock and sentinel.yaml overrule those of the working tree.
	Base string
	// CrossCheck has Verify probe again under a common client's name, and in the other era.
	CrossCheck bool
	// Skip has Verify honour skip_without.
	Skip bool
	// Transport, if set, carries the requests of probes.
	Transport http.RoundTripper
	// Queueing is how long Transport may hold back one server's requests. A remote
	// server gets that much more time for each server that is probed with it.
	Queueing time.Duration
	// Warn, if set, is told when evidence cannot be kept.
	Warn func(error)
	// Progress, if set, is told as probes start and end. Calls do not overlap.
	Progress func(total int, waiting []string)
}

// Gate is a project and its lock.
type Gate struct {
	project *project.Project
	opts    Options
	base    *revision // nil without Options.Base
	// lock is read on first use, so that a damaged one stops only what needs it.
	// It is nil if there is none.
	lock func() (*lockfile.Lock, error)
}

// Open reads the project that dir belongs to. It starts nothing.
func Open(dir string, opts Options) (*Gate, error) {
	p, err := project.Load(dir, opts.Configs...)
	if err != nil {
		return nil, err
	}
	g := &Gate{project: p, opts: opts}
	g.lock = sync.OnceValues(g.readLock)
	if opts.Base != "" {
		if g.base, err = readRevision(p, opts.Base); err != nil {
			return nil, err
		}
		g.project = g.base.project
	}
	return g, nil
}

// Root returns the project's directory.
func (g *Gate) Root() string { return g.project.Root }

// Threshold returns the lowest severity that fails this project.
func (g *Gate) Threshold() rules.Severity { return cmp.Or(g.project.Settings.FailOn, rules.Security) }

func (g *Gate) lockPath() string { return filepath.Join(g.project.Root, project.LockFile) }

func (g *Gate) readLock() (*lockfile.Lock, error) {
	lock, err := lockfile.Read(g.lockPath())
	switch {
	case err == nil:
		return lock, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil //nolint:nilnil // having no lock is a state, not a fault
	case errors.As(err, new(*fs.PathError)):
		return nil, err
	case errors.Is(err, lockfile.ErrNewer):
		return nil, hint.With(fmt.Errorf("%s %w", project.LockFile, err), "upgrade Sentinel")
	default:
		return nil, hint.With(fmt.Errorf("%s %w", project.LockFile, err), `restore it from git (in a merge, take either side), then run "sentinel approve"`)
	}
}

var errNoLock = hint.New("no "+project.LockFile+" here", `run "sentinel approve"`)

func (g *Gate) requireLock() (*lockfile.Lock, error) {
	lock, err := g.lock()
	if lock == nil && err == nil {
		return nil, errNoLock
	}
	return lock, err
}

// known returns the name of every server in a config or in the lock.
func (g *Gate) known(lock *lockfile.Lock) []string {
	names := slices.Collect(maps.Keys(lock.Servers))
	for _, s := range g.project.Servers {
		names = append(names, s.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Has reports whether a config declares a server.
func (g *Gate) Has(name string) bool { return g.project.Server(name) != nil }

// Servers returns the named servers, or all that Verify would check.
func (g *Gate) Servers(names []string) ([]string, error) {
	lock, err := g.requireLock()
	if err != nil {
		return nil, err
	}
	return choose(names, slices.DeleteFunc(g.known(lock), func(name string) bool { return g.Has(name) && g.project.Server(name).Disabled }))
}

// choose returns the named servers, or all that are known if none is named.
func choose(names, known []string) ([]string, error) {
	if len(names) == 0 {
		return known, nil
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no server is named %q%s", name, suggest.Instead(name, known))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

// conclude makes sure that a run which checked nothing does not pass.
func (g *Gate) conclude(r *finding.Report) *finding.Report {
	if len(r.Checked)+len(r.Incomplete)+len(r.Approved)+len(r.Refused) == 0 && finding.Worst(r.Findings) < rules.Identity {
		nothing := finding.Incomplete{Reason: "no server was left to check", Location: g.inProject(project.LockFile, 1)}
		if len(r.Skipped) > 0 {
			nothing.Reason = "every server was skipped, so nothing was checked"
		} else if len(g.project.Servers) == 0 {
			nothing.Reason = "no MCP server is configured here"
			nothing.Hint = `add one to .mcp.json or sentinel.yaml, or name a user-level file with --config`
		}
		r.Incomplete = append(r.Incomplete, nothing)
	}
	r.Sort()
	return r
}
