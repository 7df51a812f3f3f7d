package schema

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// shownValue is how a report shows one side of a difference. Its zero value is an absent keyword.
type shownValue struct {
	at    *node
	value *tree.Value
}

func show(n *node) shownValue { return shownValue{n, n.json()} }

// showEnum returns the one enum of u as written, or its several as one array.
func (u *union) showEnum() shownValue {
	if u.listed != nil {
		return *u.listed
	}
	u.listed = new(shownValue)
	values := map[string]literal{}
	for _, b := range u.branches {
		if b.enum == nil {
			continue
		}
		b.enum.spend()
		maps.Copy(values, b.enum.values)
		if u.listed.at == nil || u.listed.at == b.enum.source {
			*u.listed = show(b.enum.source)
		} else {
			*u.listed = shownValue{at: b.choice}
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

// showType returns the types that u allows as one value of "type".
func (u *union) showType() shownValue {
	if u.typed != nil {
		return *u.typed
	}
	var types typeSet
	for _, class := range classes {
		for _, b := range u.byClass[class] {
			types |= b.allowed()
		}
	}
	at := cmp.Or(u.schemas.first("type"), u.schemas.first(unionKeywords...), u.schemas.first("enum", "const"))
	if at == nil && types == 0 {
		at = firstOf(u.schemas)
	}
	u.typed = &shownValue{at, types.value()}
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
