package guard

import (
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// Withheld returns the verdicts on the items that wait for a review.
func (sc Selection) Withheld() (verdicts []Decision) {
	return slices.DeleteFunc(slices.Clone(sc.Decisions), func(v Decision) bool { return v.Status != Changed && v.Status != Unapproved })
}

// ReportWithheld tells of what one connection now withholds and did not before, and leaves it
// for Approve to review: again, if a review has passed it over or it is about to expire.
func (gd *Guard) ReportWithheld(name string, was, is Selection) {
	const advice = `run "sentinel approve" to review it`
	if f := is.Objection; f != nil && was.Objection == nil {
		gd.opts.Log.Warn(`server "{server}" is refused: {rule} at {path}: {reason}`,
			"server", name, "rule", f.Rule, "path", f.Path, "reason", f.Message, "hint", advice)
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
		if news++; news <= mostTold && v.Status == Changed {
			gd.opts.Log.Warn("{path} is withheld: it has changed ({rule})",
				"server", name, "path", v.Path(), "rule", v.Rule, "hint", advice)
		} else if news <= mostTold {
			gd.opts.Log.Warn("{path} is withheld: it is not approved", "server", name, "path", v.Path(), "hint", advice)
		}
	}
	if news > 0 || len(items) != len(before) || len(items) > 0 && !gd.memory.keptWithin(name, time.Hour) {
		if err := gd.memory.keepWithheld(name, items); err != nil {
			gd.opts.Log.Error("what is withheld cannot be kept for review", "server", name, "error", err)
		}
	}
}
