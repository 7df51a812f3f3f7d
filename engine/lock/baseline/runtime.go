package baseline

import (
	"maps"
	"slices"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// Some servers show the proxy definitions that no probe sees, because they look at the client's capabilities or add
// tools as they run. A person can approve those too, and the lock keeps them apart, in Entry.AtRuntime. This file
// judges them.

// RuntimeFindings classifies shown, a server's definitions that only the proxy has seen, against the server's entry.
// surfaces holds every server's surface, for the rules that look across servers.
func RuntimeFindings(
	surfaces map[string]surface.Surface, name string, entry lockfile.Entry, shown surface.Surface,
) []finding.Finding {
	if len(shown.Items()) == 0 {
		return nil
	}
	classifier := runtimeClassifier(surfaces, name, entry, shown)
	audit := auditWithin(classifier, name, shown)
	found := classifier.Compare(name, entry.Surface)
	for _, f := range audit {
		reported := slices.ContainsFunc(found, func(change finding.Finding) bool {
			return change.Rule == f.Rule && change.Path == f.Path
		})
		if !reported {
			found = append(found, f)
		}
	}
	for i := range found {
		found[i].Message += ", as shown only to the proxy"
	}
	return found
}

// AuditAtRuntime returns the SECURITY findings on the definitions that were approved as shown only to the proxy. It
// leaves out an item that the server now declares in a new way, since the approved variant goes with the old
// definition.
func AuditAtRuntime(lock *lockfile.Lock, o Observation) []finding.Finding {
	entry := lock.Servers[o.Name]
	isNew := func(item surface.Item) bool { return !HasDefinition(entry.Surface, item) }
	shown := FilterItems(entry.AtRuntime, func(item surface.Item) bool {
		return !slices.ContainsFunc(o.Surface.Named(item.Kind, item.Name), isNew)
	})
	if len(shown.Items()) == 0 {
		return nil
	}
	return auditWithin(runtimeClassifier(SurfacesOf(lock, nil), o.Name, entry, shown), o.Name, shown)
}

// runtimeClassifier returns a classifier of surfaces, in which the named server has its locked surface with the shown
// definitions laid over it.
func runtimeClassifier(
	surfaces map[string]surface.Surface, name string, entry lockfile.Entry, shown surface.Surface,
) *drift.Classifier {
	surfaces = maps.Clone(surfaces)
	surfaces[name] = entry.Surface.WithItems(shown.Overlay(entry.Surface).Items())
	return drift.NewClassifier(surfaces)
}

// auditWithin returns the SECURITY findings of a server's audit that are on the items of part.
func auditWithin(classifier *drift.Classifier, name string, part surface.Surface) []finding.Finding {
	return slices.DeleteFunc(classifier.Audit(name), func(f finding.Finding) bool {
		return f.Severity < rules.Security || len(part.ItemsAt(tree.Pointer(f.Path))) == 0
	})
}

// HasDefinition reports whether s has an item of the same kind and name as item, and with the same definition.
func HasDefinition(s surface.Surface, item surface.Item) bool {
	return slices.ContainsFunc(s.Named(item.Kind, item.Name), func(other surface.Item) bool {
		return drift.Same(other, item)
	})
}

// FilterItems returns a copy of s with only the items for which keep is true.
func FilterItems(s surface.Surface, keep func(surface.Item) bool) surface.Surface {
	return s.WithItems(slices.DeleteFunc(slices.Clone(s.Items()), func(item surface.Item) bool { return !keep(item) }))
}
