package gate

import (
	"context"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/buildid"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/launch"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/rules"
)

// record adds a command's probes and findings to the ledger.
func (g *Gate) record(command evidence.Command, r *finding.Report, seen []baseline.Observation) {
	g.store(g.evidenceOf(command, r, seen))
}

// store adds entries to the ledger. No verdict depends on that.
func (g *Gate) store(entries []evidence.Payload) {
	l, err := evidence.Open(g.opts.State)
	if err == nil {
		err = l.Append(context.Background(), entries...)
	}
	if err != nil {
		g.opts.Log.Warn("warning: this run is not in the ledger", "error", err)
	}
}

// evidenceOf returns what the ledger keeps of a command: each server's probe, and then the findings.
func (g *Gate) evidenceOf(command evidence.Command, r *finding.Report, seen []baseline.Observation) (entries []evidence.Payload) {
	probe := func(name string) evidence.Probe {
		p := evidence.Probe{Project: g.Root(), Command: command, Server: name}
		if s := g.project.Server(name); s != nil {
			p.URL = s.Launch.URL
		}
		return p
	}
	probed := map[string]bool{"": true}
	for _, s := range seen {
		p := probe(s.Name).WithSurface(s.Raw)
		p.URL, p.Pin, p.Rules = s.Launch.URL, s.Pin, buildid.Get()
		p.Drift, p.Audit = command == evidence.VerifyCommand, command == evidence.CheckCommand
		if command == evidence.VerifyCommand || command == evidence.ApproveCommand {
			p.Accepted = len(g.lockEntry(s.Name).Accepted)
		}
		probed[s.Name] = true
		entries = append(entries, evidence.Surface{Root: p.Root, Surface: s.Raw}, p)
	}
	for i, failed := range slices.Concat(r.Incomplete, r.Skipped) {
		if p := probe(failed.Server); !probed[p.Server] {
			p.Error, p.Withheld, probed[p.Server] = failed.Reason, i >= len(r.Incomplete) || g.waits(p.Server), true
			entries = append(entries, p)
		}
	}
	for _, f := range r.Findings {
		// A shared name is also reported on a server that the command has left alone.
		if p := probe(f.Server); !probed[p.Server] && f.Rule != rules.SharedName {
			p.Error, p.Withheld, p.Drift, probed[p.Server] = "it was not started", true, true, true
			entries = append(entries, p)
		}
		audit := command == evidence.CheckCommand || f.Unchanged
		entries = append(entries, evidence.Finding{Project: g.Root(), Command: command, Audit: audit, Finding: f})
	}
	for _, f := range r.Notes {
		if w, waived := g.project.Settings.WaiverOf(f); waived && f.Disposition == finding.Waived {
			entry := evidence.Waiver{Finding: evidence.Finding{Project: g.Root(), Command: command, Finding: f}, Reason: redact.Known{}.Text(w.Reason)}
			if !w.Expires.IsZero() {
				entry.Expires = w.Expires.Format(time.DateOnly)
			}
			entries = append(entries, entry)
		}
	}
	return entries
}

// lockEntry returns a server's entry in a lock that has been read, or the zero entry.
func (g *Gate) lockEntry(name string) lockfile.Entry {
	lock, _ := g.lock()
	if lock == nil {
		return lockfile.Entry{}
	}
	return lock.Servers[name]
}

// recordReview adds a review to the ledger, given the lock that it has left.
func (a *approval) recordReview(seen []baseline.Observation, lock *lockfile.Lock) {
	entries := a.evidenceOf(evidence.ApproveCommand, a.report, seen)
	for i, entry := range entries {
		p, isProbe := entry.(evidence.Probe)
		if !isProbe {
			continue
		}
		if j := slices.IndexFunc(seen, func(s baseline.Observation) bool { return s.Name == p.Server }); j >= 0 {
			p.Drift, p.Audit = a.settled(seen[j], lock)
		}
		p.Trial = a.refusedUpdate(p.Server)
		entries[i] = p
	}
	a.store(slices.Concat(entries, a.agreements, a.approvals(lock)))
}

// settled reports whether a review has left no change unjudged, and no audit finding. One of a single tool
// says nothing of the others, and one that finds nothing to approve has audited nothing.
func (a *approval) settled(s baseline.Observation, lock *lockfile.Lock) (drift, audit bool) {
	entry, locked := lock.Servers[s.Name]
	whole := !locked || entry.Surface.Root() == s.Surface.Root()
	return whole, !locked || whole && a.tools[s.Name] == nil && slices.Contains(a.report.Approved, s.Name)
}

// refusedUpdate reports whether the review refused a newer release
// of a server whose config still runs the approved one.
func (a *approval) refusedUpdate(name string) bool {
	s := a.project.Server(name)
	refused := slices.ContainsFunc(a.report.Findings, func(f finding.Finding) bool {
		return f.Server == name && f.Rule == rules.CodeChanged
	})
	if !a.reviewer.Update || !refused || s == nil || baseline.LaunchMismatch(a.before, name, s.Launch) != nil {
		return false
	}
	code, err := launch.ReadCode(s)
	return err == nil && !code.Floats()
}

// approvals returns an entry for each server that a review has changed in the lock.
func (a *approval) approvals(lock *lockfile.Lock) (entries []evidence.Payload) {
	if len(a.report.Approved) == 0 {
		return nil
	}
	by, hash := evidence.CurrentPerson(), lock.Hash()
	for _, name := range a.report.Approved {
		approved := evidence.Approval{Project: a.Root(), Server: name, By: by, Lock: hash, Tools: a.tools[name]}
		if entry, kept := lock.Servers[name]; kept {
			approved.Root, approved.Launch, approved.Pin = entry.Surface.Root(), entry.Launch, entry.Pin
			entries = append(entries, evidence.Surface{Root: approved.Root, Surface: entry.Surface})
		}
		for _, f := range a.report.Notes {
			if f.Server == name && (f.Disposition == finding.Accepted || f.Disposition == finding.Approved) {
				approved.Accepted = append(approved.Accepted, f)
			}
		}
		entries = append(entries, approved)
	}
	return entries
}
