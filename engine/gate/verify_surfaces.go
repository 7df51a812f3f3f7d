package gate

import (
	"context"
	"slices"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/rules"
)

// checkSurfaces judges what the servers declare: their drift, what the proxy would object to besides,
// and under a base what the branch's lock would approve.
func checkSurfaces(_ context.Context, v *verification) []finding.Finding {
	changes := driftFindings(v)
	return distinct(slices.Concat(branchFindings(v), changes, auditFindings(v, changes)))
}

// driftFindings classifies each difference from the lock, and applies the acceptances and waivers.
func driftFindings(v *verification) []finding.Finding {
	classifier := drift.NewClassifier(v.surfaces)
	var found []finding.Finding
	for _, o := range v.observed {
		found = append(found, classifier.Compare(o.Name, v.lock.Servers[o.Name].Surface)...)
		found = append(found, o.VaryingFindings()...)
		if v.base != nil {
			// Two harmless steps, one in the branch's lock and one since, may add up.
			found = append(found, onlyDangerous(classifier.Compare(o.Name, v.trustedLock.Servers[o.Name].Surface))...)
		}
	}
	found = append(found, v.crossChecked...)
	locate(v.project, v.lock, found)
	return baselineOf(v.project, v.trustedLock).Excuse(found)
}

// auditFindings returns what the proxy holds against the servers besides the changes that were found,
// with notes on what it withholds and on what only a waiver lets pass.
func auditFindings(v *verification, changes []finding.Finding) []finding.Finding {
	var candidates, notes []finding.Finding
	if v.base != nil {
		// The branch's acceptances and waivers excuse nothing, but what it takes away will stop the proxy.
		for _, review := range baselineOf(v.project, v.trustedLock).Review(v.observed...) {
			candidates = append(candidates, review.Objections...)
		}
	}
	own := baselineOf(v.ownProject, v.lock)
	for i, review := range own.Review(v.observed...) {
		o := v.observed[i]
		candidates = slices.Concat(candidates, review.Audit, review.Objections)
		notes = append(notes, withheldNotes(own, o, review, v.project.Proxied(o.Server))...)
	}
	var found []finding.Finding
	for _, f := range candidates {
		reported := baseline.ContainsFinding(changes, f) || baseline.ContainsFinding(found, f)
		if f.Disposition != finding.Accepted && !reported {
			found = append(found, f)
		}
	}
	found = append(found, notes...)
	locate(v.project, v.lock, found)
	return found
}

// branchFindings returns what keeps a branch from passing whatever its servers say today,
// since its lock could approve a launch or a text for use after the merge.
func branchFindings(v *verification) []finding.Finding {
	if v.base == nil {
		return nil
	}
	found := onlyDangerous(v.base.lockChanges(v.project, v.lock))
	for _, f := range v.base.looserSettings(v.project) {
		found = append(found, f.Excused(finding.Pending, "not in force until it is merged"))
	}
	return slices.DeleteFunc(found, func(f finding.Finding) bool {
		alreadyRefused := f.Severity == rules.Identity && slices.ContainsFunc(v.notStarted, func(other finding.Finding) bool {
			return other.Subject == f.Subject && other.Severity == rules.Identity
		})
		return !v.covers(f) || alreadyRefused
	})
}

// onlyDangerous keeps the SECURITY and IDENTITY findings.
func onlyDangerous(found []finding.Finding) []finding.Finding {
	return slices.DeleteFunc(found, func(f finding.Finding) bool { return f.Severity < rules.Security })
}

// distinct keeps the first of the findings that several comparisons make of one thing.
func distinct(found []finding.Finding) []finding.Finding {
	type key struct {
		rule           rules.ID
		subject        finding.Subject
		path, evidence string
	}
	seen := map[key]bool{}
	var kept []finding.Finding
	for _, f := range found {
		k := key{rule: f.Rule, subject: f.Subject, path: f.Path, evidence: f.Evidence}
		if !seen[k] {
			seen[k] = true
			kept = append(kept, f)
		}
	}
	return kept
}
