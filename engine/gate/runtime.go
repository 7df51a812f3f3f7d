package gate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/drift"
	"github.com/sentinel/sentinel/engine/internal/lockfile"
	"github.com/sentinel/sentinel/engine/internal/surface"
	"github.com/sentinel/sentinel/engine/internal/terms"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/rules"
)

// A server may show the proxy what it shows no probe: a tool that a call has
// switched on, or other wording for a real client. Such a definition is locked
// beside the probed ones, so that the proxy serves it and verify does not miss it.

// atRuntime returns the entry's surface with these definitions in it.
func atRuntime(entry lockfile.Entry, shown surface.Surface) surface.Surface {
	return entry.Surface.WithItems(shown.Over(entry.Surface).Items())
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

// reviewWithheld reviews what the proxy has withheld and the probe does not account for.
func (a *approval) reviewWithheld(surfaces map[string]surface.Surface, s terms.Sighting) error {
	old, locked := a.before.Servers[s.Name]
	if !locked || slices.Contains(a.report.Refused, s.Name) {
		return nil
	}
	entry, tools := *cmp.Or(a.entries[s.Name], &old), a.tools[s.Name]
	shown := keep(s.Withheld, func(it surface.Item) bool {
		return unmoved(old.Surface, s.Surface)(it) && !holds(entry.Surface, it) && !holds(entry.AtRuntime, it) &&
			len(s.Withheld.Named(it.Kind, it.Name)) == 1 && (tools == nil || it.Kind == surface.Tools && slices.Contains(tools, it.Name))
	})
	if len(shown.Items()) > 0 {
		entry.AtRuntime, entry.Accepted = shown.Over(entry.AtRuntime), slices.Clone(entry.Accepted)
		found := a.under(&lockfile.Lock{Servers: map[string]lockfile.Entry{s.Name: entry}}).Excuse(runtimeFindings(surfaces, s.Name, entry, shown))
		decision, err := a.decide(s.Name, found, &entry, s.Started.Secrets()...)
		if err != nil || decision.Approve && slices.Contains(a.report.Refused, s.Name) { // it lacks only a reason
			return err
		}
	}
	if tools == nil {
		a.reviewed = append(a.reviewed, s.Name)
	}
	return nil
}
