package schema

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Compare relates the instances that new accepts to those that old does, and
// says where they differ. An absent schema accepts everything, and "format"
// is taken to assert.
//
// Where a schema has keywords that its dialect ignores, such as those beside a
// $ref in draft-07, the result holds both with and without them.
func Compare(old, new *tree.Value) Comparison {
	if old.Equal(new) {
		return Comparison{}
	}
	work := budgetFor(old, new)
	r := report{budget: work}
	finished := runWithinBudget(func() {
		for _, who := range []reader{validator, model} {
			c := comparer{budget: &work, old: newDocument(old, who, &work), new: newDocument(new, who, &work)}
			r.walk(view{pair: c.solve()}, nil)
			if at := cmp.Or(c.new.undefined, c.old.undefined); at != nil {
				r.giveUp("$ref", at)
			}
			if !c.old.ignored && !c.new.ignored {
				break // a model reads these schemas as a validator does
			}
		}
	})
	if !finished {
		r.giveUp("", nil)
	}
	return r.finish()
}

// comparer compares two documents.
type comparer struct {
	budget   *budget
	old, new *document

	pairs      map[pairKey]*pair
	exclusions map[exclusionKey]bool // valid for one round
	round      int
	stale      bool // this round relied on an effect that has since grown
}

type pairKey struct {
	old, new *union
	types    typeSet // the instances considered
}

// pair is the comparison of two schemas.
type pair struct {
	pairKey
	outcome
	round   int  // the last round that compared the pair
	assumed bool // the pair's effect has been read since that comparison began
}

// solve compares the roots. A pair that is met inside itself is assumed to
// have the effect found so far, at first none, and the comparison is repeated
// until the assumptions hold. That is a proof by induction on the depth of the
// instance, and it ends because effects only grow.
func (c *comparer) solve() *pair {
	c.pairs = map[pairKey]*pair{}
	for {
		c.round++
		c.stale = false
		c.exclusions = map[exclusionKey]bool{}
		root := c.compareSchemas(c.old.root, c.new.root)
		if !c.stale {
			return root
		}
	}
}

// compareSchemas compares two schemas, either of which may be absent.
func (c *comparer) compareSchemas(old, new *node) *pair {
	return c.comparePair(conjoin(old), conjoin(new), allTypes)
}

// comparePair compares two conjunctions over the instances of the given types, once in each round.
func (c *comparer) comparePair(old, new conjunction, types typeSet) *pair {
	c.budget.spend(1)
	key := pairKey{old: c.old.expand(old), new: c.new.expand(new), types: types}
	p := c.pairs[key]
	if p == nil {
		p = &pair{pairKey: key}
		c.pairs[key] = p
	}
	if p.round == c.round {
		p.assumed = true
		return p
	}
	p.round = c.round
	p.assumed = false
	var o outcome
	c.budget.descend(func() { o = c.compareUnions(key) })
	o.effect |= p.effect
	if p.assumed && o.effect != p.effect {
		c.stale = true
	}
	p.outcome = o
	return p
}

// compareUnions compares two unions class by class.
func (c *comparer) compareUnions(p pairKey) outcome {
	var o outcome
	for _, class := range classes {
		old, new := p.old.byClass[class], p.new.byClass[class]
		if class&p.types == 0 || len(old)+len(new) == 0 {
			continue
		}
		switch {
		case len(old) == 0:
			o.add(p.gained(class))
		case len(new) == 0:
			o.add(p.lost(class))
		default:
			o.merge(matcher{comparer: c, unions: p, class: class}.match(old, new))
		}
	}
	if p.types&(objects|arrays) != 0 {
		c.compareDeclarations(&o, p)
	}
	return o
}

// gained describes a class that only the new schema allows.
func (p pairKey) gained(class typeSet) note {
	was, is := p.old.showEnum(), p.new.showEnum()
	switch {
	case was.at != nil && finite(p.new.byClass[class]):
		return p.enumChange(widens)
	case was.at != nil && is.at == nil && class == texts:
		return p.enumRemoval()
	default:
		return p.typeChange(widens)
	}
}

// lost describes a class that only the old schema allows.
func (p pairKey) lost(class typeSet) note {
	if p.new.showEnum().at != nil && finite(p.old.byClass[class]) {
		return p.enumChange(narrows)
	}
	return p.typeChange(narrows)
}

// typeChange describes a change to the types that the two unions allow.
func (p pairKey) typeChange(e effect) note {
	return note{kind: Constraint, effect: e, keyword: "type", old: p.old.showType(), new: p.new.showType()}
}

// enumChange describes a change to the values that the two unions list.
func (p pairKey) enumChange(e effect) note {
	n := note{kind: Constraint, effect: e, keyword: "enum", old: p.old.showEnum(), new: p.new.showEnum()}
	if at := n.at(); at != nil && at.token == "const" {
		n.keyword = "const"
	}
	return n
}

func (p pairKey) enumRemoval() note {
	n := p.enumChange(widens)
	n.kind = EnumRemoved
	return n
}

// compareDeclarations notes the properties that only one side declares anywhere. It
// catches those in places with no counterpart to be compared with, such as a
// new branch or conditional.
func (c *comparer) compareDeclarations(o *outcome, p pairKey) {
	was, is := p.old.schemas.declaredAnywhere(), p.new.schemas.declaredAnywhere()
	for _, name := range allNames(was, is) {
		if was[name] == nil || is[name] == nil {
			n := declaration(name, was[name], is[name])
			n.fallback = true
			o.add(n)
		}
	}
}

// allNames returns the keys of both maps, sorted.
func allNames[V *node | []*node](a, b map[string]V) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}
