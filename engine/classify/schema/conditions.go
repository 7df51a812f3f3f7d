package schema

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// conditions compares the keywords whose uses cannot be merged into one.
func (m matcher) conditions(o *outcome, old, new branch) {
	each := func(keyword string, relate func(old, new *node) outcome) {
		if keywords[keyword].concerns&m.class != 0 {
			m.conjunction(o, old.term.all(keyword), new.term.all(keyword), relate)
		}
	}
	each("pattern", m.verbatim)
	each("format", m.verbatim)
	each("multipleOf", func(was, is *node) outcome { return multiples(old, new, was, is) })
	each("not", m.negations)
	each("if", m.conditionals)
	each("contains", m.containments)
	each("$dynamicRef", dynamicReferences)
	each("$recursiveRef", dynamicReferences)
	m.conjunction(o, old.term.unevaluated(m.class), new.term.unevaluated(m.class), unevaluatedChange)
	m.conjunction(o, old.term.unresolved(), new.term.unresolved(), m.references)
	m.conjunction(o, old.term.malformed(), new.term.malformed(), m.malformed)
}

// conjunction compares two lists of conditions that must all hold. It pairs
// those that differ in order; relate is given nil for the partner of one left over.
func (c *comparer) conjunction(o *outcome, old, new []*node, relate func(old, new *node) outcome) {
	old, new = c.differing(old, new, relate)
	for i := range max(len(old), len(new)) {
		o.merge(relate(firstOf(term(old).only(i)), firstOf(term(new).only(i))))
	}
}

// differing sets aside the conditions that the other list has too, if there is a choice of partner.
func (c *comparer) differing(old, new []*node, relate func(old, new *node) outcome) (gone, added []*node) {
	if len(old) <= 1 && len(new) <= 1 {
		return old, new
	}
	same := func(was, is *node) bool {
		c.spend(1)
		return relate(was, is).effect == 0
	}
	oldKept, newKept := make([]bool, len(old)), make([]bool, len(new))
	for i, was := range old {
		// Starting opposite makes an unchanged order take linear time.
		for k := 0; k < len(new) && !oldKept[i]; k++ {
			if j := (i + k) % len(new); same(was, new[j]) {
				oldKept[i], newKept[j] = true, true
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

// verbatim compares conditions that are known to agree only if they are written alike.
func (c *comparer) verbatim(old, new *node) outcome {
	c.spendOn(old.json().String())
	if old.json().Equal(new.json()) {
		return outcome{}
	}
	return changed(presence(old, new), old, new)
}

// malformed is like verbatim, but nobody knows what a validator made of the keyword.
func (c *comparer) malformed(old, new *node) outcome {
	var o outcome
	if c.verbatim(old, new).effect != 0 || old.asKeyword() != new.asKeyword() {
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

func (t term) malformed() []*node {
	var all []*node
	for _, n := range t {
		all = append(all, n.read().malformed...)
	}
	return all
}

func (t term) unresolved() []*node {
	var all []*node
	for _, n := range t {
		if ref := n.unresolved(); ref != nil {
			all = append(all, ref)
		}
	}
	return all
}

func (c *comparer) references(old, new *node) outcome {
	if old != nil && new != nil {
		address := old.parent.ref().address
		c.spendOn(address)
		if address == new.parent.ref().address {
			return outcome{}
		}
	}
	return dynamicReferences(old, new)
}

// dynamicReferences gives up: their targets depend on the way they were reached.
func dynamicReferences(old, new *node) outcome {
	o := changed(unknown, old, new)
	o.notes[0].kind = Unanalysed
	return o
}

func multiples(old, new branch, was, is *node) outcome {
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

func (m matcher) negations(old, new *node) outcome {
	e := presence(old, new)
	if old != nil && new != nil {
		e = m.pair(conjoin(old), conjoin(new), m.class).effect.reversed()
	} else if n := cmp.Or(old, new); len(n.doc.expand(conjoin(n)).byClass[m.class]) == 0 {
		return outcome{}
	}
	o := changed(e, old, new)
	if m.class == objects {
		o.permit(old, new)
	}
	return o
}

func (c *comparer) containments(old, new *node) outcome {
	if old == nil || new == nil {
		return changed(presence(old, new), old, new)
	}
	e := c.schemas(old, new).effect.exact()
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
