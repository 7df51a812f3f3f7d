package gate

import (
	"context"
	"slices"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
)

// Verify compares the named servers, or all, with the lock. With Options.Base,
// that revision's lock decides what may be started and what is accepted.
func (g *Gate) Verify(ctx context.Context, names []string) (*finding.Report, error) {
	report, entries, err := g.Inspect(ctx, names)
	if err != nil {
		return nil, err
	}
	if ctx.Err() == nil { // an interruption says nothing of a server
		record(ctx, g.opts, entries)
	}
	return report, nil
}

// Inspect is Verify for a caller that keeps the ledger itself. It returns the entries to add.
func (g *Gate) Inspect(ctx context.Context, names []string) (*finding.Report, []evidence.Payload, error) {
	v, err := g.newVerification(names)
	if err != nil {
		return nil, nil, err
	}
	r := g.newRun()
	v.observed = r.observe(ctx, v.trustedLock, admitVerified(r, v))
	v.surfaces = baseline.SurfacesOf(v.lock, v.observed)
	v.notStarted = slices.Clone(r.report.Findings)
	if g.opts.CrossCheck {
		v.crossChecked = r.crossCheck(ctx, v.observed)
	}
	for _, check := range checks {
		r.report.Add(check(ctx, v)...)
	}
	report := r.finish()
	// The roster is how the ledger learns of a server that a pulled lock has removed.
	roster := evidence.Roster{Project: g.Root(), Servers: baselineOf(g.project, v.lock).ServerNames()}
	return report, append(r.ledgerEntries(evidence.VerifyCommand, v.lock, v.observed), roster), nil
}

// A check returns findings on a verification, which it does not change.
type check func(context.Context, *verification) []finding.Finding

// checks is all that Verify looks for once the servers have been probed.
var checks = []check{
	checkSurfaces,
	checkProxyBypassed,
	checkNameCollisions,
	checkPolicyGaps,
	checkToolFilters,
	checkAwaitingReview,
	checkWithdrawn,
	checkExposedLiterals,
	checkIdleSettings,
}

// verification is what Verify knows, and gives to each check.
type verification struct {
	opts  Options
	names []string  // the servers to verify
	base  *revision // nil without Options.Base

	// The working tree's lock and settings. A branch can put anything in them.
	lock       *lockfile.Lock
	ownProject *project.Project
	// The lock and settings that say what may be started and what is accepted: the base's, or else the working tree's.
	trustedLock *lockfile.Lock
	project     *project.Project

	launcherChanges map[string]finding.Finding // by server
	heldBack        []finding.Finding          // notes on what Options.HoldCheckout has left out

	observed     []baseline.Observation
	surfaces     map[string]surface.Surface // of every locked server: as observed, or else as locked
	notStarted   []finding.Finding          // why other servers were not probed
	crossChecked []finding.Finding          // what Options.CrossCheck has found
}

func (g *Gate) newVerification(names []string) (*verification, error) {
	lock, err := g.requireLock()
	if err != nil {
		return nil, err
	}
	names, err = chooseServers(names, baselineOf(g.project, lock).ServerNames())
	if err != nil {
		return nil, err
	}
	v := &verification{
		opts:        g.opts,
		names:       names,
		base:        g.base,
		lock:        lock,
		ownProject:  g.project,
		trustedLock: lock,
		project:     g.project,
		heldBack:    g.waiting,
	}
	if g.base == nil {
		return v, nil
	}
	v.ownProject = g.base.branch
	v.trustedLock = g.base.lockForVerifying(lock)
	v.launcherChanges, err = g.base.launcherChanges()
	return v, err
}

// covers reports whether a finding is about the project, or about one of the servers to verify.
func (v *verification) covers(f finding.Finding) bool {
	return f.Kind() == finding.ProjectSubject || slices.Contains(v.names, f.Server)
}

// admitVerified returns the servers of v that are to be probed, and reports the rest.
func admitVerified(r *run, v *verification) []*project.Server {
	var declared []*project.Server
	for _, name := range v.names {
		if s := v.project.Server(name); s != nil {
			declared = append(declared, s)
		} else {
			r.reportUndeclared(v.lock, name)
		}
	}
	var admitted []*project.Server
	for _, s := range r.admit(v.trustedLock, declared...) {
		ownMismatch := launchMismatch(v.lock, s) // under a base, the working tree's lock must hold the launch too
		launcherChange, launcherChanged := v.launcherChanges[s.Name]
		switch {
		case ownMismatch != nil:
			r.addAtConfig(s, *ownMismatch)
		case launcherChanged:
			launcherChange.Message += notStarted
			r.report.Add(launcherChange)
		case lacksCredential(s):
			r.reportNoCredential(s)
		default:
			admitted = append(admitted, s)
		}
	}
	return admitted
}
