package gate

import (
	"maps"
	"slices"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/drift"
	"github.com/sentinel/sentinel/engine/internal/lockfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/surface"
	"github.com/sentinel/sentinel/rules"
)

// A server may show the proxy what it shows no probe: a tool that a call has
// switched on, or other wording for a real client. Such a definition is locked
// beside the probed ones, so that the proxy serves it and verify does not miss it.

// atRuntime returns the entry's surface with these definitions in it.
func atRuntime(entry lockfile.Entry, shown surface.Surface) surface.Surface {
	return entry.Surface.WithItems(overlay(entry.Surface, shown).Items())
}

func holds(s surface.Surface, it surface.Item) bool {
	return slices.ContainsFunc(s.Named(it.Kind, it.Name), func(other surface.Item) bool { return drift.Same(other, it) })
}

func keep(s surface.Surface, wanted func(surface.Item) bool) surface.Surface {
	return s.WithItems(slices.DeleteFunc(slices.Clone(s.Items()), func(it surface.Item) bool { return !wanted(it) }))
}

// unmoved reports whether two surfaces agree on the name of an item.
func unmoved(old, new surface.Surface) func(surface.Item) bool {
	return func(it surface.Item) bool {
		return slices.EqualFunc(old.Named(it.Kind, it.Name), new.Named(it.Kind, it.Name), drift.Same)
	}
}

// runtimeFindings classifies definitions against the entry that they are to stand beside.
func runtimeFindings(surfaces map[string]surface.Surface, name string, entry lockfile.Entry, shown surface.Surface) []finding.Finding {
	if len(shown.Items()) == 0 {
		return nil
	}
	surfaces = maps.Clone(surfaces)
	surfaces[name] = atRuntime(entry, shown)
	catalogue := drift.NewCatalogue(surfaces)
	audit := slices.DeleteFunc(catalogue.Audit(name), func(f finding.Finding) bool {
		return f.Severity < rules.Security || len(shown.Holding(tree.Pointer(f.Path))) == 0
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
