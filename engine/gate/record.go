package gate

import (
	"context"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/buildid"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/rules"
)

// record adds entries to the ledger, even after an interrupt. No verdict depends on that, so a failure is only logged.
func record(ctx context.Context, opts Options, entries []evidence.Payload) {
	store, err := evidence.Open(opts.State)
	if err == nil {
		err = store.Append(context.WithoutCancel(ctx), entries...)
	}
	if err != nil {
		opts.Log.Warn("warning: this run is not in the ledger", "error", err)
	}
}

// ledgerEntries returns what the ledger keeps of a run: one probe for each server, the findings, and the waivers that
// were used. If lock is not nil, each probe counts its server's acceptances there.
func (r *run) ledgerEntries(
	command evidence.Command, lock *lockfile.Lock, observed []baseline.Observation,
) []evidence.Payload {
	var entries []evidence.Payload
	hasProbe := map[string]bool{"": true} // what concerns the whole project needs none
	add := func(p evidence.Probe) {
		if !hasProbe[p.Server] {
			hasProbe[p.Server] = true
			entries = append(entries, p)
		}
	}
	for _, o := range observed {
		p := r.newProbe(command, o.Name).WithSurface(o.Raw)
		p.URL = o.Launch.URL
		p.Pin = o.Pin
		p.Rules = buildid.Get()
		p.Drift = command == evidence.VerifyCommand
		p.Audit = command == evidence.CheckCommand
		if lock != nil {
			p.Accepted = len(lock.Servers[o.Name].Accepted)
		}
		hasProbe[o.Name] = true
		entries = append(entries, evidence.Surface{Root: p.Root, Surface: o.Raw}, p)
	}
	// Withheld marks a server that was left alone on purpose, which is no failure of the server.
	for _, failed := range r.report.Incomplete {
		p := r.newProbe(command, failed.Server)
		p.Error = failed.Reason
		p.Withheld = awaitsReview(r.project.Server(failed.Server))
		add(p)
	}
	for _, skipped := range r.report.Skipped {
		p := r.newProbe(command, skipped.Server)
		p.Error = skipped.Reason
		p.Withheld = true
		add(p)
	}
	for _, f := range r.report.Findings {
		// A shared name is also reported on a server that the command has left alone.
		if f.Rule != rules.SharedName {
			p := r.newProbe(command, f.Server)
			p.Error = "it was not started"
			p.Withheld = true
			p.Drift = true
			add(p)
		}
		audit := command == evidence.CheckCommand || f.Unchanged
		entries = append(entries, evidence.Finding{Project: r.project.Root, Command: command, Audit: audit, Finding: f})
	}
	return append(entries, r.waiverEntries(command)...)
}

func (r *run) newProbe(command evidence.Command, server string) evidence.Probe {
	p := evidence.Probe{Project: r.project.Root, Command: command, Server: server}
	if s := r.project.Server(server); s != nil {
		p.URL = s.Launch.URL
	}
	return p
}

func (r *run) waiverEntries(command evidence.Command) []evidence.Payload {
	var entries []evidence.Payload
	for _, f := range r.report.Notes {
		waiver, ok := r.project.Settings.WaiverOf(f)
		if f.Disposition != finding.Waived || !ok {
			continue
		}
		entry := evidence.Waiver{
			Finding: evidence.Finding{Project: r.project.Root, Command: command, Finding: f},
			Reason:  redact.Known{}.Text(waiver.Reason),
		}
		if !waiver.Expires.IsZero() {
			entry.Expires = waiver.Expires.Format(time.DateOnly)
		}
		entries = append(entries, entry)
	}
	return entries
}
