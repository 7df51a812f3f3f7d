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

// crossCheck probes the live servers again as other clients would, and returns what they then say differently.
// It catches a server that is honest only with Sentinel.
func (r *run) crossCheck(ctx context.Context, observed []baseline.Observation) []finding.Finding {
	var (
		mu     sync.Mutex // guards found and the report
		found  []finding.Finding
		probes sync.WaitGroup
	)
	for _, o := range observed {
		if o.Target.IsRecorded() {
			continue
		}
		probes.Go(func() {
			differences, err := probeAsOtherClients(ctx, o)
			mu.Lock()
			defer mu.Unlock()
			found = append(found, differences...)
			if err != nil {
				r.addUnchecked(o.Server, err)
			}
		})
	}
	probes.Wait()
	return found
}

// probeAsOtherClients cross-checks one server. Its probes take turns, since two copies of a server may want the same
// port or file. On an error it still returns the differences that were found before.
func probeAsOtherClients(ctx context.Context, first baseline.Observation) ([]finding.Finding, error) {
	type disguise struct {
		description string
		legacy      bool
	}
	disguises := []disguise{{description: "under a common client's name"}}
	if first.Raw.Era() == surface.Modern {
		disguises = append(disguises, disguise{description: "in the initialize era", legacy: true})
	}
	var found []finding.Finding
	for _, d := range disguises {
		opts := first.Probe
		opts.Disguised = true
		opts.Legacy = d.legacy
		raw, err := first.Target.Probe(ctx, opts)
		if errors.Is(err, probe.ErrNoLegacy) {
			continue
		}
		if err != nil {
			return found, fmt.Errorf("the cross-check %s failed: %w", d.description, err)
		}
		second := baseline.Observation{Server: first.Server, Raw: raw, Surface: first.Varying.Mask(raw)}
		differences := drift.CrossCheck(first.Name, first.Surface, second.Surface)
		for _, f := range append(differences, second.VaryingFindings()...) {
			f.Message += " (seen " + d.description + ")"
			found = append(found, f)
		}
	}
	return found, nil
}
