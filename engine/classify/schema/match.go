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
	pairKey
	class typeSet
}

// trial is the comparison of an old variant with a new one.
type trial struct {
	outcome
	old, new *variant
}

func (m matcher) try(old, new *variant) trial {
	return trial{m.branches(old.branch, new.branch), old, new}
}

func (m matcher) match(oldBranches, newBranches []branch) outcome {
	if len(oldBranches) == 1 && len(newBranches) == 1 {
		return m.branches(oldBranches[0], newBranches[0])
	}
	old, new := variants(oldBranches), variants(newBranches)
	var o outcome
	adopt := func(t trial) {
		o.merge(t.outcome)
		if t.effect&widens != 0 {
			m.spread(&o, old, t)
		}
	}
	gone, added := m.pairByLabel(adopt, old, new, (*variant).text)
	gone, added = m.pairByLabel(adopt, gone, added, (*variant).constants)
	gone, added = m.pairBySimilarity(adopt, gone, added)

	choice := func(e effect) {
		was, is := old[0].choice, new[0].choice
		o.change(e, cmp.Or(is, was).token, was, is)
	}
	for _, v := range gone {
		if m.kept(v, new) {
			continue
		}
		if wider, ok := m.extension([]*variant{v}, new); ok {
			adopt(wider)
		} else {
			choice(narrows)
		}
	}
	for _, v := range added {
		if m.known(v, old) {
			continue
		}
		if wider, ok := m.extension(old, []*variant{v}); ok {
			adopt(wider)
		} else if v.enum == nil && finite(oldBranches) {
			o.add(m.unlisted())
		} else {
			choice(widens)
			m.bypass(&o, old, v)
		}
	}
	return o
}

// kept reports whether one of the new variants accepts all that an old one did.
func (m matcher) kept(old *variant, new []*variant) bool {
	return slices.ContainsFunc(new, func(v *variant) bool { return m.try(old, v).effect.exact()&narrows == 0 })
}

// known reports whether one of the old variants accepted all that a new one does.
func (m matcher) known(new *variant, old []*variant) bool {
	return slices.ContainsFunc(old, func(v *variant) bool { return m.try(v, new).effect&widens == 0 })
}

// extension describes one of the new variants as a looser copy of an old one, if any is.
func (m matcher) extension(old, new []*variant) (trial, bool) {
	for _, was := range old {
		for _, is := range new {
			if t := m.try(was, is); t.effect.relation() == Widened {
				return t, true
			}
		}
	}
	return trial{}, false
}

// pairByLabel pairs the variants that have the same label, in linear time, and returns the others.
func (m matcher) pairByLabel(adopt func(trial), old, new []*variant, label func(*variant) string) (gone, added []*variant) {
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
		waiting[l], paired[i] = waiting[l][1:], true
		adopt(m.try(old[i], v))
	}
	return except(old, paired), added
}

// text labels a branch by how it is written.
func (b branch) text() string {
	var text []byte
	for _, n := range b.term {
		if (term{n}).first(unionKeywords...) == nil {
			before := len(text)
			text = n.value.Append(text)
			n.doc.spend((len(text) - before) / bytesPerStep)
		}
	}
	if b.enum != nil || len(text) == 0 {
		return "" // the text leaves out what tells this branch from the others
	}
	return string(append(text, byte(b.types)))
}

// pairBySimilarity tries every pairing that the tags allow, takes those with
// the fewest differences, and returns the variants left over.
func (m matcher) pairBySimilarity(adopt func(trial), old, new []*variant) (gone, added []*variant) {
	var trials, taken []trial
	for _, was := range old {
		for _, is := range new {
			if was.tags.overlap(is.tags) {
				trials = append(trials, m.try(was, is))
			}
		}
	}
	slices.SortStableFunc(trials, func(a, b trial) int {
		return cmp.Or(cmp.Compare(a.size(), b.size()), cmp.Compare(a.effect, b.effect))
	})
	paired := map[*variant]bool{}
	for _, t := range trials {
		if !paired[t.old] && !paired[t.new] {
			paired[t.old], paired[t.new] = true, true
			taken = append(taken, t)
		}
	}
	isPaired := func(v *variant) bool { return paired[v] }
	gone, added = slices.DeleteFunc(old, isPaired), slices.DeleteFunc(new, isPaired)
	for _, t := range taken {
		// What a variant loses or gains is no change if a leftover one covers it.
		if t.effect&narrows != 0 && !m.kept(t.old, added) || t.effect&widens != 0 && !m.known(t.new, gone) {
			adopt(t)
		}
	}
	return gone, added
}

func except[T any](all []T, taken []bool) []T {
	var rest []T
	for i, item := range all {
		if !taken[i] {
			rest = append(rest, item)
		}
	}
	return rest
}

// branches compares two branches keyword by keyword.
func (m matcher) branches(old, new branch) outcome {
	var o outcome
	// Each rule looks through both terms, which costs several steps' time.
	const stepsPerSchema = 2
	m.spend(stepsPerSchema * (1 + len(old.term) + len(new.term)))
	m.values(&o, old, new)
	if len(old.term)+len(new.term) > 0 {
		m.bounds(&o, m.class, old, new)
		m.conditions(&o, old, new)
		switch m.class {
		case arrays:
			m.arrays(&o, old.term, new.term)
		case objects:
			m.objects(&o, old.term, new.term)
		default:
		}
	}
	m.exclusiveness(&o, m.class, old, new)
	m.spend(o.size())
	return o
}

// values compares enums, and integer with number.
func (m matcher) values(o *outcome, old, new branch) {
	switch was, is := old.bounded(), new.bounded(); {
	case was != nil && is == nil && new.enum == nil:
		o.add(m.unlisted())
	case !is.within(was):
		o.add(m.enumChange(widens))
	}
	if !old.bounded().within(new.bounded()) {
		o.add(m.enumChange(narrows))
	}
	if m.class != numbers || old.enum != nil && new.enum != nil {
		return
	}
	if was, is := old.allowed()&fractions, new.allowed()&fractions; was > is && new.enum == nil {
		o.add(m.typeChange(narrows))
	} else if was < is && old.enum == nil {
		o.add(m.typeChange(widens))
	}
}

// unlisted describes a class whose values were listed, and no longer are.
func (m matcher) unlisted() note {
	if m.class == booleans {
		return m.enumChange(widens) // the type is a list of two
	}
	return m.enumRemoval()
}

// bounded returns the enum of a branch of one class, unless that lists the whole class.
func (b branch) bounded() *enum {
	if b.types == nulls || b.types == booleans && b.enum != nil && len(b.enum.values) == 2 {
		return nil
	}
	return b.enum
}
