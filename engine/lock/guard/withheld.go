package guard

import (
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/mcp/surface"
)

const reviewHint = `run "sentinel approve" to review it`

// Withheld returns the decisions on the items that wait for a review.
func (s Selection) Withheld() []Decision {
	return slices.DeleteFunc(slices.Clone(s.Decisions), func(d Decision) bool {
		return d.Status != Changed && d.Status != Unapproved
	})
}

// ReportWithheld logs what a server's selection now withholds and the previous one did not, and stores the withheld
// definitions for "sentinel approve" to review.
func (g *Guard) ReportWithheld(server string, previous, current Selection) {
	if f := current.Objection; f != nil && previous.Objection == nil {
		g.opts.Log.Warn(`server "{server}" is refused: {rule} at {path}: {reason}`,
			"server", server, "rule", f.Rule, "path", f.Path, "reason", f.Message, "hint", reviewHint)
	}
	before := map[surface.Hash]bool{}
	for _, d := range previous.Withheld() {
		before[d.Hash] = true
	}
	var items []surface.Item
	var added []Decision
	for _, d := range current.Withheld() {
		items = append(items, d.Item)
		if !before[d.Hash] {
			added = append(added, d)
		}
	}
	g.logWithheld(server, added)

	changed := len(added) > 0 || len(items) != len(before)
	// The same items are stored again, since the stored ones expire, and a review that passes them over removes them.
	if changed || len(items) > 0 && !g.local.storedWithheldWithin(server, time.Hour) {
		if err := g.local.storeWithheld(server, items); err != nil {
			g.opts.Log.Error("failed to store the withheld definitions for review", "server", server, "error", err)
		}
	}
}

func (g *Guard) logWithheld(server string, withheld []Decision) {
	const maxLogged = 20
	for _, d := range withheld[:min(len(withheld), maxLogged)] {
		if d.Status == Changed {
			g.opts.Log.Warn("{path} is withheld: it has changed ({rule})",
				"server", server, "path", d.Path(), "rule", d.Rule, "hint", reviewHint)
		} else {
			g.opts.Log.Warn("{path} is withheld: it is not approved",
				"server", server, "path", d.Path(), "hint", reviewHint)
		}
	}
}
