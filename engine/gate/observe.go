package gate

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/launch"
	"github.com/sentinel/sentinel/engine/launch/pin"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
)

// observe probes servers that were admitted, but none whose code is not what
// lock pins. lock is nil if there is none. It returns those that answered, and adds the rest to r.
func (g *Gate) observe(ctx context.Context, r *finding.Report, lock *lockfile.Lock, servers []*project.Server) []baseline.Observation {
	pending := g.unseen(cmp.Or(lock, lockfile.New()), servers)
	resolved := g.each(r, pending, func(s *baseline.Observation) {
		s.Approval = approvalOf(lock, s.Server)
		// What the user typed out is not the locked server, even under its name.
		if lock != nil && len(s.Sources) > 0 {
			s.Resolve(ctx, pin.AsWritten)
		}
	})
	g.noteUnpinned(r, resolved)
	return g.startAll(ctx, r, slices.DeleteFunc(resolved, func(s baseline.Observation) bool {
		if s.Code == nil {
			return false
		}
		stranger := baseline.PinMismatch(lock, s.Name, s.Pin)
		if stranger == nil {
			return false
		}
		stranger.Message += ", so it was not started"
		r.Add(g.project.AtConfig(s.Server, *stranger))
		return true
	}))
}

// approvalOf returns the grounds on which a server is started outside a review. lock is nil if the project has none.
func approvalOf(lock *lockfile.Lock, s *project.Server) launch.Approval {
	switch {
	case len(s.Sources) == 0:
		return launch.ByCommandLine()
	case lock == nil:
		return launch.WithoutLock()
	default:
		return launch.ByLock(lock)
	}
}

func (g *Gate) unseen(lock *lockfile.Lock, servers []*project.Server) []baseline.Observation {
	all := make([]baseline.Observation, len(servers))
	for i, s := range servers {
		all[i] = g.under(lock).NewObservation(s, g.opts.Timeout)
		all[i].Probe.Transport = g.opts.Transport
		if s.Launch.URL != "" {
			all[i].Probe.Timeout += time.Duration(len(servers)) * g.opts.Queueing
		}
		if g.opts.Resources != nil {
			all[i].Probe.Resources = *g.opts.Resources
		}
	}
	return all
}

func (g *Gate) startAll(ctx context.Context, r *finding.Report, agreed []baseline.Observation) []baseline.Observation {
	done := g.startProgress(agreed)
	seen := g.each(r, agreed, func(s *baseline.Observation) {
		defer done(s.Name)
		s.Start(ctx, launch.Options{State: g.opts.State})
	})
	for _, s := range seen {
		r.Checked = append(r.Checked, s.Name)
	}
	return seen
}

// each takes one step for all sightings at once. It returns those that it did not fail for, and adds the rest to r.
func (g *Gate) each(r *finding.Report, all []baseline.Observation, step func(*baseline.Observation)) []baseline.Observation {
	var steps errgroup.Group
	const atOnce = 32 // most of a step is waiting
	steps.SetLimit(atOnce)
	for i := range all {
		steps.Go(func() error {
			step(&all[i])
			return nil
		})
	}
	_ = steps.Wait() // each failure is in its sighting, and hides no other result
	return slices.DeleteFunc(all, func(s baseline.Observation) bool {
		if s.Err != nil {
			g.unchecked(r, s.Server, s.Err)
		}
		return s.Err != nil
	})
}

func (g *Gate) startProgress(servers []baseline.Observation) (done func(name string)) {
	if g.opts.Progress == nil || len(servers) == 0 {
		return func(string) {}
	}
	var waiting []string
	for _, s := range servers {
		waiting = append(waiting, s.Name)
	}
	g.opts.Progress(len(servers), waiting)
	var mu sync.Mutex
	return func(name string) {
		mu.Lock()
		defer mu.Unlock()
		waiting = slices.DeleteFunc(waiting, func(w string) bool { return w == name })
		g.opts.Progress(len(servers), waiting)
	}
}
