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

// Review is what the rules find in one server under a lock. What is accepted or waived is a note.
type Review struct {
	Changes []finding.Finding // against the lock
	Varying []finding.Finding // in the text that the mask hides
	// Audit holds the findings of SECURITY rules that the changes do not show, because the lock has their evidence too.
	Audit []finding.Finding
	// Objections are the SECURITY findings of the audit that are neither accepted nor waived, those in Audit first.
	// Verify fails on each, and the proxy refuses the server for any.
	Objections []finding.Finding
	// InLock is the audit of the locked surface, if that may be served in place of a changed one.
	InLock []finding.Finding
}

// Review judges each of some servers beside the locked surfaces of the others, which is all that a proxy knows of them.
func (t Baseline) Review(seen ...Observation) []Review {
	asLocked := sync.OnceValue(func() *drift.Classifier { return drift.NewClassifier(SurfacesOf(t.Lock, nil)) })
	reviews := make([]Review, len(seen))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, s := range seen {
		group.Go(func() error {
			reviews[i] = t.review(s, asLocked)
			return nil
		})
	}
	_ = group.Wait() // none fails
	return reviews
}

func (t Baseline) review(s Observation, asLocked func() *drift.Classifier) Review {
	entry, locked := t.Lock.Servers[s.Name]
	// Absent tools stay in the picture, so that the rest are judged as they were on approval.
	whole := s
	whole.Surface = s.Surface.Overlay(entry.Surface)
	drifted := !locked || whole.Surface.Root() != entry.Surface.Root() ||
		s.Surface.ServerVersion != entry.Surface.ServerVersion
	var catalogue *drift.Classifier
	if drifted {
		catalogue = drift.NewClassifier(SurfacesOf(t.Lock, []Observation{whole}))
	} else {
		catalogue = asLocked()
	}
	r := Review{Changes: t.Excuse(catalogue.Compare(s.Name, entry.Surface)), Varying: t.Excuse(s.VaryingFindings())}
	if drifted && t.Project.Settings.ServeApproved {
		r.InLock = t.Excuse(asLocked().Audit(s.Name))
	}

	audit := slices.DeleteFunc(catalogue.Audit(s.Name), func(f finding.Finding) bool {
		path := tree.Pointer(f.Path)
		absent := len(s.Surface.ItemsAt(path)) == 0 && len(entry.Surface.ItemsAt(path)) > 0
		return f.Severity != rules.Security || absent
	})
	var inChanges []finding.Finding
	for _, f := range t.ExcuseAudit(append(audit, AuditAtRuntime(t.Lock, s)...), r.Changes) {
		if ContainsFinding(r.Changes, f) && !holdsText(entry.AtRuntime, f) {
			inChanges = append(inChanges, f)
		} else {
			r.Audit = append(r.Audit, ExplainAudit(entry, f))
		}
	}
	r.Objections = slices.DeleteFunc(slices.Concat(r.Audit, inChanges, r.Varying), func(f finding.Finding) bool {
		return f.Severity != rules.Security
	})
	return r
}

// AuditAtRuntime returns the SECURITY findings on the definitions that were approved as shown only to the proxy.
// It leaves out those of an item that the server now declares in a new way, since they go with the old definition.
func AuditAtRuntime(lock *lockfile.Lock, s Observation) []finding.Finding {
	entry := lock.Servers[s.Name]
	shown := FilterItems(entry.AtRuntime, func(it surface.Item) bool {
		return !slices.ContainsFunc(s.Surface.Named(it.Kind, it.Name), func(now surface.Item) bool {
			return !HasDefinition(entry.Surface, now)
		})
	})
	if len(shown.Items()) == 0 {
		return nil
	}
	surfaces := SurfacesOf(lock, nil)
	surfaces[s.Name] = atRuntime(entry, shown)
	return slices.DeleteFunc(drift.NewClassifier(surfaces).Audit(s.Name), func(f finding.Finding) bool {
		return f.Severity != rules.Security || len(shown.ItemsAt(tree.Pointer(f.Path))) == 0
	})
}

// ExcuseAudit is Excuse for the findings of an audit, given the server's changes against the lock.
func (t Baseline) ExcuseAudit(audit, changes []finding.Finding) []finding.Finding {
	for i, f := range audit {
		if reason, carried := CarriedAcceptance(t.Lock.Servers[f.Server], f, changes); carried {
			audit[i] = accepted(f, reason)
		} else {
			t.Excuse(audit[i : i+1])
		}
	}
	return audit
}

// CarriedAcceptance returns the reason for which a finding of the audit was accepted in the locked text. An acceptance
// lasts across an edit beside its evidence, since the changes would have reported an edit of the evidence itself.
func CarriedAcceptance(entry lockfile.Entry, f finding.Finding, changes []finding.Finding) (reason string, ok bool) {
	if f.Severity != rules.Security || ContainsFinding(changes, f) || holdsText(entry.AtRuntime, f) {
		return "", false
	}
	return entry.Accepts(string(f.Rule), f.Path, entry.Surface.HashAt(tree.Pointer(f.Path)))
}

// ContainsFinding says whether found has a finding of the same rule on the same text as f.
func ContainsFinding(found []finding.Finding, f finding.Finding) bool {
	return slices.ContainsFunc(found, func(other finding.Finding) bool {
		return other.Rule == f.Rule && other.Server == f.Server && other.Path == f.Path && other.Hash == f.Hash
	})
}

// ExplainAudit says why an audit raises a finding that no change against the lock brings.
func ExplainAudit(entry lockfile.Entry, f finding.Finding) finding.Finding {
	f.Unchanged = holdsText(entry.Surface, f) || holdsText(entry.AtRuntime, f)
	switch {
	case f.Disposition != finding.Open:
	case f.Unchanged:
		f.Message += " (" + UnchangedText + ")"
	default:
		f.Message += " (the approved text had this too, and no acceptance or waiver covers the new text)"
	}
	return f
}

// holdsText reports whether a surface has the very text that a finding is on.
func holdsText(s surface.Surface, f finding.Finding) bool {
	return s.HashAt(tree.Pointer(f.Path)) == f.Hash
}
