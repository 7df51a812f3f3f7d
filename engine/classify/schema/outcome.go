package schema

import "cmp"

// effect is a [Relation], with one more bit for a widening that is no proof.
type effect uint8

const (
	widens  = effect(Widened)
	narrows = effect(Narrowed)
	unknown = effect(Incomparable)
	// declares marks a widening that is a convention rather than a proof: a
	// property declared on an open object also constrains what was free.
	declares effect = 1 << 2
)

func (e effect) relation() Relation { return Relation(e & unknown) }

// exact returns what e proves about instances. Reasoning must start from it.
func (e effect) exact() effect {
	if e&declares != 0 {
		return unknown
	}
	return e
}

// reversed returns the effect of undoing or negating a change.
func (e effect) reversed() effect {
	e = e.exact()
	return e&widens<<1 | e&narrows>>1
}

// presence returns the effect of adding or removing a constraint.
func presence(old, new *node) effect {
	switch {
	case old == nil:
		return narrows
	case new == nil:
		return widens
	default:
		return unknown
	}
}

// outcome is what comparing two schemas found at their own level, with links
// to the levels below. It knows no trail, so that one outcome serves every
// place that uses a definition.
type outcome struct {
	effect effect
	notes  []note
	links  []link
}

// note is a Difference without its place in the instance.
type note struct {
	kind     Kind
	effect   effect
	keyword  string
	old, new shownValue
	name     []string // the property concerned, if any
	// fallback is set if the note counts only when no other reports the property.
	fallback bool
}

// at returns the place of the change: in the new schema, or else in the old one.
func (n note) at() *node { return cmp.Or(n.new.at, n.old.at) }

// link leads from an outcome to the comparison of two subschemas.
type link struct {
	name []string // the property that leads there, if any
	to   view
}

// view is a pair as a report sees it.
type view struct {
	*pair
	loosenedOnly  bool  // report only the constraints that were lifted
	unconstrained *node // the new declaration, if the constraints are those of another tag
}

func (o *outcome) add(n note) {
	if n.effect != 0 {
		o.effect |= n.effect
		o.notes = append(o.notes, n)
	}
}

// change notes a Constraint, unless it has no effect.
func (o *outcome) change(e effect, keyword string, old, new *node) {
	o.add(note{kind: Constraint, effect: e, keyword: keyword, old: show(old), new: show(new)})
}

// include makes the differences of p part of o, under the name of a property if one is given.
func (o *outcome) include(p *pair, name ...string) {
	if p.effect != 0 {
		o.effect |= p.effect
		o.links = append(o.links, link{name, view{pair: p}})
	}
}

func (o *outcome) merge(other outcome) {
	o.effect |= other.effect
	o.notes = append(o.notes, other.notes...)
	o.links = append(o.links, other.links...)
}

func (o *outcome) size() int { return len(o.notes) + len(o.links) }
