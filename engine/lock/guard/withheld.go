package guard

import (
	"fmt"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/internal/hint"
)

// Withheld returns the verdicts on the items that wait for a review.
func (sc Screening) Withheld() (verdicts []Verdict) {
	return slices.DeleteFunc(slices.Clone(sc.Verdicts), func(v Verdict) bool { return v.Ground != Changed && v.Ground != Unapproved })
}

// Report tells of what one connection now withholds and did not before, and leaves it
// for Approve to review: again, if a review has passed it over or it is about to expire.
func (gd *Guard) Report(name string, was, is Screening) {
	const advice = `run "sentinel approve" to review it`
	if f := is.Objection; f != nil && was.Objection == nil {
		gd.opts.Log(hint.With(fmt.Errorf("server %q is refused: %s at %s: %s", name, f.Rule, f.Path, f.Message), advice))
	}
	before := map[surface.Hash]bool{}
	for _, v := range was.Withheld() {
		before[v.Hash] = true
	}
	var items []surface.Item
	news := 0
	for _, v := range is.Withheld() {
		const mostTold = 20
		if items = append(items, v.Item); before[v.Hash] {
			continue
		}
		if news++; news <= mostTold && v.Ground == Changed {
			gd.opts.Log(hint.With(fmt.Errorf("server %q: %s is withheld: it has changed (%s)", name, v.Path(), v.Rule), advice))
		} else if news <= mostTold {
			gd.opts.Log(hint.With(fmt.Errorf("server %q: %s is withheld: it is not approved", name, v.Path()), advice))
		}
	}
	if news > 0 || len(items) != len(before) || len(items) > 0 && !gd.memory.keptWithin(name, time.Hour) {
		if err := gd.memory.keepWithheld(name, items); err != nil {
			gd.opts.Log(fmt.Errorf("server %q: what is withheld cannot be kept for review: %w", name, err))
		}
	}
}
