package baseline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/launch"
	"github.com/sentinel/sentinel/engine/launch/pin"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/probe"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/rules"
)

// Observation is what one probe saw of one server. [Observation.Resolve] and [Observation.Start] fill it in. They leave
// a failure in Err, so that many servers can be observed at once and no failure hides another server's result.
type Observation struct {
	*project.Server
	Approval launch.Approval // the grounds on which the server may be resolved and started
	Probe    probe.Options

	// Set by Resolve.
	Code launch.Code // nil if the launch was not resolved, or could not be expanded
	Pin  lockfile.Pin

	// Set by Start.
	Target  *launch.Target  // exactly what was started
	Raw     surface.Surface // as the server declared it
	Surface surface.Surface // Raw, with the parts masked that sentinel.yaml says may vary

	Withheld surface.Surface // the definitions that the proxy has withheld, for a person to review
	Err      error
}

// NewObservation returns an observation of a server that is yet to be probed. Its Approval is the baseline's lock. A
// timeout of zero leaves the timeout to sentinel.yaml.
func (b Baseline) NewObservation(server *project.Server, timeout time.Duration) Observation {
	return Observation{
		Server:   server,
		Approval: launch.ByLock(b.Lock),
		Probe: probe.Options{
			Timeout:   cmp.Or(timeout, server.Timeout, probe.DefaultTimeout),
			Resources: b.LocksResources(server),
		},
	}
}

// LocksResources reports whether a server's concrete resources are part of its surface, because sentinel.yaml asks for
// that or the lock already has them.
func (b Baseline) LocksResources(server *project.Server) bool {
	return server.Resources || b.Lock.Servers[server.Name].Resources
}

// Resolve finds the code that the server's launch stands for, and runs none of it.
func (o *Observation) Resolve(ctx context.Context, aim pin.Aim) {
	o.Code, o.Err = launch.ReadCode(o.Server)
	if o.Err != nil {
		return
	}
	timeout := o.Probe.Timeout
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the registry gave no answer in %s", timeout))
	defer cancel()
	o.Pin, o.Err = launch.Resolve(ctx, o.Server, o.Approval, aim)
}

// Start has package launch start the server on the grounds of Approval, and reads the server's surface.
func (o *Observation) Start(ctx context.Context, opts launch.Options) {
	o.Target, o.Err = launch.Prepare(o.Server, o.Approval, opts)
	if o.Err != nil {
		return
	}
	o.Raw, o.Err = o.Target.Probe(ctx, o.Probe)
	o.Surface = o.Varying.Mask(o.Raw)
}

// VaryingFindings returns the SECURITY findings in the text that is masked as varying. The lock does not hold that
// text, so a server could otherwise say anything there.
func (o Observation) VaryingFindings() []finding.Finding {
	if len(o.Varying) == 0 {
		return nil
	}
	found := drift.NewClassifier(map[string]surface.Surface{o.Name: o.Raw}).Compare(o.Name, o.Surface)
	return slices.DeleteFunc(found, func(f finding.Finding) bool {
		// An oversize definition is reported on the masked surface too.
		return f.Severity < rules.Security || f.Rule == rules.Oversize
	})
}

// SurfacesOf returns the observed surfaces by server, and the locked surface of every other server. Some rules look
// across servers, and this way a server is judged alike whether it was probed alone or with the rest.
func SurfacesOf(lock *lockfile.Lock, observed []Observation) map[string]surface.Surface {
	surfaces := map[string]surface.Surface{}
	for name, entry := range lock.Servers {
		surfaces[name] = entry.Surface
	}
	for _, o := range observed {
		surfaces[o.Name] = o.Surface
	}
	return surfaces
}
