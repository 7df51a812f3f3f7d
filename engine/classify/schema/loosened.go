package schema

import (
	"cmp"
	"slices"
)

// A change is often named as a whole: a new option, a dropped "not". That name
// says nothing of an enum, pattern or bound that it lifts from a value inside.
// This file exposes those constraints. They explain a widening that is noted already,
// so no proof rests on them.

// expose reports the constraints that p loosens, under the name of a property if
// one is given, and nothing else of p.
func (o *outcome) expose(p *pair, name ...string) {
	if o.effect&p.effect&widens != 0 {
		o.links = append(o.links, link{name, view{pair: p, loosenedOnly: true}})
	}
}

// loosens reports whether n lifts a constraint on a value. A type is no such
// constraint, since a subschema leaves types to the schema around it.
func (n note) loosens() bool {
	constrains := n.kind == EnumRemoved || n.kind == Unproved || n.kind == Constraint && n.keyword != "type"
	return constrains && n.effect&widens != 0
}

// exposeBypassed exposes the constraints of the old variants that a new one gets round.
func (m matcher) exposeBypassed(o *outcome, old []*variant, new *variant) {
	if new.enum != nil && m.class == texts {
		o.add(m.unions.enumChange(widens)) // whatever the patterns were, it brings only these values
		return
	}
	var candidates []candidate
	for _, v := range old {
		if v.tags.overlap(new.tags) {
			t := m.compareVariants(v, new)
			t.links = slices.DeleteFunc(t.links, func(l link) bool { return l.name != nil })
			candidates = append(candidates, candidate{&pair{outcome: t.outcome}, v.tags})
		}
	}
	if candidates != nil {
		o.expose(slices.MinFunc(candidates, byCloseness).pair)
	}
	for _, name := range allNames(new.declared, nil) {
		m.exposeRedeclared(o, name, old, pairing{new: new})
	}
}

// exposeOverlapped exposes the constraints of the other old variants that a widened one gets
// round, by gaining one of their properties or by taking in their tags.
func (m matcher) exposeOverlapped(o *outcome, old []*variant, t pairing) {
	sameTags := t.new.tags.within(t.old.tags)
	for _, name := range allNames(t.new.declared, nil) {
		if !sameTags || t.old.declared[name] == nil {
			m.exposeRedeclared(o, name, old, t)
		}
	}
}

// exposeRedeclared compares a property of t.new with its closest old declaration under each tag
// that t.new takes, except where t.old has been compared with it already. If all the old
// declarations are under other tags, their constraints still hold, and the property is
// only reported as [Unconstrained].
func (m matcher) exposeRedeclared(o *outcome, name string, old []*variant, t pairing) {
	var compared []tags
	if t.old != nil && t.old.declared[name] != nil {
		compared = append(compared, t.old.tags)
	}
	isCompared := func(other tags) bool {
		return slices.ContainsFunc(compared, func(h tags) bool { return h.overlap(other, name) })
	}
	var candidates, others []candidate
	m.budget.spend(len(old))
	for _, v := range old {
		if v.declared[name] == nil || isCompared(v.tags) {
			continue
		}
		r := candidate{m.comparePair(conjoin(v.declared[name]...), conjoin(t.new.declared[name]...), allTypes), v.tags}
		if v.tags.overlap(t.new.tags, name) {
			candidates = append(candidates, r)
		} else {
			others = append(others, r)
		}
	}
	slices.SortStableFunc(candidates, byCloseness)
	for _, r := range candidates {
		if !isCompared(r.tags) {
			compared = append(compared, r.tags)
			o.expose(r.pair, name)
		}
	}
	if compared == nil && others != nil {
		closest := slices.MinFunc(others, byCloseness).pair
		to := view{pair: closest, loosenedOnly: true, unconstrained: t.new.declared[name][0]}
		o.links = append(o.links, link{[]string{name}, to})
	}
}

// candidate is a comparison with an old variant, and the tags of that variant.
type candidate struct {
	*pair
	tags tags
}

// byCloseness puts first what widens least: not at all, or else with the fewest other changes.
func byCloseness(a, b candidate) int {
	return cmp.Or(
		cmp.Compare(a.effect&widens, b.effect&widens),
		cmp.Compare(a.effect&narrows, b.effect&narrows),
		cmp.Compare(a.size(), b.size()))
}

// noteLoosenedNot notes a loosened "not" at each property whose values it tested.
func (o *outcome) noteLoosenedNot(old, new *node) {
	if o.effect&widens == 0 {
		return
	}
	tested := conjoin(old).declaredAnywhere()
	for _, name := range allNames(tested, nil) {
		if len(conjoin(tested[name]...)) > 0 {
			o.add(note{
				kind: Constraint, effect: widens, keyword: "not", name: []string{name}, old: show(old), new: show(new),
			})
		}
	}
}

// exposeDependent exposes the constraints of a dependent schema that may have ceased to
// apply, unless the new schema keeps them: outright, or in the schema that replaces it.
func (m matcher) exposeDependent(o *outcome, dependent, replacement conjunction) {
	if len(dependent) > 0 && o.effect&widens != 0 {
		o.expose(m.comparePair(dependent, conjoin(slices.Concat(m.unions.new.schemas, replacement)...), m.class))
	}
}
