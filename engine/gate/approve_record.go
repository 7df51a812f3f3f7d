package gate

import (
	"slices"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/launch"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/rules"
)

// ledgerEntries returns what the ledger keeps of a review, given the lock that the review has left.
func (a *approval) ledgerEntries(after *lockfile.Lock, observed []baseline.Observation) []evidence.Payload {
	entries := a.run.ledgerEntries(evidence.ApproveCommand, after, observed)
	for i, entry := range entries {
		p, isProbe := entry.(evidence.Probe)
		if !isProbe {
			continue
		}
		if j := slices.IndexFunc(observed, func(o baseline.Observation) bool { return o.Name == p.Server }); j >= 0 {
			p.Drift, p.Audit = a.coverage(after, observed[j])
		}
		p.Trial = a.refusedUpdate(p.Server)
		entries[i] = p
	}
	return slices.Concat(entries, a.agreements, a.approvalEntries(after))
}

// coverage reports whether the review has judged all of a server's drift, and whether it has audited all of the server.
// A review of one tool says nothing of the others, and one that finds nothing to approve has audited nothing.
func (a *approval) coverage(after *lockfile.Lock, o baseline.Observation) (allDrift, audited bool) {
	entry, locked := after.Servers[o.Name]
	if !locked {
		return true, true
	}
	allDrift = entry.Surface.Root() == o.Surface.Root()
	approvedWhole := a.tools[o.Name] == nil && slices.Contains(a.run.report.Approved, o.Name)
	return allDrift, allDrift && approvedWhole
}

// refusedUpdate reports whether the review refused a newer release
// of a server whose config still runs the approved one.
func (a *approval) refusedUpdate(name string) bool {
	refused := slices.ContainsFunc(a.run.report.Findings, func(f finding.Finding) bool {
		return f.Server == name && f.Rule == rules.CodeChanged
	})
	if !a.reviewer.Update || !refused {
		return false
	}
	s := a.run.project.Server(name)
	if s == nil || baseline.LaunchMismatch(a.before, name, s.Launch) != nil {
		return false
	}
	code, err := launch.ReadCode(s)
	return err == nil && !code.Floats()
}

// approvalEntries returns an entry for each server that the review has changed in the lock.
func (a *approval) approvalEntries(after *lockfile.Lock) []evidence.Payload {
	report := a.run.report
	if len(report.Approved) == 0 {
		return nil
	}
	by := evidence.CurrentPerson()
	lockHash := after.Hash()
	var entries []evidence.Payload
	for _, name := range report.Approved {
		approved := evidence.Approval{
			Project: a.run.project.Root,
			Server:  name,
			By:      by,
			Lock:    lockHash,
			Tools:   a.tools[name],
		}
		if entry, kept := after.Servers[name]; kept {
			approved.Root = entry.Surface.Root()
			approved.Launch = entry.Launch
			approved.Pin = entry.Pin
			entries = append(entries, evidence.Surface{Root: approved.Root, Surface: entry.Surface})
		}
		for _, f := range report.Notes {
			if f.Server == name && (f.Disposition == finding.Accepted || f.Disposition == finding.Approved) {
				approved.Accepted = append(approved.Accepted, f)
			}
		}
		entries = append(entries, approved)
	}
	return entries
}
