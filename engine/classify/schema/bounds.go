package schema

import (
	"cmp"
	"math/big"
	"unicode/utf8"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// edge is one end of a range: of a number, or of the size of something else.
type edge struct {
	class                typeSet
	inclusive, exclusive string // its keywords
	inward               int64  // the sign of a step into the range
}

var edges = [...]edge{
	{class: numbers, inclusive: "minimum", exclusive: "exclusiveMinimum", inward: +1},
	{class: numbers, inclusive: "maximum", exclusive: "exclusiveMaximum", inward: -1},
	{class: texts, inclusive: "minLength", inward: +1},
	{class: texts, inclusive: "maxLength", inward: -1},
	{class: arrays, inclusive: "minItems", inward: +1},
	{class: arrays, inclusive: "maxItems", inward: -1},
	{class: objects, inclusive: "minProperties", inward: +1},
	{class: objects, inclusive: "maxProperties", inward: -1},
}

// bound is where an edge lies. It is signed so that greater is always tighter.
// The zero value is no bound.
type bound struct {
	at    *node
	value *big.Rat
	open  bool
}

func (b bound) compare(other bound) int {
	if b.value == nil || other.value == nil {
		return compareFlags(b.value != nil, other.value != nil)
	}
	return cmp.Or(b.value.Cmp(other.value), compareFlags(b.open, other.open))
}

func compareFlags(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return +1
	default:
		return -1
	}
}

// whole returns the closed bound that admits the same integers as b.
func (b bound) whole() bound {
	if b.value == nil || b.value.IsInt() && !b.open {
		return b
	}
	floor := new(big.Int).Div(b.value.Num(), b.value.Denom())
	return bound{at: b.at, value: new(big.Rat).SetInt(floor.Add(floor, big.NewInt(1)))}
}

func (e edge) signed(r *big.Rat) *big.Rat { return r.Mul(r, big.NewRat(e.inward, 1)) }

// tightest returns the bound that t puts on e.
func (e edge) tightest(t conjunction) bound {
	var tightest bound
	if e.class != numbers && e.inward > 0 {
		tightest.value = new(big.Rat) // no size is negative
	}
	for _, k := range t.all(e.inclusive, e.exclusive) {
		if k.value.Kind() != tree.Number {
			continue
		}
		// In draft-04 the exclusive keyword is a flag on the inclusive one.
		open := k.token == e.exclusive || k.parent.get(e.exclusive).Bool(false)
		b := bound{at: k, value: e.signed(k.value.Rat()), open: open}
		if b.compare(tightest) >= 0 {
			tightest = b
		}
	}
	return tightest
}

// admits returns a test of whether an instance of e's class is within b.
func (e edge) admits(b bound) func(*tree.Value) bool {
	return func(v *tree.Value) bool {
		measure := v.Rat()
		if measure == nil {
			measure = big.NewRat(int64(utf8.RuneCountInString(v.Text())+len(v.Items())+len(v.Members())), 1)
		}
		return bound{value: e.signed(measure)}.compare(b) >= 0
	}
}

// compareBounds compares the ranges of two branches. A bound that moves is no change if an enum lies within it.
func (c *comparer) compareBounds(o *outcome, class typeSet, old, new branch) {
	for _, e := range edges {
		if e.class != class {
			continue
		}
		oldUses, newUses := old.schemas.all(e.inclusive, e.exclusive), new.schemas.all(e.inclusive, e.exclusive)
		if len(oldUses)+len(newUses) == 0 {
			continue
		}
		was, is := e.tightest(old.schemas), e.tightest(new.schemas)
		if old.types == integers && new.types == integers {
			was, is = was.whole(), is.whole()
		}
		var change effect
		switch order := is.compare(was); {
		case order > 0 && !old.enum.all(e.admits(is)):
			change = narrows
		case order < 0 && !new.enum.all(e.admits(was)):
			change = widens
		default:
			continue
		}
		o.change(change, cmp.Or(is.at, was.at).token, was.at, is.at)
	}
}
