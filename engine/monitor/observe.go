package monitor

import (
	"context"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/buildid"
	"github.com/sentinel/sentinel/engine/launch"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/mcp/probe"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

const command = "watch"

// observe probes a remote of the registry, and has what it finds recorded.
func (w *watcher) observe(ctx context.Context, t *target) Progress {
	p := Progress{Subject: t.Subject, Outcome: Unchanged, began: time.Now()}
	seen, err := launch.Remote(t.URL, t.sse).Probe(ctx, probe.Options{
		Timeout: w.Timeout + w.queueing(), Transport: &metered{RoundTripper: w.manners},
	})
	if t.recorded != nil {
		<-t.recorded
	}
	if ctx.Err() != nil {
		return p
	}
	entry := evidence.Probe{Command: command, Server: t.Name, URL: t.URL}
	var entries []evidence.Payload
	if t.failures++; err != nil {
		p.Outcome, p.Err, entry.Error = Failed, err, err.Error()
		entries = []evidence.Payload{entry}
	} else {
		t.failures = 0
		if entries, p.Outcome, err = w.judge(t.Subject, entry.WithSurface(seen), seen); err != nil {
			w.fail(err)
		}
	}
	t.recorded = w.record(entries...)
	return p
}

// queueing is how long the requests of one probe may wait for their turns.
func (w *watcher) queueing() time.Duration {
	const requests = 30
	return requests * (w.Gap + time.Duration(float64(time.Second)/w.Rate))
}

// judge returns the entries for a surface. It is always compared with the baseline, so that small steps add up.
func (w *watcher) judge(s Subject, entry evidence.Probe, seen surface.Surface) ([]evidence.Payload, Outcome, error) {
	listing := w.listings[s.Name]
	d := w.dossier(s)
	if d.Baseline != (surface.Hash{}) {
		moved := hostOf(listing.origin(d)) != hostOf(s.URL)
		if d.Judged == entry.Root && d.Rules == buildid.Get() && moved == d.hasMoved() {
			return []evidence.Payload{entry}, d.standing(), nil
		}
		w.recorder.view(func(*fold) {}) // a person may just have moved the baseline
		d = w.dossier(s)
	}
	entry.Drift, entry.Audit, entry.Rules = true, true, buildid.Get()
	entries := []evidence.Payload{evidence.Surface{Root: entry.Root, Surface: seen}, entry}
	isNew := false
	if d.Baseline == (surface.Hash{}) {
		var first evidence.Baseline
		first, isNew = listing.firstBaseline(s, entry.Root)
		d.Baseline, d.From, d.Beside, d.Elder = first.Root, first.From, first.SiblingURLs, first.SiblingRoot
		entries = append(entries, first)
	}

	catalogue := drift.NewClassifier(map[string]surface.Surface{s.Name: seen})
	changes, err := w.changes(catalogue, d, entry.Root)
	if err != nil {
		return nil, Failed, err
	}
	audit := slices.DeleteFunc(catalogue.Audit(s.Name), func(f finding.Finding) bool { return f.Severity == rules.Note })
	var raised []finding.Finding
	if d.Judged != (surface.Hash{}) && d.Rules != entry.Rules {
		raised = d.markNewlyRaised(audit, changes, entry.Root)
	}
	if from := listing.origin(d); hostOf(from) != hostOf(s.URL) {
		moved := finding.New(rules.LaunchChanged, s.Name, "/launch", "the registry now lists it at another host")
		moved.Evidence, moved.Old, moved.New = hostOf(from)+" → "+hostOf(s.URL), from, s.URL
		changes = append(changes, moved)
	}
	for isAudit, found := range [][]finding.Finding{changes, audit} {
		for _, f := range slices.SortedStableFunc(slices.Values(found), finding.Compare) {
			entries = append(entries, evidence.Finding{Command: command, URL: s.URL, Audit: isAudit == 1, Finding: f})
		}
	}
	alerts := w.raise(s, d.Alerted, append(raised, changes...))

	outcome := d.standing()
	switch {
	case isNew:
		outcome = New
	case d.Judged != entry.Root, d.hasMoved() != (finding.Worst(changes) == rules.Identity):
		outcome = Changed
	case alerts != nil:
		outcome = Flagged
	}
	return append(entries, alerts...), outcome, nil
}

// changes compares the surface in a catalogue, which has this root, with a remote's baselines.
func (w *watcher) changes(catalogue *drift.Classifier, d dossier, root surface.Hash) (found []finding.Finding, _ error) {
	met := map[string]bool{}
	for _, against := range []struct {
		root  surface.Hash
		least rules.Severity
	}{
		{d.Baseline, rules.Safe},
		{d.Elder, rules.Security}, // two remotes of one server may well differ, but not in poison
	} {
		if against.root == root || against.root == (surface.Hash{}) {
			continue
		}
		baseline, err := w.recorder.surface(against.root)
		if err != nil {
			return nil, err
		}
		for _, f := range catalogue.Compare(d.Name, baseline) {
			if f.Severity >= against.least && !met[keyOf(f)] {
				met[keyOf(f)] = true
				found = append(found, f)
			}
		}
	}
	return found, nil
}

// markNewlyRaised rewords the SECURITY findings that other rules have brought, and no change by the server.
// It returns those of them that only the audit makes.
func (d *dossier) markNewlyRaised(audit, changes []finding.Finding, root surface.Hash) (raised []finding.Finding) {
	known := map[string]bool{}
	for _, key := range d.Accepted {
		known[key] = true
	}
	for _, i := range d.Open {
		known[i.Key] = true
	}
	mark := func(f *finding.Finding, since string) {
		f.Unchanged = true
		f.Message += " (the text has not changed since " + since + ": a newer rule raises this)"
	}
	for i, f := range changes {
		if f.Severity == rules.Security && !known[keyOf(f)] && root == d.Judged {
			mark(&changes[i], "the last probe")
		}
	}
	for i, f := range audit {
		if f.Severity == rules.Security && !known[keyOf(f)] && !baseline.ContainsFinding(changes, f) {
			mark(&audit[i], "its baseline")
			raised = append(raised, audit[i])
		}
	}
	return raised
}

// standing returns the outcome of a turn that finds a remote as it was last judged.
func (d *dossier) standing() Outcome {
	switch {
	case slices.ContainsFunc(d.Open, func(i issue) bool { return !i.Audit }):
		return StillChanged
	case d.hasOpenAlert():
		return Flagged
	default:
		return Unchanged
	}
}

// dossier returns a copy of what a turn needs, as of the last that was recorded.
func (w *watcher) dossier(s Subject) dossier {
	d := dossier{Subject: s}
	w.recorder.peek(func(f *fold) {
		if known := f.Dossiers[s.ID()]; known != nil {
			d.Judged, d.Rules, d.Baseline = known.Judged, known.Rules, known.Baseline
			d.From, d.Beside, d.Elder = known.From, known.Beside, known.Elder
			d.Open = slices.Clone(known.Open)
			d.Accepted, d.Alerted = slices.Clone(known.Accepted), slices.Clone(known.Alerted)
		}
	})
	return d
}
