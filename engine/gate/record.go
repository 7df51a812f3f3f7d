package gate

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/evidence"
	"github.com/sentinel/sentinel/engine/internal/lockfile"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/terms"
)

// ErrNotRecorded is in the warning for a run that the ledger did not take.
var ErrNotRecorded = errors.New("this run is not in the ledger")

// record adds a command's probes and findings to the ledger, and then more. No verdict depends on that.
func (g *Gate) record(command string, r *finding.Report, seen []terms.Sighting, more ...evidence.Payload) {
	var entries []evidence.Payload
	probe := func(name string) evidence.Probe {
		p := evidence.Probe{Project: g.Root(), Command: command, Server: name}
		if s := g.project.Server(name); s != nil {
			p.URL = s.Launch.URL
		}
		return p
	}
	probed := map[string]bool{"": true}
	for _, s := range seen {
		p := probe(s.Name).Of(s.Raw)
		p.URL, p.Pin, probed[s.Name] = s.Launch.URL, s.Pin, true
		if p.Drift, p.Audit = command == "verify", command == "check"; command == "approve" {
			p.Drift, p.Audit = g.settled(r, s)
		}
		entries = append(entries, evidence.Surface{Root: p.Root, Surface: s.Raw}, p)
	}
	for i, failed := range slices.Concat(r.Incomplete, r.Skipped) {
		if p := probe(failed.Server); !probed[p.Server] {
			p.Error, p.Withheld, probed[p.Server] = failed.Reason, i >= len(r.Incomplete), true
			entries = append(entries, p)
		}
	}
	for _, f := range r.Findings {
		if p := probe(f.Server); !probed[p.Server] {
			p.Error, p.Withheld, p.Drift, probed[p.Server] = "it was not started", true, true, true
			entries = append(entries, p)
		}
		entries = append(entries, evidence.Finding{Project: g.Root(), Command: command, Audit: command == "check", Finding: f})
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
	l, err := evidence.Open()
	if err == nil {
		err = l.Append(append(entries, more...)...)
	}
	if err != nil && g.opts.Warn != nil {
		g.opts.Warn(fmt.Errorf("warning: %w: %w", ErrNotRecorded, err))
	}
}

// settled reports whether a review has left no change unjudged, and no audit finding. One of a single tool
// says nothing of the others, and one that finds nothing to approve has audited nothing.
func (g *Gate) settled(r *finding.Report, s terms.Sighting) (drift, audit bool) {
	lock, _ := g.lock() // the review has read it
	if lock == nil {
		return true, true
	}
	entry, locked := lock.Servers[s.Name]
	whole := !locked || entry.Surface.Root() == s.Surface.Root()
	return whole, !locked || whole && slices.Contains(r.Approved, s.Name)
}

// approvals returns an entry for each server that a review has changed in the lock.
func (g *Gate) approvals(r *finding.Report, lock *lockfile.Lock) (entries []evidence.Payload) {
	if len(r.Approved) == 0 {
		return nil
	}
	by, hash := evidence.Whoever(), lock.Hash()
	for _, name := range r.Approved {
		a := evidence.Approval{Project: g.Root(), Server: name, By: by, Lock: hash}
		if entry, kept := lock.Servers[name]; kept {
			a.Root, a.Launch, a.Pin = entry.Surface.Root(), entry.Launch, entry.Pin
			entries = append(entries, evidence.Surface{Root: a.Root, Surface: entry.Surface})
		}
		for _, f := range r.Notes {
			if f.Server == name && (f.Disposition == finding.Accepted || f.Disposition == finding.Approved) {
				a.Accepted = append(a.Accepted, f)
			}
		}
		entries = append(entries, a)
	}
	return entries
}
