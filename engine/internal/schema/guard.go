package schema

import (
	"cmp"
	"maps"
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
		o.links = append(o.links, link{name, view{p, true}})
	}
}

// loosens reports whether n is about a guard. Types are not: a subschema leaves
// them to the schema around it.
func (n note) loosens() bool {
	return n.effect&widens != 0 && (n.kind == EnumRemoved || n.kind == Constraint && n.keyword != "type")
}

// bypass exposes the guards of the old branches that a new one gets round.
func (m matcher) bypass(o *outcome, old []branch, new branch) {
	if new.enum != nil && m.class == texts {
		o.add(m.enumChange(widens)) // whatever the patterns were, it brings only these values
		return
	}
	var trials []*pair
	for _, b := range old {
		trial := m.branches(b, new)
		trial.links = slices.DeleteFunc(trial.links, func(l link) bool { return l.name != nil })
		trials = append(trials, &pair{outcome: trial})
	}
	o.expose(closest(trials))
	was, is := declaredIn(old), new.term.members("properties")
	for _, name := range slices.Sorted(maps.Keys(is)) {
		m.redeclare(o, name, was[name], is[name])
	}
}

// spread exposes the guards that a property had in other branches than the one that gains it.
func (m matcher) spread(o *outcome, old []branch) {
	was := declaredIn(old)
	for _, n := range o.notes {
		if n.kind == PropertyAdded {
			m.redeclare(o, n.name[0], was[n.name[0]], []*node{n.at()})
		}
	}
}

// declaredIn maps each property to its schemas in each branch that declares it.
func declaredIn(branches []branch) map[string][][]*node {
	all := map[string][][]*node{}
	for _, b := range branches {
		for name, schemas := range b.term.members("properties") {
			all[name] = append(all[name], schemas)
		}
	}
	return all
}

// redeclare holds a property to the closest of its old declarations, since the
// branch that is closest as a whole may have none.
func (m matcher) redeclare(o *outcome, name string, old [][]*node, new []*node) {
	var trials []*pair
	for _, was := range old {
		trials = append(trials, m.pair(conjoin(was...), conjoin(new...), allTypes))
	}
	if trials != nil {
		o.expose(closest(trials), name)
	}
}

// closest returns the pair that widens least: not at all, or else with the fewest other changes.
func closest(pairs []*pair) *pair {
	return slices.MinFunc(pairs, func(a, b *pair) int {
		return cmp.Or(
			cmp.Compare(a.effect&widens, b.effect&widens),
			cmp.Compare(a.effect&narrows, b.effect&narrows),
			cmp.Compare(a.size(), b.size()))
	})
}

// lift exposes the guards of a consequence that may have ceased to apply,
// unless the new schema keeps them: outright, or in what applies instead.
func (m matcher) lift(o *outcome, consequence, instead term) {
	if len(consequence) > 0 && o.effect&widens != 0 {
		o.expose(m.pair(consequence, conjoin(slices.Concat(m.pairKey.new.term, instead)...), m.class))
	}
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
