package schema

import (
	"cmp"
	"maps"
	"slices"
)

// union is a conjunction in disjunctive normal form, for one level of the instance:
// the schemas of properties and items are expanded only when they are reached,
// which is what lets a recursive schema be finite here.
type union struct {
	schemas  conjunction
	branches []branch
	byClass  map[typeSet][]branch

	listed, typed *shownValue // kept by spellEnum and spellType
}

// branch is one way to satisfy a union. The type, enum, const, anyOf and oneOf
// of its conjunction are accounted for by the other fields.
type branch struct {
	schemas    conjunction
	types      typeSet
	enum       *enum
	exclusions []exclusion
	choice     *node // the outermost anyOf or oneOf that it comes from
}

// exclusion is what a oneOf says beyond anyOf: that no two options match.
type exclusion struct {
	oneOf   *node
	classes typeSet // those in which two options might
}

func (u *union) empty() bool { return len(u.branches) == 0 }

// expand returns the union that means t.
func (d *document) expand(t conjunction) *union {
	key := t.key()
	if u, ok := d.unions[key]; ok {
		if u.byClass == nil { // t is being expanded, so it applies itself to the same instance
			d.undefined = t[0]
			return &union{schemas: t}
		}
		return u
	}
	u := &union{schemas: t}
	d.unions[key] = u
	d.budget.descend(func() { u.branches = d.multiply(t) })
	u.byClass = map[typeSet][]branch{}
	for _, class := range classes {
		u.byClass[class] = d.restrict(u.branches, class)
	}
	return u
}

// multiply returns the branches of t: one for each way to choose an option from every anyOf and oneOf.
func (d *document) multiply(t conjunction) []branch {
	base := branch{schemas: t, types: allTypes, enum: t.enum()}
	for _, k := range t.all("type") {
		d.budget.spend(len(k.value.Items()))
		base.types &= parseTypes(k.value)
	}
	if slices.ContainsFunc(t, (*node).rejectsAll) {
		return nil
	}
	branches := []branch{base}
	for _, choice := range t.all(unionKeywords...) {
		var options [][]branch
		for _, option := range choice.elements() {
			options = append(options, d.expand(conjoin(option)).branches)
		}
		chosen := branch{types: allTypes, choice: choice}
		if choice.token == "oneOf" {
			chosen.exclusions = []exclusion{{choice, d.overlap(base, options)}}
		}
		branches = d.product(d.product(branches, []branch{chosen}), slices.Concat(options...))
	}
	return branches
}

// rejectsAll recognises false, and the {"not":{}} that zod writes for undefined.
func (n *node) rejectsAll() bool {
	not := n.keyword("not")
	return !n.value.Bool(true) || not != nil && len(conjoin(not)) == 0
}

// product returns the ways to satisfy one of left and one of right.
func (d *document) product(left, right []branch) []branch {
	var both []branch
	for _, l := range left {
		for _, r := range right {
			d.budget.spend(1 + len(l.schemas) + len(r.schemas) + len(l.exclusions) + len(r.exclusions))
			if l.types&r.types == 0 {
				continue
			}
			both = append(both, branch{
				schemas:    slices.Concat(l.schemas, r.schemas),
				types:      l.types & r.types,
				enum:       l.enum.intersect(r.enum),
				exclusions: slices.Concat(l.exclusions, r.exclusions),
				choice:     cmp.Or(l.choice, r.choice),
			})
		}
	}
	return both
}

// restrict returns the branches as they apply to one class. Those that differ
// only in their values become one, so that a union of constants is an enum.
func (d *document) restrict(branches []branch, class typeSet) []branch {
	var kept []branch
	finite := map[string]*enum{}
	for _, b := range branches {
		if b.types&class == 0 {
			continue
		}
		d.budget.spend(1 + len(b.schemas))
		b.types &= class
		if b.enum != nil {
			b.enum = b.enum.filter(func(_ string, l literal) bool { return l.types&b.types != 0 })
			if len(b.enum.values) == 0 {
				continue
			}
		}
		b.schemas = slices.DeleteFunc(slices.Clone(b.schemas), func(n *node) bool { return !n.constrains(class) })
		b.exclusions = slices.DeleteFunc(slices.Clone(b.exclusions), func(e exclusion) bool { return e.classes&class == 0 })
		if b.enum != nil {
			b.types = class
			key := slices.Concat(b.schemas, b.exclusive()).key()
			if gathered := finite[key]; gathered != nil {
				maps.Copy(gathered.values, b.enum.values)
				continue
			}
			finite[key] = b.enum
		}
		kept = append(kept, b)
	}
	return kept
}

// exclusive returns the oneOf keywords of b's exclusions.
func (b branch) exclusive() []*node {
	var all []*node
	for _, e := range b.exclusions {
		all = append(all, e.oneOf)
	}
	return all
}

// finite reports whether each of the branches lists its values.
func finite(branches []branch) bool {
	return !slices.ContainsFunc(branches, func(b branch) bool { return b.enum == nil })
}
