package gate

import (
	"cmp"
	"slices"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// reviewWithheld asks about the definitions that the proxy has withheld and that the probe does not account for.
//
// A server may show the proxy what it shows no probe: a tool that a call has switched on, or other wording for a real
// client. Such a definition is locked beside the probed ones, so that the proxy serves it and verify does not miss it.
func (a *approval) reviewWithheld(surfaces map[string]surface.Surface, o baseline.Observation) error {
	old, locked := a.before.Servers[o.Name]
	if !locked || a.isRefused(o.Name) {
		return nil
	}
	entry := *cmp.Or(a.entries[o.Name], &old)
	tools := a.tools[o.Name]
	toReview := baseline.FilterItems(o.Withheld, func(item surface.Item) bool {
		approved := baseline.HasDefinition(entry.Surface, item) || baseline.HasDefinition(entry.AtRuntime, item)
		unique := len(o.Withheld.Named(item.Kind, item.Name)) == 1
		chosen := tools == nil || isNamedTool(item, tools)
		return !approved && unique && chosen && sameUnderName(old.Surface, o.Surface, item)
	})
	if len(toReview.Items()) > 0 {
		entry.AtRuntime = toReview.Overlay(entry.AtRuntime)
		entry.Accepted = slices.Clone(entry.Accepted)
		found := a.excuse(o.Name, entry, baseline.RuntimeFindings(surfaces, o.Name, entry, toReview))
		decision, err := a.decide(o.Name, found, &entry, o.Target.Secrets()...)
		if err != nil {
			return err
		}
		if decision.Approve && a.isRefused(o.Name) {
			return nil // only a reason is missing, so the definitions are kept for the next review
		}
	}
	if tools == nil {
		a.withheldDecided = append(a.withheldDecided, o.Name)
	}
	return nil
}

// sameUnderName reports whether two surfaces have the same definitions, or none, under the name of an item.
func sameUnderName(old, new surface.Surface, item surface.Item) bool {
	return slices.EqualFunc(old.Named(item.Kind, item.Name), new.Named(item.Kind, item.Name), drift.Same)
}

func isNamedTool(item surface.Item, tools []string) bool {
	return item.Kind == surface.Tools && slices.Contains(tools, item.Name)
}
