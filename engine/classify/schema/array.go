package schema

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// arrayShape is what a conjunction says about the items of an array, in any draft's spelling.
type arrayShape struct {
	tuples []tuple
	prefix int // every item from here on has the same schemas
}

type tuple struct{ prefix, rest *node }

func (t conjunction) arrayShape() arrayShape {
	var l arrayShape
	for _, n := range t {
		prefix, rest := n.keyword("prefixItems"), n.keyword("items")
		if rest.json().Kind() == tree.Array {
			l.add(prefix, nil)
			prefix, rest = rest, n.keyword("additionalItems")
		}
		if n.selfContained() && n.get("contains") == nil {
			rest = cmp.Or(rest, n.keyword("unevaluatedItems"))
		}
		l.add(prefix, rest)
	}
	return l
}

func (l *arrayShape) add(prefix, rest *node) {
	if prefix != nil || rest != nil {
		l.tuples = append(l.tuples, tuple{prefix, rest})
		l.prefix = max(l.prefix, len(prefix.json().Items()))
	}
}

// at returns the schemas of item i.
func (l arrayShape) at(i int) []*node {
	var schemas []*node
	for _, t := range l.tuples {
		if n := cmp.Or(t.prefix.child(strconv.Itoa(i)), t.rest); n != nil {
			schemas = append(schemas, n)
		}
	}
	return schemas
}

// compareArrays compares the items of two arrays position by position, and then uniqueItems.
func (c *comparer) compareArrays(o *outcome, old, new conjunction) {
	was, is := old.arrayShape(), new.arrayShape()
	for i := range max(was.prefix, is.prefix) + 1 {
		c.compareItems(o, was.at(i), is.at(i))
	}
	unique := func(t conjunction) *node {
		return firstOf(slices.DeleteFunc(t.all("uniqueItems"), func(k *node) bool { return !k.value.Bool(false) }))
	}
	if was, is := unique(old), unique(new); (was == nil) != (is == nil) {
		o.change(presence(was, is), "uniqueItems",
			cmp.Or(was, old.first("uniqueItems")), cmp.Or(is, new.first("uniqueItems")))
	}
}

// compareItems compares the schemas of one position. Where there was none, or no item
// is allowed, the keyword as a whole is the change that a person would name.
func (c *comparer) compareItems(o *outcome, old, new []*node) {
	p := c.comparePair(conjoin(old...), conjoin(new...), allTypes)
	if len(old) > 0 && !p.old.empty() && !p.new.empty() {
		o.include(p)
		return
	}
	if was, is := firstOf(old), firstOf(new); p.effect != 0 {
		at := cmp.Or(is, was)
		if at.parent.value.Kind() == tree.Array {
			at = at.parent
		}
		o.change(p.effect.exact(), at.token, was, is)
	}
}

// selfContained reports whether no other schema evaluates the instance on n's
// behalf, so that "unevaluated" means no more than "additional".
func (n *node) selfContained() bool { return conjunction{n}.first(inPlaceKeywords...) == nil }
