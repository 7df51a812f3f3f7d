package schema

import (
	"cmp"
	"slices"
)

// A change is often named as a whole: a new option, a dropped "if". That name
// says nothing of an enum, pattern or bound that it lifts from a value inside.
// This file finds those guards. They explain a widening that is noted already,
// so no proof rests on them.

// expose reports the guards that p loosens, under the name of a property if
// one is given, and nothing else of p.
func (o *outcome) expose(p *pair, name ...string) {
	if o.effect&p.effect&widens != 0 {
		o.links = append(o.links, link{name, view{pair: p, guardsOnly: true}})
	}
}

// loosens reports whether n is about a guard. Types are not: a subschema leaves
// them to the schema around it.
func (n note) loosens() bool {
	return n.effect&widens != 0 && (n.kind == EnumRemoved || n.kind == Unproved || n.kind == Constraint && n.keyword != "type")
}

// bypass exposes the guards of the old variants that a new one gets round.
func (m matcher) bypass(o *outcome, old []*variant, new *variant) {
	if new.enum != nil && m.class == texts {
		o.add(m.enumChange(widens)) // whatever the patterns were, it brings only these values
		return
	}
	var rivals []rival
	for _, v := range old {
		if v.tags.overlap(new.tags) {
			t := m.try(v, new)
			t.links = slices.DeleteFunc(t.links, func(l link) bool { return l.name != nil })
			rivals = append(rivals, rival{&pair{outcome: t.outcome}, v.tags})
		}
	}
	if rivals != nil {
		o.expose(slices.MinFunc(rivals, closer).pair)
	}
	for _, name := range allNames(new.declared, nil) {
		m.redeclare(o, name, old, trial{new: new})
	}
}

// spread exposes the guards of the other old variants that a widened one gets
// round, by gaining one of their properties or by taking in their tags.
func (m matcher) spread(o *outcome, old []*variant, t trial) {
	sameTags := t.new.tags.within(t.old.tags)
	for _, name := range allNames(t.new.declared, nil) {
		if !sameTags || t.old.declared[name] == nil {
			m.redeclare(o, name, old, t)
		}
	}
}

// redeclare holds a property of t.new to its closest old declaration under
// each tag that t.new takes, except where t.old has been compared with it. If
// all the old ones are under other tags, their guards still hold, and the
// property is only reported as Unguarded.
func (m matcher) redeclare(o *outcome, name string, old []*variant, t trial) {
	var held []tags
	if t.old != nil && t.old.declared[name] != nil {
		held = append(held, t.old.tags)
	}
	isHeld := func(other tags) bool {
		return slices.ContainsFunc(held, func(h tags) bool { return h.overlap(other, name) })
	}
	var rivals, others []rival
	m.spend(len(old))
	for _, v := range old {
		if v.declared[name] == nil || isHeld(v.tags) {
			continue
		}
		r := rival{m.pair(conjoin(v.declared[name]...), conjoin(t.new.declared[name]...), allTypes), v.tags}
		if v.tags.overlap(t.new.tags, name) {
			rivals = append(rivals, r)
		} else {
			others = append(others, r)
		}
	}
	slices.SortStableFunc(rivals, closer)
	for _, r := range rivals {
		if !isHeld(r.tags) {
			held = append(held, r.tags)
			o.expose(r.pair, name)
		}
	}
	if held == nil && others != nil {
		closest := slices.MinFunc(others, closer).pair
		o.links = append(o.links, link{[]string{name}, view{closest, true, t.new.declared[name][0]}})
	}
}

// rival is a comparison with an old variant, and the tags of that variant.
type rival struct {
	*pair
	tags tags
}

// closer puts first what widens least: not at all, or else with the fewest other changes.
func closer(a, b rival) int {
	return cmp.Or(
		cmp.Compare(a.effect&widens, b.effect&widens),
		cmp.Compare(a.effect&narrows, b.effect&narrows),
		cmp.Compare(a.size(), b.size()))
}

// permit notes a loosened "not" at each property whose values it tested.
func (o *outcome) permit(old, new *node) {
	if o.effect&widens == 0 {
		return
	}
	tested := conjoin(old).declaredAnywhere()
	for _, name := range allNames(tested, nil) {
		if len(conjoin(tested[name]...)) > 0 {
			o.add(note{kind: Constraint, effect: widens, keyword: "not", name: []string{name}, old: spell(old), new: spell(new)})
		}
	}
}

// exposeDependent exposes the constraints of a dependent schema that may have ceased to
// apply, unless the new schema keeps them: outright, or in the schema that replaces it.
func (m matcher) exposeDependent(o *outcome, dependent, replacement term) {
	if len(dependent) > 0 && o.effect&widens != 0 {
		o.expose(m.pair(dependent, conjoin(slices.Concat(m.pairKey.new.term, replacement)...), m.class))
	}
}
