package baseline

import (
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// UnchangedText explains a finding on approved text, so that an upgrade does not look like an attack.
const UnchangedText = "the text has not changed since it was approved: " +
	"a waiver has ended, or a newer rule or a newly approved server raises this"

// Review is what the rules find in one server under a lock. A finding that is accepted or waived has become a note.
type Review struct {
	// Changes is the drift from the lock.
	Changes []finding.Finding
	// Varying holds the findings in the text that is masked as varying.
	Varying []finding.Finding
	// Audit holds the findings of SECURITY rules that Changes does not show, because the lock has their evidence too.
	Audit []finding.Finding
	// Objections are the SECURITY findings of the whole audit and of Varying that are neither accepted nor waived. Those
	// that are in Audit come first. Verify fails on each, and the proxy refuses the server for any.
	Objections []finding.Finding
	// InLock is the audit of the locked surface, if that surface may be served in place of a changed one.
	InLock []finding.Finding
}

// Review returns a review of each observation, in order. Each server is judged beside the locked surfaces of the
// others, and not beside their observations, because the lock is all that a proxy knows of them.
func (b Baseline) Review(observed ...Observation) []Review {
	// The servers that have not drifted share one classifier, which is costly to build.
	lockClassifier := sync.OnceValue(func() *drift.Classifier { return drift.NewClassifier(SurfacesOf(b.Lock, nil)) })
	reviews := make([]Review, len(observed))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, o := range observed {
		group.Go(func() error {
			reviews[i] = b.review(o, lockClassifier)
			return nil
		})
	}
	_ = group.Wait() // no review fails
	return reviews
}

func (b Baseline) review(o Observation, lockClassifier func() *drift.Classifier) Review {
	entry, locked := b.Lock.Servers[o.Name]
	// Locked items that the server no longer lists are put back, so that the rest are judged as they were on approval.
	whole := o
	whole.Surface = o.Surface.Overlay(entry.Surface)
	drifted := !locked || whole.Surface.Root() != entry.Surface.Root() ||
		o.Surface.ServerVersion != entry.Surface.ServerVersion
	var classifier *drift.Classifier
	if drifted {
		classifier = drift.NewClassifier(SurfacesOf(b.Lock, []Observation{whole}))
	} else {
		classifier = lockClassifier()
	}
	r := Review{
		Changes: b.Excuse(classifier.Compare(o.Name, entry.Surface)),
		Varying: b.Excuse(o.VaryingFindings()),
	}
	if drifted && b.Project.Settings.ServeApproved {
		r.InLock = b.Excuse(lockClassifier().Audit(o.Name))
	}

	audit := slices.DeleteFunc(classifier.Audit(o.Name), func(f finding.Finding) bool {
		path := tree.Pointer(f.Path)
		noLongerListed := len(o.Surface.ItemsAt(path)) == 0 && len(entry.Surface.ItemsAt(path)) > 0
		return f.Severity != rules.Security || noLongerListed
	})
	audit = append(audit, AuditAtRuntime(b.Lock, o)...)
	var alsoInChanges []finding.Finding
	for _, f := range b.ExcuseAudit(audit, r.Changes) {
		if ContainsFinding(r.Changes, f) && !hasTextOf(entry.AtRuntime, f) {
			alsoInChanges = append(alsoInChanges, f)
		} else {
			r.Audit = append(r.Audit, ExplainAudit(entry, f))
		}
	}
	r.Objections = slices.DeleteFunc(slices.Concat(r.Audit, alsoInChanges, r.Varying), func(f finding.Finding) bool {
		return f.Severity != rules.Security
	})
	return r
}

// ExcuseAudit is like [Baseline.Excuse], but also honours a [CarriedAcceptance]. changes is the servers' drift.
func (b Baseline) ExcuseAudit(audit, changes []finding.Finding) []finding.Finding {
	for i, f := range audit {
		if reason, carried := CarriedAcceptance(b.Lock.Servers[f.Server], f, changes); carried {
			audit[i] = markAccepted(f, reason)
		} else {
			audit[i] = b.excuse(f)
		}
	}
	return audit
}

// CarriedAcceptance returns the reason for which f, a finding of the audit, was accepted in the locked text. An
// acceptance lasts across an edit beside its evidence: had the evidence itself been edited, changes would have f too.
func CarriedAcceptance(entry lockfile.Entry, f finding.Finding, changes []finding.Finding) (reason string, ok bool) {
	if f.Severity != rules.Security || ContainsFinding(changes, f) || hasTextOf(entry.AtRuntime, f) {
		return "", false
	}
	return entry.Accepts(string(f.Rule), f.Path, entry.Surface.HashAt(tree.Pointer(f.Path)))
}

// ExplainAudit adds to a finding of the audit why it is raised although no drift brings it, and sets its Unchanged.
func ExplainAudit(entry lockfile.Entry, f finding.Finding) finding.Finding {
	f.Unchanged = hasTextOf(entry.Surface, f) || hasTextOf(entry.AtRuntime, f)
	if f.Disposition != finding.Open {
		return f
	}
	if f.Unchanged {
		f.Message += " (" + UnchangedText + ")"
	} else {
		f.Message += " (the approved text had this too, and no acceptance or waiver covers the new text)"
	}
	return f
}

// hasTextOf reports whether s has the very text that f was found in.
func hasTextOf(s surface.Surface, f finding.Finding) bool {
	return s.HashAt(tree.Pointer(f.Path)) == f.Hash
}

// ContainsFinding reports whether found has a finding of the same rule on the same text as f.
func ContainsFinding(found []finding.Finding, f finding.Finding) bool {
	return slices.ContainsFunc(found, func(other finding.Finding) bool {
		return other.Rule == f.Rule && other.Server == f.Server && other.Path == f.Path && other.Hash == f.Hash
	})
}

// WorstByItem returns the most severe finding on each item, by the item's path. Of equals, the first is kept.
func WorstByItem(found []finding.Finding) map[tree.Pointer]finding.Finding {
	worst := map[tree.Pointer]finding.Finding{}
	for _, f := range found {
		var kindAndName [2]string
		copy(kindAndName[:], tree.Pointer(f.Path).Tokens())
		path := surface.Item{Kind: surface.Kind(kindAndName[0]), Name: kindAndName[1]}.Path()
		if previous, ok := worst[path]; !ok || f.Severity > previous.Severity {
			worst[path] = f
		}
	}
	return worst
}
