package drift

import (
	"slices"

	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// refuseOversize reports each stand-in among the items of one name, and whether there was one. Nothing else is said
// of such a name. It is reported even if it has not changed, since no approval covers it.
func (j *judge) refuseOversize(items []surface.Item) bool {
	i := slices.IndexFunc(items, surface.Item.IsStandIn)
	if i < 0 {
		return false
	}
	it := items[i]
	over, _ := it.Oversize()
	if over.Items > 0 {
		const format = "the list has %d bytes in %d definitions, which takes the server past the limit of %d MiB"
		j.add(rules.Oversize, it.Path().Parent(), format, over.Bytes, over.Items, surface.MaxSurface>>20)
	} else {
		const format = "the definition has %d bytes, and the limit is %d MiB"
		j.add(rules.Oversize, it.Path(), format, over.Bytes, surface.MaxDefinition>>20)
	}
	return true
}

// unread reports whether a whole list of the server has a stand-in, so that what it lacks is not known.
func (j *judge) unread(kind surface.Kind) bool {
	return slices.ContainsFunc(j.observed.Named(kind, ""), func(it surface.Item) bool {
		over, _ := it.Oversize()
		return over.Items > 0
	})
}
