package schema

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// spelling is how a report shows one side of a difference. Its zero value is an absent keyword.
type spelling struct {
	at    *node
	value *tree.Value
}

func spell(n *node) spelling { return spelling{n, n.json()} }

// spellEnum returns the one enum of u as written, or its several as one array.
func (u *union) spellEnum() spelling {
	if u.listed != nil {
		return *u.listed
	}
	u.listed = new(spelling)
	values := map[string]literal{}
	for _, b := range u.branches {
		if b.enum == nil {
			continue
		}
		b.enum.spend()
		maps.Copy(values, b.enum.values)
		if u.listed.at == nil || u.listed.at == b.enum.source {
			*u.listed = spell(b.enum.source)
		} else {
			*u.listed = spelling{at: b.choice}
		}
	}
	if u.listed.at != nil && u.listed.value == nil {
		var items []*tree.Value
		for _, text := range slices.Sorted(maps.Keys(values)) {
			items = append(items, values[text].value)
		}
		u.listed.value = tree.NewArray(items...)
	}
	return *u.listed
}

// spellType returns the types that u allows as one value of "type".
func (u *union) spellType() spelling {
	if u.typed != nil {
		return *u.typed
	}
	var types typeSet
	for _, class := range classes {
		for _, b := range u.byClass[class] {
			types |= b.allowed()
		}
	}
	at := cmp.Or(u.term.first("type"), u.term.first(unionKeywords...), u.term.first("enum", "const"))
	if at == nil && types == 0 {
		at = firstOf(u.term)
	}
	u.typed = &spelling{at, types.value()}
	return *u.typed
}

// allowed returns the types of b, less those that its enum has no value of.
func (b branch) allowed() typeSet {
	if b.enum == nil {
		return b.types
	}
	b.enum.spend()
	var types typeSet
	for _, l := range b.enum.values {
		types |= l.types
	}
	return types
}
