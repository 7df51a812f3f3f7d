package monitor

import (
	"slices"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/buildid"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// judge returns the entries for a successful probe of a remote in the registry, and the probe's outcome.
// The surface is always compared with the baseline, and not with the last probe, so that small changes add up.
func (w *watcher) judge(s Subject, probe evidence.Probe, seen surface.Surface) ([]evidence.Payload, Outcome, error) {
	siblings := w.siblings[s.Name]
	h := w.recorder.history(s)
	if h.Baseline != (surface.Hash{}) {
		moved := hostOf(siblings.originOf(h)) != hostOf(s.URL)
		alreadyJudged := h.Judged == probe.Root && h.Rules == buildid.Get() && moved == h.hasMoved()
		if alreadyJudged {
			return []evidence.Payload{probe}, h.steadyOutcome(), nil
		}
		w.recorder.refresh() // a person may just have accepted another baseline
		h = w.recorder.history(s)
	}
	probe.Drift = true
	probe.Audit = true
	probe.Rules = buildid.Get()
	entries := []evidence.Payload{evidence.Surface{Root: probe.Root, Surface: seen}, probe}
	isNew := false
	if h.Baseline == (surface.Hash{}) {
		first, inherited := siblings.firstBaseline(s, probe.Root)
		isNew = !inherited
		h.setBaseline(first)
		entries = append(entries, first)
	}

	classifier := drift.NewClassifier(map[string]surface.Surface{s.Name: seen})
	changes, err := w.findDrift(classifier, h, probe.Root)
	if err != nil {
		return nil, Failed, err
	}
	audit := slices.DeleteFunc(classifier.Audit(s.Name), func(f finding.Finding) bool { return f.Severity == rules.Note })
	// What the audit finds raises an alert only if a newer rule has brought it.
	var newlyRaised []finding.Finding
	if h.Judged != (surface.Hash{}) && h.Rules != probe.Rules {
		newlyRaised = h.markNewlyRaised(audit, changes, probe.Root)
	}
	if origin := siblings.originOf(h); hostOf(origin) != hostOf(s.URL) {
		changes = append(changes, movedFinding(s, origin))
	}
	entries = appendFindings(entries, evidence.Finding{Command: probe.Command, URL: s.URL}, changes)
	entries = appendFindings(entries, evidence.Finding{Command: probe.Command, URL: s.URL, Audit: true}, audit)
	alerts := w.newAlert(s, h.Alerted, append(newlyRaised, changes...))

	outcome := h.steadyOutcome()
	movedNow := finding.Worst(changes) == rules.Identity
	switch {
	case isNew:
		outcome = New
	case h.Judged != probe.Root, h.hasMoved() != movedNow:
		outcome = Changed
	case alerts != nil:
		outcome = Flagged
	}
	return append(entries, alerts...), outcome, nil
}

// appendFindings appends a copy of template for each finding, the worst first.
func appendFindings(entries []evidence.Payload, template evidence.Finding, found []finding.Finding) []evidence.Payload {
	for _, f := range slices.SortedStableFunc(slices.Values(found), finding.Compare) {
		template.Finding = f
		entries = append(entries, template)
	}
	return entries
}

// movedFinding returns the finding for a remote that is at another host than origin.
func movedFinding(s Subject, origin string) finding.Finding {
	f := finding.New(rules.LaunchChanged, s.Name, "/launch", "the registry now lists it at another host")
	f.Evidence = hostOf(origin) + " → " + hostOf(s.URL)
	f.Old, f.New = origin, s.URL
	return f
}

// findDrift compares the surface in the classifier, which has this root, with a remote's baseline and its sibling's.
func (w *watcher) findDrift(
	classifier *drift.Classifier, h *serverHistory, root surface.Hash,
) ([]finding.Finding, error) {
	comparisons := []struct {
		root        surface.Hash
		minSeverity rules.Severity
	}{
		{h.Baseline, rules.Safe},
		{h.SiblingRoot, rules.Security}, // two remotes of one server may well differ, but not in what is dangerous
	}
	var found []finding.Finding
	seen := map[string]bool{}
	for _, against := range comparisons {
		if against.root == root || against.root == (surface.Hash{}) {
			continue
		}
		old, err := w.recorder.surface(against.root)
		if err != nil {
			return nil, err
		}
		for _, f := range classifier.Compare(h.Name, old) {
			key := findingKey(f)
			if f.Severity >= against.minSeverity && !seen[key] {
				seen[key] = true
				found = append(found, f)
			}
		}
	}
	return found, nil
}

// markNewlyRaised marks, in place, the SECURITY findings that newer rules have brought without any change by the
// server. It returns the ones that only the audit makes.
func (h *serverHistory) markNewlyRaised(audit, changes []finding.Finding, root surface.Hash) []finding.Finding {
	known := map[string]bool{}
	for _, key := range h.Accepted {
		known[key] = true
	}
	for _, f := range h.Open {
		known[f.Key] = true
	}
	isNew := func(f finding.Finding) bool { return f.Severity == rules.Security && !known[findingKey(f)] }
	mark := func(f *finding.Finding, since string) {
		f.Unchanged = true
		f.Message += " (the text has not changed since " + since + ": a newer rule raises this)"
	}
	for i, f := range changes {
		if isNew(f) && root == h.Judged {
			mark(&changes[i], "the last probe")
		}
	}
	var raised []finding.Finding
	for i, f := range audit {
		if isNew(f) && !baseline.ContainsFinding(changes, f) {
			mark(&audit[i], "its baseline")
			raised = append(raised, audit[i])
		}
	}
	return raised
}

// steadyOutcome returns the outcome of a probe that finds a remote as it was last judged.
func (h *serverHistory) steadyOutcome() Outcome {
	switch {
	case slices.ContainsFunc(h.Open, func(f trackedFinding) bool { return !f.Audit }):
		return StillChanged
	case h.hasOpenAlert():
		return Flagged
	default:
		return Unchanged
	}
}
