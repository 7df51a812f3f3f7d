package gate

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/checkout"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/suggest"
	"github.com/sentinel/sentinel/rules"
)

// Options adjust a gate.
type Options struct {
	State   state.Dir     // holds the ledger, sign-ins and what was last in force
	Configs []string      // config files to read besides the project's own
	Timeout time.Duration // for each probe; if zero, sentinel.yaml decides
	// Resources says whether to list concrete resources. If nil, sentinel.yaml and the lock decide.
	Resources *bool
	// Base is a git revision whose lock and sentinel.yaml overrule those of the working tree.
	Base string
	// HoldCheckout leaves out the launches, acceptances and looser settings that came with a git
	// checkout and have not been reviewed on this machine. It is for commands that run unattended.
	HoldCheckout bool
	// CrossCheck has Verify probe again under a common client's name, and in the other era.
	CrossCheck bool
	// Skip has Verify honour skip_without.
	Skip bool
	// Transport, if set, carries the requests of probes.
	Transport http.RoundTripper
	// Queueing is how long Transport may hold back one server's requests. A remote
	// server gets that much more time for each server that is probed with it.
	Queueing time.Duration
	// Log, if set, is told of problems that do not change the verdict, such as evidence that cannot be kept.
	Log *slog.Logger
	// Progress, if set, is told as probes start and end. Calls do not overlap.
	Progress func(total int, waiting []string)
}

// Gate is a project and its lock.
type Gate struct {
	project *project.Project
	opts    Options
	base    *revision // nil without Options.Base
	// lock returns nil if the project has none. It reads the file on first use,
	// so that a damaged lock stops only what needs it.
	lock func() (*lockfile.Lock, error)
	// waiting has the notes on what Options.HoldCheckout has left out.
	waiting []finding.Finding
}

// Open reads the project that dir belongs to. It starts nothing.
func Open(dir string, opts Options) (*Gate, error) {
	p, err := project.Load(dir, opts.Configs...)
	if err != nil {
		return nil, err
	}
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	g := &Gate{project: p, opts: opts}
	g.lock = sync.OnceValues(func() (*lockfile.Lock, error) { return baseline.ReadLock(p) })
	if opts.Base != "" {
		g.base, err = readRevision(p, opts.Base)
		if err != nil {
			return nil, err
		}
		g.project = g.base.project
	}
	if opts.HoldCheckout {
		return g, g.holdCheckout()
	}
	return g, nil
}

// holdCheckout puts what is in force on this machine in the place of the working tree's lock and settings.
func (g *Gate) holdCheckout() error {
	lock, err := g.lock()
	if err != nil {
		return err
	}
	result := checkout.Review(g.opts.State, g.project, lock)
	g.project = result.Project
	g.waiting = result.Notes()
	g.setLock(result.Lock)
	return nil
}

func (g *Gate) setLock(lock *lockfile.Lock) {
	g.lock = func() (*lockfile.Lock, error) { return lock, nil }
}

func (g *Gate) requireLock() (*lockfile.Lock, error) {
	lock, err := g.lock()
	if lock == nil && err == nil {
		return nil, baseline.ErrNoLock
	}
	return lock, err
}

// lockFor returns the lock that the servers are held to, or nil. A server that the user typed out is held to none.
func (g *Gate) lockFor(servers ...*project.Server) (*lockfile.Lock, error) {
	if !slices.ContainsFunc(servers, isConfigured) {
		return nil, nil //nolint:nilnil // as for a project that has no lock
	}
	return g.lock()
}

// isConfigured reports whether a server comes from a config, and not from the command line.
func isConfigured(s *project.Server) bool { return len(s.Sources) > 0 }

// Root returns the project's directory.
func (g *Gate) Root() string { return g.project.Root }

// Threshold returns the lowest severity that fails this project.
func (g *Gate) Threshold() rules.Severity { return cmp.Or(g.project.Settings.FailOn, rules.Security) }

// Retention returns the bounds on the project's journals.
func (g *Gate) Retention() project.Retention { return g.project.Settings.Retention }

// Waiting returns the notes on what Options.HoldCheckout has left out.
func (g *Gate) Waiting() []finding.Finding { return g.waiting }

// Configured names the servers that the configs declare.
func (g *Gate) Configured() []string {
	var names []string
	for _, s := range g.project.Servers {
		names = append(names, s.Name)
	}
	return names
}

// Servers returns the named servers, or all that Verify would check.
func (g *Gate) Servers(names []string) ([]string, error) {
	lock, err := g.requireLock()
	if err != nil {
		return nil, err
	}
	enabled := slices.DeleteFunc(baselineOf(g.project, lock).ServerNames(), func(name string) bool {
		s := g.project.Server(name)
		return s != nil && s.Disabled
	})
	return chooseServers(names, enabled)
}

// chooseServers returns the named servers, or all that are known if none is named.
func chooseServers(names, known []string) ([]string, error) {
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

func baselineOf(p *project.Project, lock *lockfile.Lock) baseline.Baseline {
	return baseline.Baseline{Project: p, Lock: lock}
}
