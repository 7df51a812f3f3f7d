package baseline

import (
	"slices"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/rules"
)

// CompareLocks classifies every difference between two locks.
func CompareLocks(old, new *lockfile.Lock) []finding.Finding {
	surfaces := SurfacesOf(new, nil)
	classifier := drift.NewClassifier(surfaces)
	var found []finding.Finding
	for name, entry := range new.Servers {
		if mismatch := LaunchMismatch(old, name, entry.Launch); mismatch != nil {
			found = append(found, WithPin(*mismatch, entry.Pin))
		}
		if mismatch := PinMismatch(old, name, entry.Pin); mismatch != nil {
			found = append(found, *mismatch)
		}
		oldEntry, wasLocked := old.Servers[name]
		addedAtRuntime := FilterItems(entry.AtRuntime, func(item surface.Item) bool {
			return !HasDefinition(oldEntry.AtRuntime, item)
		})
		found = append(found, RuntimeFindings(surfaces, name, entry, addedAtRuntime)...)
		if wasLocked {
			found = append(found, classifier.Compare(name, oldEntry.Surface)...)
		} else {
			found = append(found, classifier.Introduce(name)...)
		}
	}
	for name := range old.Servers {
		if _, kept := new.Servers[name]; !kept {
			found = append(found, RemovedFinding(name, finding.Location{}))
		}
	}
	return found
}

// BranchChanges classifies a branch's lock against the baseline's. A contributor can write an acceptance as easily as
// anything else, so the branch's own acceptances are shown and not honoured.
func (b Baseline) BranchChanges(branch *lockfile.Lock) []finding.Finding {
	found := b.Excuse(CompareLocks(b.Lock, branch))
	for name, entry := range branch.Servers {
		base := b.Lock.Servers[name]
		for _, a := range entry.Accepted {
			i := slices.IndexFunc(found, func(f finding.Finding) bool {
				return f.Server == name && string(f.Rule) == a.Rule && f.Path == a.Path && f.Hash == a.Hash
			})
			switch {
			case i >= 0 && found[i].Severity == rules.Security:
				found[i].Message += " (this branch accepts it: " + a.Reason + ")"
			case i < 0 && !isInherited(a, base, entry):
				f := finding.New(rules.GateLoosened, name, a.Path,
					"the lock accepts %s, which no change in this branch brings", a.Rule)
				f.Evidence = a.Reason
				found = append(found, f)
			}
		}
		if base.Resources && !entry.Resources {
			f := finding.New(rules.GateLoosened, name, "/resources", "concrete resources are no longer locked")
			found = append(found, f)
		}
	}
	return found
}

// isInherited reports whether an acceptance in a branch's entry comes from the base's entry: either unchanged, or moved
// on to the text that the branch locks, as [CarriedAcceptance] allows.
func isInherited(a lockfile.Acceptance, base, branch lockfile.Entry) bool {
	return slices.ContainsFunc(base.Accepted, func(old lockfile.Acceptance) bool {
		if a.Rule != old.Rule || a.Path != old.Path {
			return false
		}
		return a.Hash == old.Hash || a.Hash == branch.Surface.HashAt(tree.Pointer(a.Path))
	})
}

// LoosenedFinding returns the finding on a change to sentinel.yaml that lets more pass.
func LoosenedFinding(p *project.Project, l policy.Loosening) finding.Finding {
	f := finding.New(rules.GateLoosened, l.Server, l.Path, "%s", l.What)
	f.Evidence = l.Detail
	file := project.SettingsFile
	if len(l.Keys) > 0 {
		file = p.Settings.FileOf(l.Keys[0])
	}
	f.Location = p.Location(file, max(1, l.Line))
	return f
}
