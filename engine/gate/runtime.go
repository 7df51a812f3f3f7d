package gate

import (
	"cmp"
	"slices"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// A server may show the proxy what it shows no probe: a tool that a call has
// switched on, or other wording for a real client. Such a definition is locked
// beside the probed ones, so that the proxy serves it and verify does not miss it.

// unmoved reports whether two surfaces agree on the name of an item.
func unmoved(old, new surface.Surface) func(surface.Item) bool {
	return func(it surface.Item) bool {
		return slices.EqualFunc(old.Named(it.Kind, it.Name), new.Named(it.Kind, it.Name), drift.Same)
	}
}

// reviewWithheld reviews what the proxy has withheld and the probe does not account for.
func (a *approval) reviewWithheld(surfaces map[string]surface.Surface, s baseline.Observation) error {
	old, locked := a.before.Servers[s.Name]
	if !locked || slices.Contains(a.report.Refused, s.Name) {
		return nil
	}
	entry, tools := *cmp.Or(a.entries[s.Name], &old), a.tools[s.Name]
	shown := baseline.FilterItems(s.Withheld, func(it surface.Item) bool {
		return unmoved(old.Surface, s.Surface)(it) && !baseline.HasDefinition(entry.Surface, it) && !baseline.HasDefinition(entry.AtRuntime, it) &&
			len(s.Withheld.Named(it.Kind, it.Name)) == 1 && (tools == nil || it.Kind == surface.Tools && slices.Contains(tools, it.Name))
	})
	if len(shown.Items()) > 0 {
		entry.AtRuntime, entry.Accepted = shown.Overlay(entry.AtRuntime), slices.Clone(entry.Accepted)
		found := a.under(&lockfile.Lock{Servers: map[string]lockfile.Entry{s.Name: entry}}).Excuse(baseline.RuntimeFindings(surfaces, s.Name, entry, shown))
		decision, err := a.decide(s.Name, found, &entry, s.Target.Secrets()...)
		if err != nil || decision.Approve && slices.Contains(a.report.Refused, s.Name) { // it lacks only a reason
			return err
		}
	}
	if tools == nil {
		a.reviewed = append(a.reviewed, s.Name)
	}
	return nil
}
