package schema

import (
	"cmp"
	"slices"
)

// record is what a term says about the members of an object.
type record struct {
	declared map[string][]*node
	patterns map[string][]*node
	rest     []*node // the additionalProperties, each of which exempts its own siblings only
}

func (t term) record() record {
	r := record{declared: t.members("properties"), patterns: t.members("patternProperties")}
	for _, n := range t {
		rest := n.keyword("additionalProperties")
		if unevaluated := n.keyword("unevaluatedProperties"); rest == nil && unevaluated != nil && n.selfContained() {
			rest = unevaluated
		}
		if rest != nil {
			r.rest = append(r.rest, rest)
		}
	}
	return r
}

// member returns the schemas of the named member, patterns aside.
func (r record) member(name string) term {
	schemas := slices.Clone(r.declared[name])
	for _, rest := range r.rest {
		rest.doc.spend(1)
		if rest.parent.get("properties").Get(name) == nil {
			schemas = append(schemas, rest)
		}
	}
	return conjoin(schemas...)
}

// tangled reports whether a pattern might decide which of several schemas
// governs a member. Patterns are never run, since dialects of them disagree.
func (r record) tangled() bool {
	owners := map[*node]bool{}
	for _, rest := range r.rest {
		owners[rest.parent] = true
	}
	for _, named := range []map[string][]*node{r.declared, r.patterns} {
		for _, schemas := range named {
			for _, n := range schemas {
				owners[n.parent.parent] = true
			}
		}
	}
	return len(r.patterns) > 0 && len(r.rest) > 0 && len(owners) > 1
}

func (m matcher) objects(o *outcome, old, new term) {
	was, is := old.record(), new.record()
	if was.tangled() || is.tangled() {
		for i := range max(len(old), len(new)) {
			m.records(o, old.only(i).record(), new.only(i).record())
		}
	} else {
		m.records(o, was, is)
	}

	wasRequired, isRequired := old.required(), new.required()
	for _, name := range allNames(wasRequired, isRequired) {
		if wasRequired[name] == nil || isRequired[name] == nil {
			o.require(name, wasRequired[name], isRequired[name], was.declared[name], is.declared[name])
		}
		if isRequired[name] == nil {
			m.untestable(o, name, old)
			_, dependent := demands(old.members(dependencyKeywords...)[name])
			m.exposeDependent(o, dependent, nil)
		}
	}

	if oldNames, newNames := old.all("propertyNames"), new.all("propertyNames"); len(oldNames)+len(newNames) > 0 {
		p := m.pair(conjoin(oldNames...), conjoin(newNames...), texts)
		o.change(p.effect.exact(), "propertyNames", firstOf(oldNames), firstOf(newNames))
		if !is.closed() {
			o.expose(p)
		}
	}
	m.dependencies(o, old, new)
}

// closed reports whether r lists every name that it allows.
func (r record) closed() bool {
	return len(r.patterns) == 0 && slices.ContainsFunc(r.rest, (*node).rejectsAll)
}

// only returns the term of schema i alone, which is empty if t is shorter.
func (t term) only(i int) term { return t[min(i, len(t)):min(i+1, len(t))] }

func (c *comparer) records(o *outcome, old, new record) {
	for _, name := range allNames(old.declared, new.declared) {
		was, is := old.declared[name], new.declared[name]
		if was == nil {
			o.add(declaration(name, was, is))
			continue
		}
		p := c.pair(old.member(name), new.member(name), allTypes)
		if is != nil {
			o.include(p, name)
			continue
		}
		removal := declaration(name, was, is)
		removal.effect |= p.effect.exact()
		if len(new.patterns) > 0 {
			removal.effect = unknown
		}
		o.add(removal)
	}

	for _, pattern := range allNames(old.patterns, new.patterns) {
		was, is := old.patterns[pattern], new.patterns[pattern]
		var p *pair
		var overlap effect
		switch {
		case was == nil:
			p, overlap = c.pair(conjoin(old.rest...), conjoin(is...), allTypes), new.overlap(is, narrows)
		case is == nil:
			p, overlap = c.pair(conjoin(was...), conjoin(new.rest...), allTypes), old.overlap(was, widens)
		default:
			o.include(c.pair(conjoin(was...), conjoin(is...), allTypes))
			continue
		}
		o.change(p.effect.exact()|overlap, "patternProperties", firstOf(was), firstOf(is))
		o.expose(p)
	}

	if len(old.rest)+len(new.rest) == 0 {
		return
	}
	p := c.pair(conjoin(old.rest...), conjoin(new.rest...), allTypes)
	if len(p.old.term) > 0 && len(p.new.term) > 0 && !p.old.empty() && !p.new.empty() {
		o.include(p)
	} else {
		was, is := firstOf(old.rest), firstOf(new.rest)
		o.change(p.effect.exact(), cmp.Or(is, was).token, was, is)
		o.expose(p)
	}
}

// overlap returns e if the schemas of a pattern might constrain a member that r names another way.
func (r record) overlap(schemas []*node, e effect) effect {
	if len(r.declared)+len(r.patterns) == 1 || len(conjoin(schemas...)) == 0 {
		return 0
	}
	return e
}

// declaration notes a property that only one side declares.
func declaration(name string, old, new []*node) note {
	n := note{keyword: "properties", name: []string{name}, old: spell(firstOf(old)), new: spell(firstOf(new))}
	if old == nil {
		n.kind, n.effect = PropertyAdded, widens|declares
	} else {
		n.kind, n.effect = PropertyRemoved, narrows
	}
	return n
}

// require notes a name that only one side lists as required, given the lists
// and the property's schemas.
func (o *outcome) require(name string, oldList, newList *node, old, new []*node) {
	n := note{
		kind: Required, effect: presence(oldList, newList), keyword: "required", name: []string{name},
		old: spell(firstOf(old)), new: spell(firstOf(new)),
	}
	list := cmp.Or(newList, oldList)
	switch {
	case newList == nil && old != nil && new == nil:
		n = declaration(name, old, new)
		n.effect = unknown
	case list.parent.isOption() && list.parent.get("properties").Get(name) == nil:
		// "One of these must be given" makes none of them required.
		n.kind, n.name, n.old, n.new = Constraint, nil, spell(oldList), spell(newList)
	case newList == nil:
		n.kind = Optional
	}
	if n.at() == nil {
		n.new.at = list
	}
	o.add(n)
}

// isOption reports whether n is an element of an anyOf or oneOf.
func (n *node) isOption() bool {
	return n.parent != nil && len(n.parent.value.Items()) > 0 && slices.Contains(unionKeywords, n.parent.token)
}

// dependencies compares what the presence of each member demands, in any draft's spelling.
func (m matcher) dependencies(o *outcome, old, new term) {
	was, is := old.members(dependencyKeywords...), new.members(dependencyKeywords...)
	for _, name := range allNames(was, is) {
		oldNames, oldSchemas := demands(was[name])
		newNames, newSchemas := demands(is[name])
		var change effect
		for _, needed := range allNames(oldNames, newNames) {
			if oldNames[needed] == nil || newNames[needed] == nil {
				change |= presence(oldNames[needed], newNames[needed])
			}
		}
		p := m.pair(oldSchemas, newSchemas, objects)
		if len(oldSchemas) > 0 && len(newSchemas) > 0 {
			o.include(p)
		} else {
			change |= p.effect.exact()
		}
		a, b := firstOf(was[name]), firstOf(is[name])
		o.change(change, cmp.Or(b, a).parent.token, a, b)
		if p.effect&widens != 0 {
			m.exposeDependent(o, oldSchemas, newSchemas)
		}
	}
}

func demands(dependencies []*node) (names map[string]*node, schemas term) {
	names = map[string]*node{}
	var others []*node
	for _, n := range dependencies {
		if schemaForm.fits(n.value) {
			others = append(others, n)
		}
		for _, name := range n.value.Items() {
			n.doc.spendOn(name.Text())
			names[name.Text()] = n
		}
	}
	return names, conjoin(others...)
}
