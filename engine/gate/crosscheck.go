package gate

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/mcp/probe"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// crossCheck probes the live servers again as others would, and reports what they say differently.
func (g *Gate) crossCheck(ctx context.Context, r *finding.Report, seen []baseline.Observation) (found []finding.Finding) {
	var (
		mu     sync.Mutex
		probes sync.WaitGroup
	)
	for _, s := range seen {
		if s.Target.IsRecorded() {
			continue
		}
		probes.Go(func() {
			differences, err := g.otherFaces(ctx, s)
			mu.Lock()
			defer mu.Unlock()
			if found = append(found, differences...); err != nil {
				g.unchecked(r, s.Server, err)
			}
		})
	}
	probes.Wait()
	return found
}

// otherFaces probes one at a time, since two copies of a server may want the same port or file.
func (g *Gate) otherFaces(ctx context.Context, s baseline.Observation) (found []finding.Finding, err error) {
	opts := s.Probe
	opts.Disguised = true
	observers := []string{"under a common client's name"}
	if s.Raw.Era() == surface.Modern {
		observers = append(observers, "in the initialize era")
	}
	for i, observer := range observers {
		opts.Legacy = i > 0
		face, err := s.Target.Probe(ctx, opts)
		if errors.Is(err, probe.ErrNoLegacy) {
			continue
		} else if err != nil {
			return found, fmt.Errorf("the cross-check %s failed: %w", observer, err)
		}
		other := baseline.Observation{Server: s.Server, Raw: face, Surface: s.Varying.Mask(face)}
		differences := append(drift.CrossCheck(s.Name, s.Surface, other.Surface), other.VaryingFindings()...)
		for _, f := range differences {
			f.Message += " (seen " + observer + ")"
			found = append(found, f)
		}
	}
	return found, nil
}
