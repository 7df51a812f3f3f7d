package schema

import (
	"cmp"
	"slices"
)

// conditionals compares the uses of "if". One is paired with a use that has
// the same test, or else a test that some instance might pass as well.
func (m matcher) conditionals(o *outcome, old, new term) {
	gone, added := old.all("if"), new.all("if")
	if len(gone)+len(added) == 0 {
		return
	}
	around := surroundings{new.required(), old.tags(), new.tags()}
	relate := func(was, is *node) outcome { return m.conditional(was, is, around) }
	gone, added = m.differing(gone, added, relate)
	for _, alike := range []func(was, is term) bool{
		func(was, is term) bool { return m.pair(was, is, m.class).effect == 0 },
		func(was, is term) bool { return was.tags().overlap(is.tags()) },
	} {
		gone = slices.DeleteFunc(gone, func(was *node) bool {
			i := slices.IndexFunc(added, func(is *node) bool { return alike(conjoin(was), conjoin(is)) })
			if i >= 0 {
				o.merge(relate(was, added[i]))
				added = slices.Delete(added, i, i+1)
			}
			return i >= 0
		})
	}
	for _, was := range gone {
		o.merge(relate(was, nil))
	}
	for _, is := range added {
		o.merge(relate(nil, is))
	}
}

// conditional compares two tests and their consequences.
func (m matcher) conditional(old, new *node, around surroundings) outcome {
	if old == nil || new == nil {
		if len(conjoin(cmp.Or(old, new).parent.subschemas("then", "else")...)) == 0 {
			return outcome{}
		}
		o := changed(presence(old, new), old, new)
		if old != nil && conjoin(old).tags().overlap(around.new) {
			m.liftThen(&o, old, nil, nil)
		}
		m.liftElse(&o, old, nil, nil)
		return o
	}
	var o outcome
	if test := m.pair(conjoin(old), conjoin(new), m.class); test.effect != 0 {
		o.change(unknown, "if", old, new)
		shift := around.shift(test)
		if shift&narrows != 0 {
			m.liftThen(&o, old, new, new.consequence("else"))
		}
		if shift&widens != 0 {
			m.liftElse(&o, old, new, new.consequence("then"))
		}
	}
	if p := m.consequences(&o, "then", old, new); p.effect&widens != 0 {
		m.liftThen(&o, old, new, p.new.term)
	}
	if p := m.consequences(&o, "else", old, new); p.effect&widens != 0 {
		m.liftElse(&o, old, nil, p.new.term)
	}
	return o
}

// consequences compares the "then" or the "else" of two tests.
func (m matcher) consequences(o *outcome, keyword string, old, new *node) *pair {
	was, is := old.parent.keyword(keyword), new.parent.keyword(keyword)
	p := m.pair(conjoin(was), conjoin(is), m.class)
	if was != nil && is != nil {
		o.include(p)
	} else {
		o.change(p.effect.exact(), keyword, was, is)
	}
	return p
}

// surroundings are what the schemas beside a test have settled already.
type surroundings struct {
	required map[string]*node // in the new schema
	old, new tags
}

// shift returns the effect of a changed test, less its changes to a name that
// is required anyway, or to a value that one side's tags rule out.
func (s surroundings) shift(test *pair) effect {
	var e effect
	for _, n := range test.notes {
		if n.kind != Required && n.kind != Optional || s.required[n.name[0]] == nil {
			e |= n.effect.exact()
		}
	}
	for _, l := range test.links {
		change := l.to.effect.exact()
		if l.name != nil {
			possible := s.old[l.name[0]].intersect(s.new[l.name[0]])
			was, is := l.to.old.values().intersect(possible), l.to.new.values().intersect(possible)
			if is != nil && was.within(is) {
				change &^= narrows
			}
			if was != nil && is.within(was) {
				change &^= widens
			}
		}
		e |= change
	}
	return e
}

// consequence returns the "then" or "else" beside the test n, which may be absent.
func (n *node) consequence(keyword string) term {
	if n == nil {
		return nil
	}
	return conjoin(n.parent.keyword(keyword))
}
