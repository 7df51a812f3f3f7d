package schema

import (
	"cmp"
	"slices"
)

// objectShape is what a conjunction says about the members of an object.
type objectShape struct {
	declared map[string][]*node
	patterns map[string][]*node
	rest     []*node // the additionalProperties, each of which exempts its own siblings only
}

func (t conjunction) objectShape() objectShape {
	r := objectShape{declared: t.members("properties"), patterns: t.members("patternProperties")}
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
func (r objectShape) member(name string) conjunction {
	schemas := slices.Clone(r.declared[name])
	for _, rest := range r.rest {
		rest.doc.budget.spend(1)
		if rest.parent.get("properties").Get(name) == nil {
			schemas = append(schemas, rest)
		}
	}
	return conjoin(schemas...)
}

// dependsOnPatterns reports whether a pattern might decide which of several schemas
// governs a member. Patterns are never run, since dialects of them disagree.
func (r objectShape) dependsOnPatterns() bool {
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

// compareObjects compares what two branches demand of an object: its members, their names and their presence.
func (m matcher) compareObjects(o *outcome, old, new conjunction) {
	was, is := old.objectShape(), new.objectShape()
	if was.dependsOnPatterns() || is.dependsOnPatterns() {
		for i := range max(len(old), len(new)) {
			m.compareMembers(o, old.only(i).objectShape(), new.only(i).objectShape())
		}
	} else {
		m.compareMembers(o, was, is)
	}

	wasRequired, isRequired := old.required(), new.required()
	for _, name := range allNames(wasRequired, isRequired) {
		if wasRequired[name] == nil || isRequired[name] == nil {
			o.noteRequired(name, wasRequired[name], isRequired[name], was.declared[name], is.declared[name])
		}
		if isRequired[name] == nil {
			m.noteEscapedIf(o, name, old)
			_, dependent := splitDependencies(old.members(dependencyKeywords...)[name])
			m.exposeDependent(o, dependent, nil)
		}
	}

	if oldNames, newNames := old.all("propertyNames"), new.all("propertyNames"); len(oldNames)+len(newNames) > 0 {
		p := m.comparePair(conjoin(oldNames...), conjoin(newNames...), texts)
		o.change(p.effect.exact(), "propertyNames", firstOf(oldNames), firstOf(newNames))
		if !is.closed() {
			o.expose(p)
		}
	}
	m.compareDependencies(o, old, new)
}

// closed reports whether r lists every name that it allows.
func (r objectShape) closed() bool {
	return len(r.patterns) == 0 && slices.ContainsFunc(r.rest, (*node).rejectsAll)
}

// compareMembers compares the schemas of an object's members: declared, matched by a pattern, and other.
func (c *comparer) compareMembers(o *outcome, old, new objectShape) {
	c.compareDeclared(o, old, new)
	c.comparePatterns(o, old, new)
	c.compareAdditional(o, old, new)
}

func (c *comparer) compareDeclared(o *outcome, old, new objectShape) {
	for _, name := range allNames(old.declared, new.declared) {
		was, is := old.declared[name], new.declared[name]
		if was == nil {
			o.add(declaration(name, was, is))
			continue
		}
		p := c.comparePair(old.member(name), new.member(name), allTypes)
		if is != nil {
			o.include(p, name)
			continue
		}
		removal := declaration(name, was, is)
		removal.effect |= p.effect.exact()
		if len(new.patterns) > 0 {
			removal.effect = unknown // a pattern may govern the member now
		}
		o.add(removal)
	}
}

func (c *comparer) comparePatterns(o *outcome, old, new objectShape) {
	for _, pattern := range allNames(old.patterns, new.patterns) {
		was, is := old.patterns[pattern], new.patterns[pattern]
		var p *pair
		var overlap effect
		switch {
		case was == nil:
			p = c.comparePair(conjoin(old.rest...), conjoin(is...), allTypes)
			overlap = new.overlap(is, narrows)
		case is == nil:
			p = c.comparePair(conjoin(was...), conjoin(new.rest...), allTypes)
			overlap = old.overlap(was, widens)
		default:
			o.include(c.comparePair(conjoin(was...), conjoin(is...), allTypes))
			continue
		}
		o.change(p.effect.exact()|overlap, "patternProperties", firstOf(was), firstOf(is))
		o.expose(p)
	}
}

// compareAdditional compares the schemas for all other members. Where a side allows
// everything or nothing, the keyword as a whole is the change that a person would name.
func (c *comparer) compareAdditional(o *outcome, old, new objectShape) {
	if len(old.rest)+len(new.rest) == 0 {
		return
	}
	p := c.comparePair(conjoin(old.rest...), conjoin(new.rest...), allTypes)
	if len(p.old.schemas) > 0 && len(p.new.schemas) > 0 && !p.old.empty() && !p.new.empty() {
		o.include(p)
		return
	}
	was, is := firstOf(old.rest), firstOf(new.rest)
	o.change(p.effect.exact(), cmp.Or(is, was).token, was, is)
	o.expose(p)
}

// overlap returns e if the schemas of a pattern might constrain a member that r names another way.
func (r objectShape) overlap(schemas []*node, e effect) effect {
	if len(r.declared)+len(r.patterns) == 1 || len(conjoin(schemas...)) == 0 {
		return 0
	}
	return e
}

// declaration notes a property that only one side declares.
func declaration(name string, old, new []*node) note {
	n := note{keyword: "properties", name: []string{name}, old: show(firstOf(old)), new: show(firstOf(new))}
	if old == nil {
		n.kind = PropertyAdded
		n.effect = widens | declares
	} else {
		n.kind = PropertyRemoved
		n.effect = narrows
	}
	return n
}

// noteRequired notes a name that only one side lists as required, given the lists
// and the property's schemas.
func (o *outcome) noteRequired(name string, oldList, newList *node, old, new []*node) {
	n := note{
		kind: Required, effect: presence(oldList, newList), keyword: "required", name: []string{name},
		old: show(firstOf(old)), new: show(firstOf(new)),
	}
	list := cmp.Or(newList, oldList)
	switch {
	case newList == nil && old != nil && new == nil:
		n = declaration(name, old, new)
		n.effect = unknown
	case list.parent.isOption() && list.parent.get("properties").Get(name) == nil:
		// "One of these must be given" makes none of them required.
		n.kind = Constraint
		n.name = nil
		n.old, n.new = show(oldList), show(newList)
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

// compareDependencies compares what the presence of each member demands, in any draft's spelling.
func (m matcher) compareDependencies(o *outcome, old, new conjunction) {
	was, is := old.members(dependencyKeywords...), new.members(dependencyKeywords...)
	for _, name := range allNames(was, is) {
		oldNames, oldSchemas := splitDependencies(was[name])
		newNames, newSchemas := splitDependencies(is[name])
		var change effect
		for _, needed := range allNames(oldNames, newNames) {
			if oldNames[needed] == nil || newNames[needed] == nil {
				change |= presence(oldNames[needed], newNames[needed])
			}
		}
		p := m.comparePair(oldSchemas, newSchemas, objects)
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

// splitDependencies separates the names that dependencies require from the schemas that they apply.
func splitDependencies(dependencies []*node) (names map[string]*node, schemas conjunction) {
	names = map[string]*node{}
	var others []*node
	for _, n := range dependencies {
		if schemaForm.fits(n.value) {
			others = append(others, n)
		}
		for _, name := range n.value.Items() {
			n.doc.budget.spendOn(name.Text())
			names[name.Text()] = n
		}
	}
	return names, conjoin(others...)
}
