package schema

import (
	"encoding/binary"
	"slices"
)

// conjunction is a set of schemas that an instance must all satisfy. Their $ref and
// allOf are already followed, so only their other keywords count. The empty
// conjunction accepts everything.
type conjunction []*node

// conjoin returns the conjunction that means all the given schemas. Those that only
// annotate or point elsewhere are left out, so that every way of reaching a
// definition gives the same conjunction.
func conjoin(schemas ...*node) conjunction {
	var t conjunction
	open := map[*node]bool{}
	var add func(*node)
	add = func(n *node) {
		if isOpen, seen := open[n]; seen {
			if isOpen {
				n.doc.undefined = n
			}
			return
		}
		open[n] = true
		if n.asserts() {
			t = append(t, n)
		}
		for _, sub := range n.subschemas("$ref", "allOf") {
			n.doc.budget.descend(func() { add(sub) })
		}
		open[n] = false
	}
	for _, n := range schemas {
		if n != nil {
			n.doc.budget.spend(1)
			add(n)
		}
	}
	return t
}

// asserts reports whether n says anything beyond its $ref and allOf.
func (n *node) asserts() bool {
	for name := range n.parse().keywords {
		if name != "$ref" && name != "allOf" {
			return true
		}
	}
	return !n.value.Bool(true) || n.constrains(allTypes)
}

// constrains reports whether n has a keyword about the class that expansion
// does not account for.
func (n *node) constrains(class typeSet) bool {
	return n.parse().concerns&class != 0 || n.unresolved() != nil
}

// key identifies t within its document.
func (t conjunction) key() string {
	var key []byte
	for _, n := range t {
		key = binary.AppendVarint(key, int64(n.id))
	}
	return string(key)
}

// all returns each use in t of the named keywords.
func (t conjunction) all(names ...string) []*node {
	var uses []*node
	for _, n := range t {
		for _, name := range names {
			if k := n.keyword(name); k != nil {
				uses = append(uses, k)
			}
		}
	}
	return uses
}

// first returns the first use in t of any of the named keywords.
func (t conjunction) first(names ...string) *node { return firstOf(t.all(names...)) }

func firstOf(nodes []*node) *node {
	if len(nodes) == 0 {
		return nil
	}
	return nodes[0]
}

// required maps each required name to the keyword that lists it.
func (t conjunction) required() map[string]*node {
	names := map[string]*node{}
	for _, k := range slices.Backward(t.all("required")) {
		for _, name := range k.value.Items() {
			k.doc.budget.spendOn(name.Text())
			names[name.Text()] = k
		}
	}
	return names
}

// members maps each name under the given keywords to its values.
func (t conjunction) members(keywords ...string) map[string][]*node {
	names := map[string][]*node{}
	for _, k := range t.all(keywords...) {
		for _, p := range k.elements() {
			names[p.token] = append(names[p.token], p)
		}
	}
	return names
}

// declaredAnywhere returns the properties of every subschema that has t's trail.
func (t conjunction) declaredAnywhere() map[string][]*node {
	return conjunction(slices.Collect(reachable(t, sameTrailKeywords...))).members("properties")
}

// only returns the conjunction of schema i alone, which is empty if t is shorter.
func (t conjunction) only(i int) conjunction { return t[min(i, len(t)):min(i+1, len(t))] }
