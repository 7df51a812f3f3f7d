package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/launch/oauth"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/guard"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/rules"
)

// Reviewer is the person who approves.
type Reviewer struct {
	// Launch is asked before a new or changed launch, or other code, is started.
	Launch func(finding.Finding) (bool, error)
	// Changes is asked before one server's entry in the lock is changed.
	Changes func(server string, found []finding.Finding) (Decision, error)
	// Login, if set, signs in to each remote server once its launch is agreed to.
	Login oauth.PromptFunc

	// Pin has the exact version of each package written into its config.
	Pin bool
	// Update moves each package to its newest release, in a config that names a version too.
	Update bool
	// Offer, if set, is asked whether to write these arguments into the config of an approved server whose version floats.
	Offer func(server string, args []string) (bool, error)
}

// AgreeToAll returns a reviewer who starts every launch and approves every change.
// Without a reason, SECURITY findings are still refused.
func AgreeToAll(reason string) Reviewer {
	return Reviewer{
		Launch: func(finding.Finding) (bool, error) { return true, nil },
		Changes: func(string, []finding.Finding) (Decision, error) {
			return Decision{Approve: true, Reason: reason}, nil
		},
	}
}

// Decision is a reviewer's answer. An approval of SECURITY findings counts only with a reason.
type Decision struct {
	Approve bool
	Reason  string
}

// Approve reviews servers and writes those that the reviewer approves to the
// lock. A target is SERVER or SERVER/TOOL; with none, all are reviewed.
func (g *Gate) Approve(ctx context.Context, targets []string, reviewer Reviewer) (*finding.Report, error) {
	lock, err := g.lock()
	if err != nil {
		return nil, err
	}
	a := approval{
		Gate: g, reviewer: reviewer, before: cmp.Or(lock, lockfile.New()),
		report: new(finding.Report), entries: map[string]*lockfile.Entry{}, rewrites: map[string]*project.Rewrite{},
	}
	names, err := a.chooseTargets(targets)
	if err != nil {
		return nil, err
	}
	if lock != nil {
		if names, err = a.reviewCheckout(names, len(targets) > 0); err != nil {
			return nil, err
		}
	}
	admitted, err := a.reviewLaunches(names, len(targets) > 0)
	if err != nil {
		return nil, err
	}
	agreed, err := a.reviewCode(ctx, a.signIn(ctx, admitted))
	if err != nil {
		return nil, err
	}
	seen := g.startAll(ctx, a.report, agreed)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	surfaces := baseline.SurfacesOf(a.before, seen)
	catalogue, memory := drift.NewClassifier(surfaces), guard.LocalStateOf(g.opts.State, g.project.Root)
	for i := range seen {
		seen[i].Withheld = memory.Withheld(seen[i].Name)
		if err := a.reviewSurface(catalogue, seen[i]); err != nil {
			return nil, err
		}
		if err := a.reviewWithheld(surfaces, seen[i]); err != nil {
			return nil, err
		}
		if err := a.offerPin(&seen[i]); err != nil {
			return nil, err
		}
	}
	g.noteUnpinned(a.report, seen)
	if len(a.entries) > 0 {
		a.report.Add(g.under(a.before).Excuse(catalogue.AcrossServers())...)
	}
	a.report.Add(g.idleSettings(surfaces, seen)...)
	after, err := a.write()
	if err != nil {
		return nil, err
	}
	for _, name := range a.reviewed {
		memory.ForgetWithheld(name)
	}
	if len(a.entries) > 0 {
		a.rememberApprovals(after)
		memory.MarkLocked()
	}
	g.locate(a.report.Findings, after)
	g.locate(a.report.Notes, after)
	g.conclude(a.report)
	a.recordReview(seen, after)
	return a.report, nil
}

// approval is one run of Approve.
type approval struct {
	*Gate
	reviewer Reviewer
	before   *lockfile.Lock
	tools    map[string][]string // of the servers that are approved in part

	report   *finding.Report
	entries  map[string]*lockfile.Entry  // to write; nil to drop
	rewrites map[string]*project.Rewrite // to apply, of the servers that get an entry
	reviewed []string                    // the servers of which all that the proxy withheld has been decided

	agreements []evidence.Payload // to what came with a checkout
}

// chooseTargets splits each target after the longest server name that starts
// it, since the names of servers and tools may both hold a slash.
func (a *approval) chooseTargets(targets []string) ([]string, error) {
	known := a.under(a.before).ServerNames()
	a.tools = map[string][]string{}
	var names []string
	for _, target := range targets {
		server := target
		for !slices.Contains(known, server) && strings.Contains(server, "/") {
			server = server[:strings.LastIndex(server, "/")]
		}
		if !slices.Contains(known, server) {
			server = target // for the error, which quotes what was typed
		}
		names = append(names, server)
		if server != target && !slices.Contains(targets, server) {
			if a.project.Server(server) == nil {
				return nil, fmt.Errorf("no config declares the server %q, so its tools cannot be read", server)
			}
			a.tools[server] = append(a.tools[server], target[len(server)+1:])
		}
	}
	return choose(names, known)
}

func (a *approval) reviewLaunches(names []string, named bool) (admitted []*project.Server, err error) {
	for _, name := range names {
		s := a.project.Server(name)
		if s == nil {
			// A user-level server is out of sight, not gone, unless the user says so.
			if named || a.before.Servers[name].Config == "" {
				if _, err := a.decide(name, []finding.Finding{baseline.RemovedFinding(name, finding.Location{})}, nil); err != nil {
					return nil, err
				}
			}
			continue
		}
		if !a.usable(a.report, s) {
			continue
		}
		if stranger := baseline.LaunchMismatch(a.before, name, s.Launch); stranger != nil && s.Launch.Surface == "" {
			start, err := a.reviewer.Launch(a.spelledOut(a.project.AtConfig(s, *stranger))[0])
			if err != nil {
				return nil, err
			}
			if !start {
				a.refuse(name, a.project.AtConfig(s, *stranger))
				continue
			}
		}
		admitted = append(admitted, s)
	}
	return admitted, nil
}

func (a *approval) reviewSurface(catalogue *drift.Classifier, s baseline.Observation) error {
	p, err := propose(catalogue, s, a.before, a.tools[s.Name])
	if err != nil {
		return err
	}
	found := a.under(&lockfile.Lock{Servers: map[string]lockfile.Entry{s.Name: p.entry}}).Excuse(p.found)
	if stranger := baseline.LaunchMismatch(a.before, s.Name, s.Launch); stranger != nil {
		found = append(found, a.project.AtConfig(s.Server, baseline.WithPin(*stranger, s.Pin)))
	}
	if stranger := baseline.PinMismatch(a.before, s.Name, s.Pin); stranger != nil {
		found = append(found, a.project.AtConfig(s.Server, *stranger))
	}
	if finding.Worst(found) == rules.Note && p.changesNothing(a.before.Servers[s.Name]) {
		return nil
	}
	_, err = a.decide(s.Name, found, &p.entry, s.Target.Secrets()...)
	return err
}

// decide puts the findings on one server to the reviewer, and records the outcome.
func (a *approval) decide(name string, found []finding.Finding, entry *lockfile.Entry, secrets ...string) (Decision, error) {
	slices.SortStableFunc(found, finding.Compare)
	if slices.ContainsFunc(found, func(f finding.Finding) bool { return f.Rule == rules.Oversize }) {
		a.refuse(name, found...) // no answer could approve it
		return Decision{}, nil
	}
	decision, err := a.reviewer.Changes(name, found)
	if err != nil {
		return decision, err
	}
	known := redact.Known{}
	for _, secret := range secrets {
		known.Add(secret, policy.Redacted)
	}
	reason := known.Text(strings.TrimSpace(decision.Reason))
	if !decision.Approve || reason == "" && NeedReason(found) {
		a.refuse(name, found...)
		return decision, nil
	}
	for _, f := range found {
		switch f.Severity {
		case rules.Identity:
			f = f.Excused(finding.Approved, "approved")
		case rules.Security:
			acceptance := lockfile.Acceptance{Rule: string(f.Rule), Path: f.Path, Hash: f.Hash, Reason: reason}
			if !slices.Contains(entry.Accepted, acceptance) {
				entry.Accepted = append(entry.Accepted, acceptance)
			}
			f = f.Excused(finding.Accepted, "accepted: "+reason)
		default:
		}
		a.report.Add(f)
	}
	a.entries[name] = entry
	return decision, nil
}

// NeedReason reports whether approving these findings takes a reason. A looser setting needs none.
func NeedReason(found []finding.Finding) bool {
	return slices.ContainsFunc(found, func(f finding.Finding) bool {
		return f.Severity == rules.Security && f.Rule != rules.GateLoosened && f.Rule != rules.Oversize
	})
}

func (a *approval) refuse(name string, found ...finding.Finding) {
	a.report.Add(found...)
	a.report.Refused = append(a.report.Refused, name)
}

// write reads the lock again first: a review takes minutes, in which another may have ended.
func (a *approval) write() (*lockfile.Lock, error) {
	if len(a.entries) == 0 && len(a.before.Exposed) == 0 {
		return a.before, nil
	}
	lock, err := baseline.ReadLock(a.project)
	if err != nil {
		return nil, err
	}
	lock = cmp.Or(lock, lockfile.New())
	a.rewriteConfigs()
	if len(a.entries) == 0 && len(lock.Exposed) == 0 {
		return lock, nil
	}
	a.report.Add(a.hashedLiterals(lock)...)
	for name, entry := range a.entries {
		if delete(lock.Servers, name); entry != nil {
			lock.Servers[name] = *entry
		}
		a.report.Approved = append(a.report.Approved, name)
	}
	a.lock = func() (*lockfile.Lock, error) { return lock, nil }
	return lock, lock.Write(a.project.LockPath())
}
