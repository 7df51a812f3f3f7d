package drift

import (
	"slices"

	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// addOversize reports the stand-in for a definition or list that was too large to keep. No other rule
// reads an item of that name. It is reported even if it has not changed, since no approval covers it.
func (a *analysis) addOversize(standIn surface.Item) {
	over, _ := standIn.Oversize()
	if over.Items > 0 {
		const format = "the list has %d bytes in %d definitions, which takes the server past the limit of %d MiB"
		a.add(rules.Oversize, standIn.Path().Parent(), format, over.Bytes, over.Items, surface.MaxSurface>>20)
		return
	}
	const format = "the definition has %d bytes, and the limit is %d MiB"
	a.add(rules.Oversize, standIn.Path(), format, over.Bytes, surface.MaxDefinition>>20)
}

// listTooLarge reports whether a stand-in replaces a whole list, so that nobody knows which items the list lacks.
func (a *analysis) listTooLarge(kind surface.Kind) bool {
	return slices.ContainsFunc(a.observed.Named(kind, ""), func(it surface.Item) bool {
		over, _ := it.Oversize()
		return over.Items > 0
	})
}
