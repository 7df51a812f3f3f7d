// Package guard decides which servers the proxy starts, and which of their definitions it serves.
package guard

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/launch"
	"github.com/sentinel/sentinel/engine/launch/pin"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/probe"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/rules"
)

// Guard holds running servers to the lock and the settings, and follows both as they change.
type Guard struct {
	root      string
	memory    LocalState
	opts      Options
	reading   atomic.Pointer[reading]
	reloading sync.Mutex
	verified  sync.Map // the pins that a registry has confirmed, as text
}

// View is the servers, their settings and the lock at one time. It never changes.
type View struct {
	baseline.Baseline
	provisional bool
	waiting     []finding.Finding // the notes on changes that are not in force

	hashed sync.Once
	hash   [sha256.Size]byte
}

// Options adjust a guard.
type Options struct {
	State   state.Dir     // holds first sights, and what was last in force
	Configs []string      // config files to read besides the project's own
	Timeout time.Duration // for a server to start and list; if zero, sentinel.yaml decides
	Log     *slog.Logger
}

// New reads the project at root, and its lock.
func New(root string, opts Options) (*Guard, error) {
	gd := &Guard{root: root, memory: LocalStateOf(opts.State, root), opts: opts}
	first, err := gd.read(gd.stampFiles(), nil)
	if err != nil {
		return nil, err
	}
	if len(first.view.Servers()) == 0 {
		return nil, hint.With(baseline.ErrNoServers, "add one to sentinel.yaml, or name the project with -C")
	}
	if first.view.provisional {
		opts.Log.Warn("there is no {file}, so each server is pinned as first seen, "+
			"and only the tools that a policy names are served",
			"file", project.LockFile, "hint", `run "sentinel approve"`)
	}
	gd.reading.Store(first)
	return gd, nil
}

// Gaps notes where the policy or a filter does not fit the lock.
func (w *View) Gaps() []finding.Finding {
	if w.provisional {
		return nil
	}
	return append(w.PolicyGaps(w.ServerNames()), w.UnmatchedFilters(w.ServerNames(), nil)...)
}

// Servers names the servers that are configured and not disabled.
func (w *View) Servers() (names []string) {
	for _, s := range w.Project.Servers {
		if !s.Disabled {
			names = append(names, s.Name)
		}
	}
	return names
}

// LockHash returns that of the lock in force.
func (w *View) LockHash() [sha256.Size]byte {
	w.hashed.Do(func() { w.hash = w.Lock.Hash() })
	return w.hash
}

// DropsLogs reports whether a server's log messages are kept from the client.
func (w *View) DropsLogs(name string) bool {
	s := w.Project.Server(name)
	return s != nil && s.Exposure.DropLogs
}

// Provisional reports whether the lock is only what the proxy first saw.
func (w *View) Provisional() bool { return w.provisional }

// Prepared is how to start a server as it was approved.
type Prepared struct {
	Target *launch.Target
	Probe  probe.Options
	Era    surface.Era // in which it was locked

	server string
	entry  lockfile.Entry
}

// MismatchError reports a server that is not the approved one.
type MismatchError struct {
	Rule rules.ID
	what string
}

func (b *MismatchError) Error() string {
	return fmt.Sprintf("%s: %s, so it was not started", b.Rule, b.what)
}

// Prepare returns the way to start a server, if the lock holds its launch and code.
func (gd *Guard) Prepare(ctx context.Context, name string) (*Prepared, error) {
	w := gd.viewForStart()
	server := w.Project.Server(name)
	switch {
	case server == nil:
		return nil, errors.New("it is no longer configured")
	case server.Problem != nil:
		return nil, server.Problem
	}
	if _, pinned := w.Lock.Servers[name]; !pinned && w.provisional {
		var err error
		if w, err = gd.pinAtFirstSight(ctx, w, server); err != nil {
			return nil, err
		}
	}
	if stranger := baseline.LaunchMismatch(w.Lock, name, server.Launch); stranger != nil {
		return nil, hint.With(&MismatchError{stranger.Rule, stranger.Message}, `run "sentinel approve"`)
	}
	entry := w.Lock.Servers[name]
	s := w.NewObservation(server, gd.opts.Timeout)
	if err := gd.confirmCode(ctx, w, s); err != nil {
		return nil, err
	}
	target, err := launch.Prepare(server, launch.ByLock(w.Lock), launch.Options{State: gd.opts.State, ForProxy: true})
	return &Prepared{Target: target, Probe: s.Probe, Era: entry.Surface.Era(), server: name, entry: entry}, err
}

// confirmCode asks the registry whether the locked version still has its hash.
// With no answer that version is started anyway, so that local servers work offline.
func (gd *Guard) confirmCode(ctx context.Context, w *View, s baseline.Observation) error {
	locked := w.Lock.Servers[s.Name].Pin
	if _, done := gd.verified.Load(locked.String()); done || locked.IsZero() {
		return nil
	}
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if s.Resolve(ctx, pin.Locked); s.Code == nil {
		return s.Err
	}
	if s.Err != nil {
		gd.opts.Log.Warn("its registry did not confirm the hash of the locked version, which is started as it is",
			"server", s.Name)
	} else if stranger := baseline.PinMismatch(w.Lock, s.Name, s.Pin); stranger != nil {
		return hint.With(&MismatchError{stranger.Rule, stranger.Message}, `run "sentinel verify"`)
	}
	gd.verified.Store(locked.String(), true)
	return nil
}

// Allows reports whether a running server is still the approved one. An edit of its
// config that nobody has approved does not end it, and only keeps it from starting again.
func (w *View) Allows(start *Prepared) bool {
	entry := w.Lock.Servers[start.server]
	return w.Project.Server(start.server) != nil &&
		entry.Launch.Equal(start.entry.Launch) && entry.Pin.Equal(start.entry.Pin) && entry.Resources == start.entry.Resources
}

// pinAtFirstSight probes a server of a project that has no lock, and keeps what it saw.
func (gd *Guard) pinAtFirstSight(ctx context.Context, w *View, server *project.Server) (*View, error) {
	s := w.NewObservation(server, gd.opts.Timeout)
	s.Approval = launch.AtFirstSight(lockfile.Pin{})
	s.Resolve(ctx, pin.AsWritten)
	if s.Err != nil {
		return nil, s.Err
	}
	s.Approval = launch.AtFirstSight(s.Pin)
	s.Start(ctx, launch.Options{State: gd.opts.State, ForProxy: true})
	if s.Err != nil {
		return nil, s.Err
	}
	gd.reloading.Lock()
	defer gd.reloading.Unlock()
	last := gd.reading.Load()
	if !last.view.provisional {
		return last.view, nil
	}
	lock, err := gd.memory.addFirstSight(s.Name, lockfile.Entry{Launch: s.Launch, Pin: s.Pin, Resources: s.Probe.Resources, Surface: s.Surface})
	if err != nil {
		return nil, fmt.Errorf("its first sight cannot be kept: %w", err)
	}
	gd.opts.Log.Info("pinned as first seen, at {root}", "server", s.Name, "root", lock.Servers[s.Name].Surface.Root())
	next := *last
	next.view = &View{Baseline: baseline.Baseline{Project: last.view.Project, Lock: lock}, provisional: true, waiting: last.view.waiting}
	gd.reading.Store(&next)
	return next.view, nil
}
