package baseline

import (
	"maps"
	"slices"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/launch/pin"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/rules"
)

// CompareLocks classifies every difference between two locks.
func CompareLocks(old, new *lockfile.Lock) (found []finding.Finding) {
	surfaces := SurfacesOf(new, nil)
	catalogue := drift.NewClassifier(surfaces)
	for name, entry := range new.Servers {
		if stranger := LaunchMismatch(old, name, entry.Launch); stranger != nil {
			found = append(found, WithPin(*stranger, entry.Pin))
		}
		if stranger := PinMismatch(old, name, entry.Pin); stranger != nil {
			found = append(found, *stranger)
		}
		shown := FilterItems(entry.AtRuntime, func(it surface.Item) bool { return !HasDefinition(old.Servers[name].AtRuntime, it) })
		found = append(found, RuntimeFindings(surfaces, name, entry, shown)...)
		if was, ok := old.Servers[name]; ok {
			found = append(found, catalogue.Compare(name, was.Surface)...)
		} else {
			found = append(found, catalogue.Introduce(name)...)
		}
	}
	for name := range old.Servers {
		if _, kept := new.Servers[name]; !kept {
			found = append(found, RemovedFinding(name, finding.Location{}))
		}
	}
	return found
}

// BranchChanges classifies a branch's lock against the one of these terms. A contributor can write
// an acceptance as easily as anything else, so the branch's own are shown and not honoured.
func (t Baseline) BranchChanges(lock *lockfile.Lock) []finding.Finding {
	found := t.Excuse(CompareLocks(t.Lock, lock))
	for name, entry := range lock.Servers {
		was := t.Lock.Servers[name]
		for _, a := range entry.Accepted {
			i := slices.IndexFunc(found, func(f finding.Finding) bool {
				return f.Server == name && string(f.Rule) == a.Rule && f.Path == a.Path && f.Hash == a.Hash
			})
			switch {
			case i >= 0 && found[i].Severity == rules.Security:
				found[i].Message += " (this branch accepts it: " + a.Reason + ")"
			case i < 0 && !carriedOver(a, was, entry):
				f := finding.New(rules.GateLoosened, name, a.Path, "the lock accepts %s, which no change in this branch brings", a.Rule)
				f.Evidence = a.Reason
				found = append(found, f)
			}
		}
		if was.Resources && !entry.Resources {
			found = append(found, finding.New(rules.GateLoosened, name, "/resources", "concrete resources are no longer locked"))
		}
	}
	return found
}

// carriedOver reports whether the base has an acceptance too, or had it for
// text that an edit beside its evidence has turned into what is now locked.
func carriedOver(a lockfile.Acceptance, was, is lockfile.Entry) bool {
	return slices.ContainsFunc(was.Accepted, func(b lockfile.Acceptance) bool {
		return a.Rule == b.Rule && a.Path == b.Path && (a.Hash == b.Hash || a.Hash == is.Surface.HashAt(tree.Pointer(a.Path)))
	})
}

// WithPin shows a new server's code with its launch.
func WithPin(f finding.Finding, p lockfile.Pin) finding.Finding {
	if f.Rule == rules.NotLocked && !p.IsZero() {
		f.New += "\n" + p.String()
	}
	return f
}

// RemovedFinding returns the finding on a locked server that is gone.
func RemovedFinding(name string, at finding.Location) finding.Finding {
	f := finding.New(rules.ServerRemoved, name, LaunchPath, "the server is gone")
	f.Location = at
	return f
}

// atRuntime returns the entry's surface with these definitions in it.
func atRuntime(entry lockfile.Entry, shown surface.Surface) surface.Surface {
	return entry.Surface.WithItems(shown.Overlay(entry.Surface).Items())
}

// HasDefinition reports whether a surface has this very definition.
func HasDefinition(s surface.Surface, it surface.Item) bool {
	return slices.ContainsFunc(s.Named(it.Kind, it.Name), func(other surface.Item) bool { return drift.Same(other, it) })
}

// FilterItems returns a surface with only the wanted items.
func FilterItems(s surface.Surface, wanted func(surface.Item) bool) surface.Surface {
	return s.WithItems(slices.DeleteFunc(slices.Clone(s.Items()), func(it surface.Item) bool { return !wanted(it) }))
}

// RuntimeFindings classifies definitions against the entry that they are to stand beside.
func RuntimeFindings(surfaces map[string]surface.Surface, name string, entry lockfile.Entry, shown surface.Surface) []finding.Finding {
	if len(shown.Items()) == 0 {
		return nil
	}
	surfaces = maps.Clone(surfaces)
	surfaces[name] = atRuntime(entry, shown)
	catalogue := drift.NewClassifier(surfaces)
	audit := slices.DeleteFunc(catalogue.Audit(name), func(f finding.Finding) bool {
		return f.Severity < rules.Security || len(shown.ItemsAt(tree.Pointer(f.Path))) == 0
	})
	found := catalogue.Compare(name, entry.Surface)
	for _, f := range audit {
		if !slices.ContainsFunc(found, func(g finding.Finding) bool { return g.Rule == f.Rule && g.Path == f.Path }) {
			found = append(found, f)
		}
	}
	for i := range found {
		found[i].Message += ", as shown only to the proxy"
	}
	return found
}

// LoosenedFinding returns the finding on a setting that lets more pass.
func LoosenedFinding(p *project.Project, l policy.Loosening) finding.Finding {
	f := finding.New(rules.GateLoosened, l.Server, l.Path, "%s", l.What)
	f.Evidence = l.Detail
	f.Location = p.Location(project.SettingsFile, max(1, l.Line))
	return f
}

// LauncherFiles returns those of some files that can make a server's launcher run other code than its pin.
func LauncherFiles(p *project.Project, entry lockfile.Entry, paths []string) []string {
	dir := p.Root
	if entry.Launch.Dir != "" {
		dir = "" // it may take a variable to tell
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !pin.SteeredBy(entry.Pin, path, dir) })
}

// LauncherFileFinding returns the finding on a change to one of a server's LauncherFiles.
func LauncherFileFinding(p *project.Project, server, path string) finding.Finding {
	f := finding.New(rules.CodeChanged, server, PinPath, "this branch changes a file that can make the launcher run other code than the pin")
	f.Location = p.FileLocation(path, 1)
	f.Evidence = f.File
	return f
}
