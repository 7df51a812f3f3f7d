package schema

import (
	"maps"
	"slices"
)

// lift exposes the guards of a consequence that may have ceased to apply,
// unless the new schema keeps them: outright, or in what applies instead.
// It reports whether the consequence is loosened by more than a declaration.
func (m matcher) lift(o *outcome, consequence, instead term) bool {
	if len(consequence) == 0 || o.effect&widens == 0 {
		return false
	}
	p := m.pair(consequence, conjoin(slices.Concat(m.pairKey.new.term, instead)...), m.class)
	o.expose(p)
	return slices.ContainsFunc(p.notes, func(n note) bool { return n.effect&widens != 0 && n.kind != PropertyAdded }) ||
		slices.ContainsFunc(p.links, func(l link) bool { return l.to.effect&widens != 0 })
}

// liftThen lifts the "then" of a test. The test was itself a guard, like a
// "not", on the values that it singled out, apart from those now left out.
func (m matcher) liftThen(o *outcome, old, new *node, instead term, omitted ...string) {
	then := old.consequence("then")
	if !m.lift(o, then, instead) {
		return
	}
	tested := m.guardedBy(old, then)
	for _, name := range allNames(tested, nil) {
		if !slices.Contains(omitted, name) {
			o.loosen("if", old, new, name)
		}
	}
	if m.class != objects && m.refuses(then) {
		o.loosen("if", old, new)
	}
}

// liftElse lifts the "else" of a test. What the test asked of a value was then
// a guard too, unless the new schema asks the same, outright or in the kept test.
func (m matcher) liftElse(o *outcome, old, kept *node, instead term) {
	otherwise := old.consequence("else")
	if !m.lift(o, otherwise, instead) {
		return
	}
	asked := conjoin(append(slices.Clone(m.pairKey.new.term), kept)...)
	if m.class != objects && m.refuses(otherwise) {
		o.expose(m.pair(conjoin(old), asked, m.class))
	}
	tested, declared := m.guardedBy(old, otherwise), asked.members("properties")
	for _, name := range allNames(tested, nil) {
		o.expose(m.pair(conjoin(tested[name]...), conjoin(declared[name]...), allTypes), name)
	}
}

// guardedBy returns the properties that a test guards through a consequence:
// those with a pattern or bound, or with any demand if the consequence refuses outright.
func (m matcher) guardedBy(test *node, consequence term) map[string][]*node {
	tested, refuses := conjoin(test).declaredAnywhere(), m.refuses(consequence)
	maps.DeleteFunc(tested, func(_ string, schemas []*node) bool {
		if refuses {
			return len(conjoin(schemas...)) == 0
		}
		return term(slices.Collect(reach(schemas, sameTrailKeywords...))).first("pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum") == nil
	})
	return tested
}

// refuses reports whether a part of the old schema accepts nothing of the class.
func (m matcher) refuses(t term) bool { return len(m.comparer.old.expand(t).byClass[m.class]) == 0 }
