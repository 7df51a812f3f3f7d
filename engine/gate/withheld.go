package gate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/hint"
	"github.com/sentinel/sentinel/engine/internal/lockfile"
	"github.com/sentinel/sentinel/engine/surface"
)

func (sc Screening) withheld() (verdicts []Verdict) {
	return slices.DeleteFunc(slices.Clone(sc.Verdicts), func(v Verdict) bool { return v.Ground != Changed && v.Ground != Unapproved })
}

// Report tells of what one connection now withholds and did not before, and leaves it
// for Approve to review: again, if a review has passed it over or it is about to expire.
func (gd *Guard) Report(name string, was, is Screening) {
	const advice = `run "sentinel approve" to review it`
	if f := is.Objection; f != nil && was.Objection == nil {
		gd.log(hint.With(fmt.Errorf("server %q is refused: %s at %s: %s", name, f.Rule, f.Path, f.Message), advice))
	}
	before := map[surface.Hash]bool{}
	for _, v := range was.withheld() {
		before[v.Hash] = true
	}
	var items []surface.Item
	news := 0
	for _, v := range is.withheld() {
		const mostTold = 20
		if items = append(items, v.Item); before[v.Hash] {
			continue
		}
		if news++; news <= mostTold && v.Ground == Changed {
			gd.log(hint.With(fmt.Errorf("server %q: %s is withheld: it has changed (%s)", name, v.Path(), v.Rule), advice))
		} else if news <= mostTold {
			gd.log(hint.With(fmt.Errorf("server %q: %s is withheld: it is not approved", name, v.Path()), advice))
		}
	}
	if news > 0 || len(items) != len(before) || len(items) > 0 && !gd.memory.keptWithin(name, time.Hour) {
		if err := gd.memory.keepWithheld(name, items); err != nil {
			gd.log(fmt.Errorf("server %q: what is withheld cannot be kept for review: %w", name, err))
		}
	}
}

// reviewWithheld reviews what the proxy has withheld and the probe does not account for.
func (a *approval) reviewWithheld(surfaces map[string]surface.Surface, s sighting) error {
	old, locked := a.before.Servers[s.Name]
	if !locked || slices.Contains(a.report.Refused, s.Name) {
		return nil
	}
	entry, tools := *cmp.Or(a.entries[s.Name], &old), a.tools[s.Name]
	shown := keep(s.withheld, func(it surface.Item) bool {
		return unmoved(old.Surface, s.surface)(it) && !holds(entry.Surface, it) && !holds(entry.AtRuntime, it) &&
			len(s.withheld.Named(it.Kind, it.Name)) == 1 && (tools == nil || it.Kind == surface.Tools && slices.Contains(tools, it.Name))
	})
	if len(shown.Items()) > 0 {
		entry.AtRuntime, entry.Accepted = overlay(entry.AtRuntime, shown), slices.Clone(entry.Accepted)
		found := a.excuse(&lockfile.Lock{Servers: map[string]lockfile.Entry{s.Name: entry}}, runtimeFindings(surfaces, s.Name, entry, shown))
		decision, err := a.decide(s.Name, found, &entry, s.target.Secrets()...)
		if err != nil || decision.Approve && slices.Contains(a.report.Refused, s.Name) { // it lacks only a reason
			return err
		}
	}
	if tools == nil {
		a.reviewed = append(a.reviewed, s.Name)
	}
	return nil
}
