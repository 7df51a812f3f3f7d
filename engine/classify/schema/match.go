package schema

import (
	"cmp"
	"slices"
)

// matcher compares the branches that two unions have for one class.
//
// A union grows or shrinks with each of its branches, so any pairing of old
// with new ones is sound. A good pairing only makes the answer more precise.
type matcher struct {
	*comparer
	unions pairKey
	class  typeSet
}

// pairing is the comparison of an old variant with a new one.
type pairing struct {
	outcome
	old, new *variant
}

func (m matcher) compareVariants(old, new *variant) pairing {
	return pairing{outcome: m.compareBranches(old.branch, new.branch), old: old, new: new}
}

// match pairs the old branches with the new ones, compares each pair, and then accounts for those left over.
func (m matcher) match(oldBranches, newBranches []branch) outcome {
	if len(oldBranches) == 1 && len(newBranches) == 1 {
		return m.compareBranches(oldBranches[0], newBranches[0])
	}
	old, new := variants(oldBranches), variants(newBranches)
	var o outcome
	adopt := func(t pairing) {
		o.merge(t.outcome)
		if t.effect&widens != 0 {
			m.exposeOverlapped(&o, old, t)
		}
	}
	gone, added := m.pairByLabel(adopt, old, new, (*variant).text)
	gone, added = m.pairByLabel(adopt, gone, added, (*variant).constants)
	gone, added = m.pairBySimilarity(adopt, gone, added)

	noteChoice := func(e effect) {
		was, is := old[0].choice, new[0].choice
		o.change(e, cmp.Or(is, was).token, was, is)
	}
	for _, v := range gone {
		if m.stillAccepted(v, new) {
			continue
		}
		if wider, ok := m.extension([]*variant{v}, new); ok {
			adopt(wider)
		} else {
			noteChoice(narrows)
		}
	}
	for _, v := range added {
		if m.alreadyAccepted(v, old) {
			continue
		}
		if wider, ok := m.extension(old, []*variant{v}); ok {
			adopt(wider)
		} else if v.enum == nil && finite(oldBranches) {
			o.add(m.enumDropped())
		} else {
			noteChoice(widens)
			m.exposeBypassed(&o, old, v)
		}
	}
	return o
}

// stillAccepted reports whether one of the new variants accepts all that an old one did.
func (m matcher) stillAccepted(old *variant, new []*variant) bool {
	return slices.ContainsFunc(new, func(v *variant) bool { return m.compareVariants(old, v).effect.exact()&narrows == 0 })
}

// alreadyAccepted reports whether one of the old variants accepted all that a new one does.
func (m matcher) alreadyAccepted(new *variant, old []*variant) bool {
	return slices.ContainsFunc(old, func(v *variant) bool { return m.compareVariants(v, new).effect&widens == 0 })
}

// extension describes one of the new variants as a looser copy of an old one, if any is.
func (m matcher) extension(old, new []*variant) (pairing, bool) {
	for _, was := range old {
		for _, is := range new {
			if t := m.compareVariants(was, is); t.effect.relation() == Widened {
				return t, true
			}
		}
	}
	return pairing{}, false
}

// pairByLabel pairs the variants that have the same label, in linear time, and returns the others.
func (m matcher) pairByLabel(
	adopt func(pairing), old, new []*variant, label func(*variant) string,
) (gone, added []*variant) {
	waiting := map[string][]int{}
	for i, v := range old {
		if l := label(v); l != "" {
			waiting[l] = append(waiting[l], i)
		}
	}
	paired := make([]bool, len(old))
	for _, v := range new {
		l := label(v)
		if len(waiting[l]) == 0 {
			added = append(added, v)
			continue
		}
		i := waiting[l][0]
		waiting[l] = waiting[l][1:]
		paired[i] = true
		adopt(m.compareVariants(old[i], v))
	}
	return except(old, paired), added
}

// text labels a branch by how it is written.
func (b branch) text() string {
	var text []byte
	for _, n := range b.schemas {
		if (conjunction{n}).first(unionKeywords...) == nil {
			before := len(text)
			text = n.value.Append(text)
			n.doc.budget.spend((len(text) - before) / bytesPerStep)
		}
	}
	if b.enum != nil || len(text) == 0 {
		return "" // the text leaves out what tells this branch from the others
	}
	return string(append(text, byte(b.types)))
}

// pairBySimilarity tries every pairing that the tags allow, takes those with
// the fewest differences, and returns the variants left over.
func (m matcher) pairBySimilarity(adopt func(pairing), old, new []*variant) (gone, added []*variant) {
	var candidates, taken []pairing
	for _, was := range old {
		for _, is := range new {
			if was.tags.overlap(is.tags) {
				candidates = append(candidates, m.compareVariants(was, is))
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b pairing) int {
		return cmp.Or(cmp.Compare(a.size(), b.size()), cmp.Compare(a.effect, b.effect))
	})
	paired := map[*variant]bool{}
	for _, t := range candidates {
		if !paired[t.old] && !paired[t.new] {
			paired[t.old], paired[t.new] = true, true
			taken = append(taken, t)
		}
	}
	isPaired := func(v *variant) bool { return paired[v] }
	gone, added = slices.DeleteFunc(old, isPaired), slices.DeleteFunc(new, isPaired)
	for _, t := range taken {
		// What a variant loses or gains is no change if a leftover one covers it.
		loses := t.effect&narrows != 0 && !m.stillAccepted(t.old, added)
		if loses || t.effect&widens != 0 && !m.alreadyAccepted(t.new, gone) {
			adopt(t)
		}
	}
	return gone, added
}

// except returns the items that are not marked as taken.
func except[T any](all []T, taken []bool) []T {
	var rest []T
	for i, item := range all {
		if !taken[i] {
			rest = append(rest, item)
		}
	}
	return rest
}

// compareBranches compares two branches keyword by keyword.
func (m matcher) compareBranches(old, new branch) outcome {
	var o outcome
	// Each rule looks through both conjunctions, which costs several steps' time.
	const stepsPerSchema = 2
	m.budget.spend(stepsPerSchema * (1 + len(old.schemas) + len(new.schemas)))
	m.compareValues(&o, old, new)
	if len(old.schemas)+len(new.schemas) > 0 {
		m.compareBounds(&o, m.class, old, new)
		m.compareAllConditions(&o, old, new)
		switch m.class {
		case arrays:
			m.compareArrays(&o, old.schemas, new.schemas)
		case objects:
			m.compareObjects(&o, old.schemas, new.schemas)
		default:
		}
	}
	m.compareExclusions(&o, m.class, old, new)
	m.budget.spend(o.size())
	return o
}

// compareValues compares enums, and integer with number.
func (m matcher) compareValues(o *outcome, old, new branch) {
	switch was, is := old.bounded(), new.bounded(); {
	case was != nil && is == nil && new.enum == nil:
		o.add(m.enumDropped())
	case !is.within(was):
		o.add(m.unions.enumChange(widens))
	}
	if !old.bounded().within(new.bounded()) {
		o.add(m.unions.enumChange(narrows))
	}
	if m.class != numbers || old.enum != nil && new.enum != nil {
		return
	}
	hadFractions, hasFractions := old.allowed()&fractions != 0, new.allowed()&fractions != 0
	if hadFractions && !hasFractions && new.enum == nil {
		o.add(m.unions.typeChange(narrows))
	} else if hasFractions && !hadFractions && old.enum == nil {
		o.add(m.unions.typeChange(widens))
	}
}

// enumDropped describes a class whose values were listed, and no longer are.
func (m matcher) enumDropped() note {
	if m.class == booleans {
		return m.unions.enumChange(widens) // the type is a list of two
	}
	return m.unions.enumRemoval()
}

// bounded returns the enum of a branch of one class, unless that lists the whole class.
func (b branch) bounded() *enum {
	if b.types == nulls || b.types == booleans && b.enum != nil && len(b.enum.values) == 2 {
		return nil
	}
	return b.enum
}
