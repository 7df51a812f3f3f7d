package baseline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/launch"
	"github.com/sentinel/sentinel/engine/launch/pin"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/probe"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/rules"
)

// Observation is what one server declared.
type Observation struct {
	*project.Server
	Approval launch.Approval // the grounds on which the server may be resolved and started
	Code     launch.Code     // nil if it was not resolved
	Pin      lockfile.Pin
	Target   *launch.Target // exactly what was started
	Probe    probe.Options
	Raw      surface.Surface
	Surface  surface.Surface // with its varying parts masked
	Withheld surface.Surface // by the proxy, for a person to review
	Err      error
}

// NewObservation returns a server that is yet to be probed. A timeout of zero leaves that to sentinel.yaml.
func (t Baseline) NewObservation(s *project.Server, timeout time.Duration) Observation {
	return Observation{Server: s, Approval: launch.ByLock(t.Lock), Probe: probe.Options{
		Timeout: cmp.Or(timeout, s.Timeout, probe.DefaultTimeout), Resources: s.Resources || t.Lock.Servers[s.Name].Resources,
	}}
}

// Resolve finds the code that a server's launch stands for, and runs none of it.
func (s *Observation) Resolve(ctx context.Context, aim pin.Aim) {
	s.Code, s.Err = launch.ReadCode(s.Server)
	if s.Err != nil {
		return
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.Probe.Timeout, fmt.Errorf("its registry gave no answer in %s", s.Probe.Timeout))
	defer cancel()
	s.Pin, s.Err = launch.Resolve(ctx, s.Server, s.Approval, aim)
}

// Start starts the server on the grounds of its Approval, and reads its surface.
func (s *Observation) Start(ctx context.Context, opts launch.Options) {
	s.Target, s.Err = launch.Prepare(s.Server, s.Approval, opts)
	if s.Err != nil {
		return
	}
	s.Raw, s.Err = s.Target.Probe(ctx, s.Probe)
	s.Surface = s.Varying.Mask(s.Raw)
}

// SurfacesOf returns what was seen, and the locked surface of every other
// server, so that a server is judged alike alone and with the rest.
func SurfacesOf(lock *lockfile.Lock, seen []Observation) map[string]surface.Surface {
	surfaces := map[string]surface.Surface{}
	for name, entry := range lock.Servers {
		surfaces[name] = entry.Surface
	}
	for _, s := range seen {
		surfaces[s.Name] = s.Surface
	}
	return surfaces
}

// VaryingFindings returns what the rules find in the text that the mask hides.
func (s Observation) VaryingFindings() []finding.Finding {
	if len(s.Varying) == 0 {
		return nil
	}
	found := drift.NewClassifier(map[string]surface.Surface{s.Name: s.Raw}).Compare(s.Name, s.Surface)
	return slices.DeleteFunc(found, func(f finding.Finding) bool {
		return f.Severity < rules.Security || f.Rule == rules.Oversize // which the masked surface has too
	})
}

// WorstByItem returns the worst finding on each item, by its path.
func WorstByItem(found []finding.Finding) map[tree.Pointer]finding.Finding {
	worst := map[tree.Pointer]finding.Finding{}
	for _, f := range found {
		at := append(tree.Pointer(f.Path).Tokens(), "", "")
		path := surface.Item{Kind: surface.Kind(at[0]), Name: at[1]}.Path()
		if was, met := worst[path]; !met || f.Severity > was.Severity {
			worst[path] = f
		}
	}
	return worst
}
