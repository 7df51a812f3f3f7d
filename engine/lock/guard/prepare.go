package guard

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sentinel/sentinel/engine/launch"
	"github.com/sentinel/sentinel/engine/launch/pin"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/probe"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/rules"
)

// Prepared is a server that the proxy may start, as it was approved.
type Prepared struct {
	Target *launch.Target
	Probe  probe.Options
	Era    surface.Era // in which the server was locked

	name  string
	entry lockfile.Entry // that approved the server
}

// MismatchError reports a server whose launch or code is not the approved one.
type MismatchError struct {
	Rule    rules.ID
	Remedy  string // if an approval may not be enough
	message string
}

func (e *MismatchError) Error() string {
	return fmt.Sprintf("%s: %s, so it was not started", e.Rule, e.message)
}

// SetupError reports a server that its config or the environment keeps from starting. No server wrote its text.
type SetupError struct{ error }

func (e SetupError) Unwrap() error { return e.error }

// Prepare returns the named server ready to start, if the lock holds its launch and its code. Otherwise it returns a
// [MismatchError]. In a provisional view, it first pins a server that has not been seen before.
func (g *Guard) Prepare(ctx context.Context, name string) (*Prepared, error) {
	v := g.viewForStart()
	server := v.Project.Server(name)
	if server == nil {
		return nil, errors.New("the server is no longer configured")
	}
	if server.Problem != nil {
		return nil, SetupError{server.Problem}
	}
	if _, locked := v.Lock.Servers[name]; !locked && v.provisional {
		var err error
		v, err = g.pinAtFirstSight(ctx, v, server)
		if err != nil {
			return nil, err
		}
	}
	if mismatch := baseline.LaunchMismatch(v.Lock, name, server.Launch); mismatch != nil {
		return nil, hint.With(&MismatchError{Rule: mismatch.Rule, message: mismatch.Message}, `run "sentinel approve"`)
	}
	if err := g.checkEnvironment(server.Launch); err != nil {
		return nil, err
	}
	o := v.NewObservation(server, g.opts.Timeout)
	if err := g.checkPin(ctx, v, o); err != nil {
		return nil, err
	}
	target, err := launch.Prepare(server, launch.ByLock(v.Lock), g.launchOptions())
	if err != nil {
		return nil, SetupError{err}
	}
	entry := v.Lock.Servers[name]
	return &Prepared{Target: target, Probe: o.Probe, Era: entry.Surface.Era(), name: name, entry: entry}, nil
}

func (g *Guard) launchOptions() launch.Options {
	return launch.Options{State: g.opts.State, ForProxy: true}
}

// checkPin asks the registry, once for each pin, whether the locked version still has the locked hash. With no answer
// that version is started anyway, so that local servers work offline. A copy that is known to have the hash needs no
// registry, whose answer would only delay the client.
func (g *Guard) checkPin(ctx context.Context, v *View, o baseline.Observation) error {
	locked := v.Lock.Servers[o.Name].Pin
	if _, checked := g.checkedPins.Load(locked.String()); checked || locked.IsZero() {
		return nil
	}
	if code, err := launch.ReadCode(o.Server); err == nil && code.IsInstalled(o.Name, locked) {
		return nil
	}
	const registryTimeout = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	o.Resolve(ctx, pin.Locked)
	if o.Code == nil {
		return SetupError{o.Err} // the launch could not be expanded, so no registry was asked
	}
	if o.Err != nil {
		g.opts.Log.Warn("its registry did not confirm the hash of the locked version, which is started as it is",
			"server", o.Name)
	} else if mismatch := baseline.PinMismatch(v.Lock, o.Name, o.Pin); mismatch != nil {
		return hint.With(&MismatchError{Rule: mismatch.Rule, message: mismatch.Message}, `run "sentinel verify"`)
	}
	g.checkedPins.Store(locked.String(), true)
	return nil
}

// pinAtFirstSight probes a server of a project that has no lock, stores what it saw, and returns the view that holds
// it.
func (g *Guard) pinAtFirstSight(ctx context.Context, v *View, server *project.Server) (*View, error) {
	o := v.NewObservation(server, g.opts.Timeout)
	o.Approval = launch.AtFirstSight(lockfile.Pin{})
	o.Resolve(ctx, pin.AsWritten)
	if o.Err != nil {
		return nil, o.Err
	}
	o.Approval = launch.AtFirstSight(o.Pin)
	o.Start(ctx, g.launchOptions())
	if o.Err != nil {
		return nil, o.Err
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	last := g.snapshot.Load()
	if !last.view.provisional {
		return last.view, nil // a lock has been written during the probe
	}
	entry := lockfile.Entry{Launch: o.Launch, Pin: o.Pin, Resources: o.Probe.Resources, Surface: o.Surface}
	lock, err := g.local.addFirstSight(o.Name, entry)
	if err != nil {
		return nil, fmt.Errorf("failed to store the server as first seen: %w", err)
	}
	g.opts.Log.Info("pinned as first seen, at {root}", "server", o.Name, "root", lock.Servers[o.Name].Surface.Root())
	next := *last
	next.view = &View{
		Baseline:    baseline.Baseline{Project: last.view.Project, Lock: lock},
		lockHash:    lock.Hash(),
		only:        last.view.only,
		provisional: true,
		pending:     last.view.pending,
	}
	g.snapshot.Store(&next)
	return next.view, nil
}

// Allows reports whether a server that is running is still the approved one. An edit of its config that nobody has
// approved does not end the server, and only keeps it from starting again.
func (v *View) Allows(running *Prepared) bool {
	if v.Project.Server(running.name) == nil {
		return false
	}
	was, is := running.entry, v.Lock.Servers[running.name]
	return is.Launch.Equal(was.Launch) && is.Pin.Equal(was.Pin) && is.Resources == was.Resources
}
