package schema

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// compareAllConditions compares the keywords whose uses cannot be merged into one.
func (m matcher) compareAllConditions(o *outcome, old, new branch) {
	each := func(keyword string, relate func(old, new *node) outcome) {
		if keywords[keyword].concerns&m.class != 0 {
			m.compareConditions(o, old.schemas.all(keyword), new.schemas.all(keyword), relate)
		}
	}
	each("pattern", m.compareVerbatim)
	each("format", m.compareVerbatim)
	each("multipleOf", func(was, is *node) outcome { return compareMultipleOf(old, new, was, is) })
	each("not", m.compareNot)
	each("if", m.compareIf)
	each("contains", m.compareContains)
	each("$dynamicRef", unanalysed)
	each("$recursiveRef", unanalysed)
	m.compareConditions(o, old.schemas.unevaluated(m.class), new.schemas.unevaluated(m.class), compareUnevaluated)
	m.compareConditions(o, old.schemas.unresolved(), new.schemas.unresolved(), m.compareUnresolved)
	m.compareConditions(o, old.schemas.malformed(), new.schemas.malformed(), m.compareMalformed)
}

// compareConditions compares two lists of conditions that must all hold. It pairs
// those that differ in order; relate is given nil for the partner of one left over.
func (c *comparer) compareConditions(o *outcome, old, new []*node, relate func(old, new *node) outcome) {
	old, new = c.withoutCommon(old, new, relate)
	for i := range max(len(old), len(new)) {
		o.merge(relate(firstOf(conjunction(old).only(i)), firstOf(conjunction(new).only(i))))
	}
}

// withoutCommon sets aside the conditions that the other list has too, if there is a choice of partner.
func (c *comparer) withoutCommon(old, new []*node, relate func(old, new *node) outcome) (gone, added []*node) {
	if len(old) <= 1 && len(new) <= 1 {
		return old, new
	}
	same := func(was, is *node) bool {
		c.budget.spend(1)
		return relate(was, is).effect == 0
	}
	oldKept, newKept := make([]bool, len(old)), make([]bool, len(new))
	for i, was := range old {
		// Starting opposite makes an unchanged order take linear time.
		for k := range new {
			if j := (i + k) % len(new); same(was, new[j]) {
				oldKept[i], newKept[j] = true, true
				break
			}
		}
	}
	for j, is := range new {
		newKept[j] = newKept[j] || slices.ContainsFunc(old, func(was *node) bool { return same(was, is) })
	}
	return except(old, oldKept), except(new, newKept)
}

// changed returns the outcome of one changed keyword.
func changed(e effect, old, new *node) outcome {
	var o outcome
	o.change(e, cmp.Or(new, old).token, old, new)
	return o
}

// compareVerbatim compares conditions that are known to agree only if they are written alike.
func (c *comparer) compareVerbatim(old, new *node) outcome {
	c.budget.spendOn(old.json().String())
	if old.json().Equal(new.json()) {
		return outcome{}
	}
	return changed(presence(old, new), old, new)
}

// compareMalformed is like compareVerbatim, but nobody knows what a validator made of the keyword.
func (c *comparer) compareMalformed(old, new *node) outcome {
	var o outcome
	if c.compareVerbatim(old, new).effect != 0 || old.asKeyword() != new.asKeyword() {
		o.change(unknown, cmp.Or(new, old).asKeyword(), old, new)
	}
	return o
}

// asKeyword returns the keyword that n is the value of, or "" if it stands for a whole schema.
func (n *node) asKeyword() string {
	if _, ok := keywords[n.token]; !ok {
		return ""
	}
	return n.token
}

// malformed returns the keywords in t whose values have the wrong form.
func (t conjunction) malformed() []*node {
	var all []*node
	for _, n := range t {
		all = append(all, n.parse().malformed...)
	}
	return all
}

// unresolved returns the references in t that cannot be followed.
func (t conjunction) unresolved() []*node {
	var all []*node
	for _, n := range t {
		if ref := n.unresolved(); ref != nil {
			all = append(all, ref)
		}
	}
	return all
}

// compareUnresolved compares two references that cannot be followed. They agree only if their addresses do.
func (c *comparer) compareUnresolved(old, new *node) outcome {
	if old != nil && new != nil {
		address := old.parent.ref().address
		c.budget.spendOn(address)
		if address == new.parent.ref().address {
			return outcome{}
		}
	}
	return unanalysed(old, new)
}

// unanalysed gives up on a reference whose target is unknown, or depends on the way it was reached.
func unanalysed(old, new *node) outcome {
	o := changed(unknown, old, new)
	o.notes[0].kind = Unanalysed
	return o
}

// compareMultipleOf compares two uses of multipleOf, in the branches that hold them.
func compareMultipleOf(old, new branch, was, is *node) outcome {
	var e effect
	if is != nil && !old.multipleOf(was, is) {
		e |= narrows
	}
	if was != nil && !new.multipleOf(is, was) {
		e |= widens
	}
	return changed(e, was, is)
}

// multipleOf reports whether the values of b, being multiples of own if that
// is present, are all multiples of other.
func (b branch) multipleOf(own, other *node) bool {
	divisor := other.value.Rat()
	divides := func(r *big.Rat) bool { return r.Quo(r, divisor).IsInt() }
	return own != nil && divides(own.value.Rat()) ||
		b.types == integers && divides(big.NewRat(1, 1)) ||
		b.enum.all(func(v *tree.Value) bool { return divides(v.Rat()) })
}

// compareNot compares two uses of "not": whatever widens the inner schema narrows the outer one.
func (m matcher) compareNot(old, new *node) outcome {
	e := presence(old, new)
	if old != nil && new != nil {
		e = m.comparePair(conjoin(old), conjoin(new), m.class).effect.reversed()
	} else if n := cmp.Or(old, new); len(n.doc.expand(conjoin(n)).byClass[m.class]) == 0 {
		return outcome{}
	}
	o := changed(e, old, new)
	if m.class == objects {
		o.noteLoosenedNot(old, new)
	}
	return o
}

// compareContains compares two uses of "contains", with their minContains and maxContains.
func (c *comparer) compareContains(old, new *node) outcome {
	if old == nil || new == nil {
		return changed(presence(old, new), old, new)
	}
	e := c.compareSchemas(old, new).effect.exact()
	if cmp.Or(old.parent.get("maxContains"), new.parent.get("maxContains")) != nil {
		e |= e.reversed() // a match may now be one too many
	}
	o := changed(e, old, new)
	for _, keyword := range []string{"minContains", "maxContains"} {
		if was, is := old.parent.keyword(keyword), new.parent.keyword(keyword); !was.json().Equal(is.json()) {
			o.change(unknown, keyword, was, is)
		}
	}
	return o
}
