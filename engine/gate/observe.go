package gate

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/drift"
	"github.com/sentinel/sentinel/engine/internal/lockfile"
	"github.com/sentinel/sentinel/engine/internal/pin"
	"github.com/sentinel/sentinel/engine/probe"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/surface"
	"github.com/sentinel/sentinel/rules"
)

// sighting is what one server declared.
type sighting struct {
	*project.Server
	code      *pin.Launch // nil if it was not resolved
	pin       pin.Pin
	target    *project.Target // exactly what was started
	resources bool
	queueing  time.Duration
	raw       surface.Surface
	surface   surface.Surface // with its varying parts masked
	withheld  surface.Surface // by the proxy, for Approve to review
	err       error
}

// observe probes servers that were admitted, but none whose code is not what
// lock pins. It returns those that answered, and adds the rest to r.
func (g *Gate) observe(ctx context.Context, r *finding.Report, lock *lockfile.Lock, servers []*project.Server) []sighting {
	resolved := g.each(r, g.unseen(lock, servers), func(s *sighting) {
		// What the user typed out is not the locked server, even under its name.
		if entry, locked := lock.Servers[s.Name]; locked && len(s.Sources) > 0 {
			g.resolve(ctx, s, entry.Pin, pin.AsWritten)
		}
	})
	g.noteUnpinned(r, resolved)
	return g.startAll(ctx, r, slices.DeleteFunc(resolved, func(s sighting) bool {
		stranger := otherCode(lock, s.Name, s.pin)
		if s.code == nil || stranger == nil {
			return false
		}
		stranger.Message += ", so it was not started"
		r.Add(g.atConfig(s.Server, *stranger))
		return true
	}))
}

func (g *Gate) unseen(lock *lockfile.Lock, servers []*project.Server) []sighting {
	all := make([]sighting, len(servers))
	for i, s := range servers {
		all[i] = sighting{Server: s, resources: s.Resources || lock.Servers[s.Name].Resources}
		if s.Launch.URL != "" {
			all[i].queueing = time.Duration(len(servers)) * g.opts.Queueing
		}
		if g.opts.Resources != nil {
			all[i].resources = *g.opts.Resources
		}
	}
	return all
}

func (g *Gate) startAll(ctx context.Context, r *finding.Report, agreed []sighting) []sighting {
	done := g.startProgress(agreed)
	seen := g.each(r, agreed, func(s *sighting) {
		defer done(s.Name)
		g.start(ctx, s)
	})
	for _, s := range seen {
		r.Checked = append(r.Checked, s.Name)
	}
	return seen
}

// each takes one step for all sightings at once. It returns those that it did not fail for, and adds the rest to r.
func (g *Gate) each(r *finding.Report, all []sighting, step func(*sighting)) []sighting {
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
	return slices.DeleteFunc(all, func(s sighting) bool {
		if s.err != nil {
			g.unchecked(r, s.Server, s.err)
		}
		return s.err != nil
	})
}

func (g *Gate) probeOptions(s sighting) probe.Options {
	timeout := cmp.Or(g.opts.Timeout, s.Timeout, probe.DefaultTimeout) + s.queueing
	return probe.Options{Timeout: timeout, Resources: s.resources, Transport: g.opts.Transport}
}

func (g *Gate) startProgress(servers []sighting) (done func(name string)) {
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

// surfacesOf returns what was seen, and the locked surface of every other
// server, so that a server is judged alike alone and with the rest.
func surfacesOf(lock *lockfile.Lock, seen []sighting) map[string]surface.Surface {
	surfaces := map[string]surface.Surface{}
	for name, entry := range lock.Servers {
		surfaces[name] = entry.Surface
	}
	for _, s := range seen {
		surfaces[s.Name] = s.surface
	}
	return surfaces
}

// inVaryingParts returns what the rules find in the text that the mask hides.
func (s sighting) inVaryingParts() []finding.Finding {
	if len(s.Varying) == 0 {
		return nil
	}
	found := drift.NewCatalogue(map[string]surface.Surface{s.Name: s.raw}).Compare(s.Name, s.surface)
	return slices.DeleteFunc(found, func(f finding.Finding) bool { return f.Severity < rules.Security })
}
