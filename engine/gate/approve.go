package gate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/launch"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/guard"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/rules"
)

// Approve reviews servers and writes those that the reviewer approves to the
// lock. A target is SERVER or SERVER/TOOL; with none, all are reviewed.
//
// The reviewer is asked in stages, each before the step that it allows: about what came with a checkout, about each
// launch, about the code that the launch resolves to, and last about the surface that the probe has read.
func (g *Gate) Approve(ctx context.Context, targets []string, reviewer Reviewer) (*finding.Report, error) {
	lock, err := g.lock()
	if err != nil {
		return nil, err
	}
	a := &approval{
		run:      g.newRun(),
		reviewer: reviewer,
		before:   cmp.Or(lock, lockfile.New()),
		named:    len(targets) > 0,
		entries:  map[string]*lockfile.Entry{},
		rewrites: map[string]*project.Rewrite{},
	}
	var names []string
	names, a.tools, err = parseTargets(baselineOf(g.project, a.before), targets)
	if err != nil {
		return nil, err
	}
	if lock != nil {
		names, err = a.reviewCheckout(names)
		if err != nil {
			return nil, err
		}
	}
	admitted, err := a.reviewLaunches(names)
	if err != nil {
		return nil, err
	}
	agreed, err := a.reviewCode(ctx, a.signIn(ctx, admitted))
	if err != nil {
		return nil, err
	}
	observed := a.run.probeAll(ctx, agreed)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	local := guard.LocalStateOf(g.opts.State, g.project.Root)
	for i := range observed {
		observed[i].Withheld = local.Withheld(observed[i].Name)
	}
	if err := a.reviewSurfaces(observed); err != nil {
		return nil, err
	}
	after, err := a.writeLock()
	if err != nil {
		return nil, err
	}
	if lock != nil || len(a.entries) > 0 {
		g.setLock(after)
	}
	for _, name := range a.withheldDecided {
		local.ForgetWithheld(name)
	}
	if len(a.entries) > 0 {
		a.rememberApprovals(after)
		local.MarkLocked()
	}
	locate(g.project, after, a.run.report.Findings)
	locate(g.project, after, a.run.report.Notes)
	report := a.run.finish()
	record(ctx, g.opts, a.ledgerEntries(after, observed))
	return report, nil
}

// approval is one run of Approve. It collects the reviewer's decisions, and writeLock carries them out.
type approval struct {
	run      *run
	reviewer Reviewer
	before   *lockfile.Lock      // empty if the project had none
	named    bool                // the user has named the servers to review
	tools    map[string][]string // by server, for the servers of which only some tools are reviewed

	entries         map[string]*lockfile.Entry  // to write, by server; nil to drop the server
	rewrites        map[string]*project.Rewrite // to apply to the configs of the servers that get an entry
	withheldDecided []string                    // the servers of which all that the proxy withheld has been decided
	agreements      []evidence.Payload          // to what came with a checkout
}

// parseTargets returns the servers to review and, for those that are named only as SERVER/TOOL, the tools. It splits
// a target after the longest server name that starts it, since the names of servers and tools may both hold a slash.
func parseTargets(b baseline.Baseline, targets []string) (names []string, tools map[string][]string, err error) {
	known := b.ServerNames()
	tools = map[string][]string{}
	for _, target := range targets {
		server := target
		for !slices.Contains(known, server) && strings.Contains(server, "/") {
			server = server[:strings.LastIndex(server, "/")]
		}
		if !slices.Contains(known, server) {
			server = target // for the error, which quotes what was typed
		}
		names = append(names, server)
		if slices.Contains(targets, server) {
			continue // the whole server is named
		}
		if b.Project.Server(server) == nil {
			return nil, nil, fmt.Errorf("no config declares the server %q, so its tools cannot be read", server)
		}
		tools[server] = append(tools[server], strings.TrimPrefix(target, server+"/"))
	}
	names, err = chooseServers(names, known)
	return names, tools, err
}

// reviewLaunches returns the named servers whose launch is locked or agreed to, and offers to drop those that are gone.
func (a *approval) reviewLaunches(names []string) ([]*project.Server, error) {
	var admitted []*project.Server
	for _, name := range names {
		s := a.run.project.Server(name)
		if s == nil {
			if err := a.reviewRemoval(name); err != nil {
				return nil, err
			}
			continue
		}
		a.run.reportConfig(s)
		if !isUsable(s) {
			continue
		}
		mismatch := baseline.LaunchMismatch(a.before, name, s.Launch)
		if s.Launch.Surface != "" {
			mismatch = nil // a recorded surface starts nothing
		}
		start, err := a.askToStart(s, mismatch)
		if err != nil {
			return nil, err
		}
		if start {
			admitted = append(admitted, s)
		}
	}
	return admitted, nil
}

// askToStart asks whether to start a server in spite of a mismatch with the lock, and reports a refusal.
// With no mismatch there is nothing to ask.
func (a *approval) askToStart(s *project.Server, mismatch *finding.Finding) (bool, error) {
	if mismatch == nil {
		return true, nil
	}
	f := a.run.project.AtConfig(s, *mismatch)
	start, err := a.reviewer.Launch(withLaunchValues(a.run.project, f)[0])
	if err != nil {
		return false, err
	}
	if !start {
		a.refuse(s.Name, f)
	}
	return start, nil
}

// reviewRemoval offers to drop a locked server that no config declares.
func (a *approval) reviewRemoval(name string) error {
	if !a.named && a.before.Servers[name].Config != "" {
		return nil // a user-level server is out of sight, not gone, unless the user says so
	}
	_, err := a.decide(name, []finding.Finding{baseline.RemovedFinding(name, finding.Location{})}, nil)
	return err
}

// signIn signs in to the remote servers, if the reviewer offers to. It returns all but those at which that fails.
func (a *approval) signIn(ctx context.Context, admitted []*project.Server) []*project.Server {
	if a.reviewer.Login == nil {
		return admitted
	}
	login := func(t *launch.Target) error { return t.Login(ctx, a.reviewer.Login) }
	var ready []*project.Server
	for _, s := range admitted {
		if s.Launch.URL != "" {
			if err := a.run.withTarget(s, launch.ByReviewer(lockfile.Pin{}), login); err != nil {
				a.run.addUnchecked(s, err)
				continue
			}
		}
		ready = append(ready, s)
	}
	return ready
}

// reviewSurfaces puts what each server declares to the reviewer, and then notes what concerns the whole project.
func (a *approval) reviewSurfaces(observed []baseline.Observation) error {
	surfaces := baseline.SurfacesOf(a.before, observed)
	classifier := drift.NewClassifier(surfaces)
	for i := range observed {
		if err := a.reviewSurface(classifier, observed[i]); err != nil {
			return err
		}
		if err := a.reviewWithheld(surfaces, observed[i]); err != nil {
			return err
		}
		if err := a.offerPin(&observed[i]); err != nil {
			return err
		}
	}
	a.run.noteUnpinned(observed)
	if len(a.entries) > 0 {
		a.run.report.Add(baselineOf(a.run.project, a.before).Excuse(classifier.AcrossServers())...)
	}
	a.run.report.Add(idleSettings(a.run.project, surfaces, observed)...)
	return nil
}

// reviewSurface asks about one server's new entry, unless it would change nothing.
func (a *approval) reviewSurface(classifier *drift.Classifier, o baseline.Observation) error {
	p, err := propose(classifier, o, a.before, a.tools[o.Name])
	if err != nil {
		return err
	}
	found := a.excuse(o.Name, p.entry, p.found)
	if mismatch := baseline.LaunchMismatch(a.before, o.Name, o.Launch); mismatch != nil {
		found = append(found, a.run.project.AtConfig(o.Server, baseline.WithPin(*mismatch, o.Pin)))
	}
	if mismatch := baseline.PinMismatch(a.before, o.Name, o.Pin); mismatch != nil {
		found = append(found, a.run.project.AtConfig(o.Server, *mismatch))
	}
	if finding.Worst(found) == rules.Note && p.changesNothing(a.before.Servers[o.Name]) {
		return nil
	}
	_, err = a.decide(o.Name, found, &p.entry, o.Target.Secrets()...)
	return err
}

// excuse applies the project's waivers, and the acceptances of a server's proposed entry, to found.
func (a *approval) excuse(name string, entry lockfile.Entry, found []finding.Finding) []finding.Finding {
	proposed := &lockfile.Lock{Servers: map[string]lockfile.Entry{name: entry}}
	return baselineOf(a.run.project, proposed).Excuse(found)
}

// decide puts the findings on one server to the reviewer. If they are approved, entry is to be written, with an
// acceptance for each SECURITY finding; a nil entry drops the server. The secrets are kept out of the stored reason.
func (a *approval) decide(
	name string, found []finding.Finding, entry *lockfile.Entry, secrets ...string,
) (Decision, error) {
	slices.SortStableFunc(found, finding.Compare)
	if slices.ContainsFunc(found, func(f finding.Finding) bool { return f.Rule == rules.Oversize }) {
		a.refuse(name, found...) // no answer could approve it
		return Decision{}, nil
	}
	decision, err := a.reviewer.Changes(name, found)
	if err != nil {
		return decision, err
	}
	if !decision.approves(found) {
		a.refuse(name, found...)
		return decision, nil
	}
	reason := decision.redactedReason(secrets...)
	for _, f := range found {
		switch f.Severity {
		case rules.Identity:
			a.run.report.Add(f.Excused(finding.Approved, "approved"))
		case rules.Security:
			acceptance := lockfile.Acceptance{Rule: string(f.Rule), Path: f.Path, Hash: f.Hash, Reason: reason}
			if !slices.Contains(entry.Accepted, acceptance) {
				entry.Accepted = append(entry.Accepted, acceptance)
			}
			a.run.report.Add(f.Excused(finding.Accepted, "accepted: "+reason))
		default:
			a.run.report.Add(f)
		}
	}
	a.entries[name] = entry
	return decision, nil
}

func (a *approval) refuse(name string, found ...finding.Finding) {
	a.run.report.Add(found...)
	a.run.report.Refused = append(a.run.report.Refused, name)
}

func (a *approval) isRefused(name string) bool { return slices.Contains(a.run.report.Refused, name) }

// writeLock carries out the decisions, and returns the lock as it then is.
// It reads the lock again first: a review takes minutes, in which another may have ended.
func (a *approval) writeLock() (*lockfile.Lock, error) {
	if len(a.entries) == 0 && len(a.before.Exposed) == 0 {
		return a.before, nil
	}
	lock, err := baseline.ReadLock(a.run.project)
	if err != nil {
		return nil, err
	}
	lock = cmp.Or(lock, lockfile.New())
	a.rewriteConfigs()
	if len(a.entries) == 0 && len(lock.Exposed) == 0 {
		return lock, nil
	}
	const rehashed = "the lock was rewritten with a slow hash for %s; commit it"
	a.run.report.Add(literalNotes(a.run.project, lock, slices.Collect(maps.Keys(lock.Exposed)), rehashed)...)
	for name, entry := range a.entries {
		if entry == nil {
			delete(lock.Servers, name)
		} else {
			lock.Servers[name] = *entry
		}
		a.run.report.Approved = append(a.run.report.Approved, name)
	}
	return lock, lock.Write(a.run.project.LockPath())
}
