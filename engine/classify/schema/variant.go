package schema

import (
	"maps"
	"slices"
	"strings"
)

// variant is a branch, with what tells it from the others of its union.
type variant struct {
	branch
	declared map[string][]*node
	tags     tags
}

// tags holds the values of each property that lists them, and is required or
// constant. A constant is often optional only because it is its own default.
type tags map[string]*enum

func variants(branches []branch) []*variant {
	all := make([]*variant, len(branches))
	for i, b := range branches {
		all[i] = &variant{branch: b, declared: b.schemas.members("properties"), tags: b.schemas.tags()}
	}
	return all
}

func (t conjunction) tags() tags {
	found := tags{}
	required := t.required()
	for name, schemas := range t.members("properties") {
		e := schemas[0].doc.expand(conjoin(schemas...)).values()
		if e != nil && (required[name] != nil || len(e.values) == 1) {
			found[name] = e
		}
	}
	return found
}

// values returns all that u allows, if it lists them.
func (u *union) values() *enum {
	if u.empty() || !finite(u.branches) {
		return nil
	}
	all := &enum{map[string]literal{}, u.branches[0].enum.source}
	for _, b := range u.branches {
		b.enum.spend()
		maps.Copy(all.values, b.enum.values)
	}
	return all
}

// overlap reports whether no tag tells t from other, apart from those ignored.
func (t tags) overlap(other tags, ignored ...string) bool {
	overlap := true
	for name, e := range t { // to the end, so that the cost does not depend on the order
		e.source.doc.budget.spend(1)
		if other[name] != nil && !slices.Contains(ignored, name) && len(e.intersect(other[name]).values) == 0 {
			overlap = false
		}
	}
	return overlap
}

// within reports whether other allows every value of a tag that t does.
func (t tags) within(other tags) bool {
	for _, name := range slices.Sorted(maps.Keys(other)) {
		if !t[name].within(other[name]) {
			return false
		}
	}
	return true
}

// constants labels a variant by its tags of one value, as in a discriminated union.
func (v *variant) constants() string {
	var label strings.Builder
	for _, name := range slices.Sorted(maps.Keys(v.tags)) {
		if values := v.tags[name].values; len(values) == 1 {
			for text := range values {
				label.WriteString(name + "=" + text)
			}
		}
	}
	return label.String()
}
