package monitor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/drift"
	"github.com/sentinel/sentinel/engine/internal/evidence"
	"github.com/sentinel/sentinel/engine/internal/probe"
	"github.com/sentinel/sentinel/engine/internal/project"
	"github.com/sentinel/sentinel/engine/internal/surface"
	"github.com/sentinel/sentinel/rules"
)

const command = "watch"

// observe probes a remote of the registry, and has what it finds recorded.
func (w *watcher) observe(ctx context.Context, t *target) Progress {
	p := Progress{Subject: t.Subject, Outcome: Unchanged, began: time.Now()}
	seen, err := probe.Surface(ctx, project.Remote(t.URL, t.sse), probe.Options{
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
		if entries, p.Outcome, err = w.judge(t.Subject, entry.Of(seen), seen); err != nil {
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
func (w *watcher) judge(s Subject, entry evidence.Probe, seen surface.Surface) (entries []evidence.Payload, _ Outcome, _ error) {
	d := w.dossier(s)
	if d.Baseline != (surface.Hash{}) && d.Judged == entry.Root {
		return []evidence.Payload{entry}, Unchanged, nil
	}
	if d.Baseline != (surface.Hash{}) { // which a person may just have moved
		if err := w.read(func(*fold) {}); err != nil {
			return nil, Failed, err
		}
		d = w.dossier(s)
	}
	entry.Drift, entry.Audit = true, true
	entries, outcome := []evidence.Payload{evidence.Surface{Root: entry.Root, Surface: seen}, entry}, Changed
	if d.Baseline == (surface.Hash{}) {
		if d.Baseline, d.From = w.inheritance(s); d.Baseline == (surface.Hash{}) {
			d.Baseline, d.From, outcome = entry.Root, s.URL, New
		}
		entries = append(entries, evidence.Baseline{Server: s.Name, URL: s.URL, Root: d.Baseline, From: d.From})
	}
	catalogue := drift.NewCatalogue(map[string]surface.Surface{s.Name: seen})
	against := d.Baseline
	if outcome == New {
		against = cmp.Or(w.elder(s), against)
	}
	var changes []finding.Finding
	if against != entry.Root {
		baseline, err := w.ledger.Surface(against)
		if err != nil {
			return nil, Failed, err
		}
		// Two remotes of one server may well differ, but not in poison.
		changes = slices.DeleteFunc(catalogue.Compare(s.Name, baseline), func(f finding.Finding) bool { return outcome == New && f.Severity != rules.Security })
	}
	if from, to := hostOf(d.From), hostOf(s.URL); from != to {
		moved := finding.New(rules.LaunchChanged, s.Name, "/launch", "the registry now lists it at another host")
		moved.Evidence, moved.Old, moved.New = from+" → "+to, d.From, s.URL
		changes = append(changes, moved)
	}
	for audit, found := range [][]finding.Finding{changes, catalogue.Audit(s.Name)} {
		for _, f := range slices.SortedStableFunc(slices.Values(found), finding.Compare) {
			if f.Severity > rules.Note {
				entries = append(entries, evidence.Finding{Command: command, URL: s.URL, Audit: audit == 1, Finding: f})
			}
		}
	}
	return append(entries, w.raise(s, d.Alerted, changes)...), outcome, nil
}

// dossier returns a copy, as of the last that was recorded.
func (w *watcher) dossier(s Subject) (d dossier) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if known := w.fold.Dossiers[s.ID()]; known != nil {
		d = dossier{Judged: known.Judged, Baseline: known.Baseline, From: known.From, Approvals: known.Approvals, Alerted: slices.Clone(known.Alerted)}
	}
	return d
}

// inheritance returns the baseline of a URL that the registry has listed under this name, and lists no more.
// Otherwise a publisher could start afresh by moving.
func (w *watcher) inheritance(s Subject) (root surface.Hash, from string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var latest uint64
	for _, id := range w.unlisted[s.Name] {
		if d := w.fold.Dossiers[id]; d != nil && d.Last.Seq > latest {
			root, from, latest = d.Baseline, d.From, d.Last.Seq
		}
	}
	return root, from
}

// elder returns the baseline of another remote of the same server, or a publisher could start afresh by adding one.
func (w *watcher) elder(s Subject) surface.Hash {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.elders[s.Name]
}
