package schema

import (
	"cmp"
	"slices"
	"strings"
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

func (m matcher) match(old, new []branch) outcome {
	if len(old) == 1 && len(new) == 1 {
		return m.branches(old[0], new[0])
	}
	var o outcome
	gone, added := old, new
	for _, label := range []func(branch) string{branch.text, branch.tag} {
		gone, added = m.pairByLabel(&o, gone, added, label)
	}
	gone, added = m.pairBySimilarity(&o, gone, added)

	choice := func(e effect) {
		was, is := old[0].choice, new[0].choice
		o.change(e, cmp.Or(is, was).token, was, is)
	}
	for _, b := range gone {
		if m.kept(b, new) {
			continue
		}
		if wider, ok := m.extension([]branch{b}, new); ok {
			o.merge(wider)
		} else {
			choice(narrows)
		}
	}
	for _, b := range added {
		if m.known(b, old) {
			continue
		}
		if wider, ok := m.extension(old, []branch{b}); ok {
			o.merge(wider)
		} else if b.enum == nil && finite(old) {
			o.add(m.unlisted())
		} else {
			choice(widens)
			m.bypass(&o, old, b)
		}
	}
	m.spread(&o, old)
	return o
}

// kept reports whether one of the new branches accepts all that an old one did.
func (m matcher) kept(old branch, new []branch) bool {
	return slices.ContainsFunc(new, func(b branch) bool { return m.branches(old, b).effect.exact()&narrows == 0 })
}

// known reports whether one of the old branches accepted all that a new one does.
func (m matcher) known(new branch, old []branch) bool {
	return slices.ContainsFunc(old, func(b branch) bool { return m.branches(b, new).effect&widens == 0 })
}

// extension describes one of the new branches as a looser copy of an old one, if any is.
func (m matcher) extension(old, new []branch) (outcome, bool) {
	for _, was := range old {
		for _, is := range new {
			if o := m.branches(was, is); o.effect.relation() == Widened {
				return o, true
			}
		}
	}
	return outcome{}, false
}

// pairByLabel pairs the branches that have the same label, in linear time, and returns the others.
func (m matcher) pairByLabel(o *outcome, old, new []branch, label func(branch) string) (gone, added []branch) {
	waiting := map[string][]int{}
	for i, b := range old {
		if l := label(b); l != "" {
			waiting[l] = append(waiting[l], i)
		}
	}
	paired := make([]bool, len(old))
	for _, b := range new {
		l := label(b)
		if len(waiting[l]) == 0 {
			added = append(added, b)
			continue
		}
		i := waiting[l][0]
		waiting[l], paired[i] = waiting[l][1:], true
		o.merge(m.branches(old[i], b))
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

// tag labels a branch by its constant properties, as in a discriminated union.
func (b branch) tag() string {
	var tag strings.Builder
	for _, k := range b.term.all("properties") {
		for _, p := range k.elements() {
			if e := conjoin(p).enum(); e != nil && len(e.values) == 1 {
				for text := range e.values {
					tag.WriteString(p.token + "=" + text)
				}
			}
		}
	}
	return tag.String()
}

// pairBySimilarity tries every pairing, takes those with the fewest
// differences, and returns the branches left over.
func (m matcher) pairBySimilarity(o *outcome, old, new []branch) (gone, added []branch) {
	type trial struct {
		outcome
		old, new int
	}
	var trials []trial
	for i := range old {
		for j := range new {
			trials = append(trials, trial{m.branches(old[i], new[j]), i, j})
		}
	}
	slices.SortStableFunc(trials, func(a, b trial) int {
		return cmp.Or(cmp.Compare(a.size(), b.size()), cmp.Compare(a.effect, b.effect))
	})
	var taken []trial
	oldPaired, newPaired := make([]bool, len(old)), make([]bool, len(new))
	for _, t := range trials {
		if !oldPaired[t.old] && !newPaired[t.new] {
			oldPaired[t.old], newPaired[t.new] = true, true
			taken = append(taken, t)
		}
	}
	gone, added = except(old, oldPaired), except(new, newPaired)
	for _, t := range taken {
		// What a branch loses or gains is no change if a leftover one covers it.
		if t.effect&narrows != 0 && !m.kept(old[t.old], added) || t.effect&widens != 0 && !m.known(new[t.new], gone) {
			o.merge(t.outcome)
		}
	}
	return gone, added
}

func except[T *node | branch](all []T, taken []bool) []T {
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
