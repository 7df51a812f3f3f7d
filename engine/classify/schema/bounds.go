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
	{numbers, "minimum", "exclusiveMinimum", +1},
	{numbers, "maximum", "exclusiveMaximum", -1},
	{texts, "minLength", "", +1},
	{texts, "maxLength", "", -1},
	{arrays, "minItems", "", +1},
	{arrays, "maxItems", "", -1},
	{objects, "minProperties", "", +1},
	{objects, "maxProperties", "", -1},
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
func (e edge) tightest(t term) bound {
	var tightest bound
	if e.class != numbers && e.inward > 0 {
		tightest.value = new(big.Rat) // no size is negative
	}
	for _, k := range t.all(e.inclusive, e.exclusive) {
		if k.value.Kind() != tree.Number {
			continue
		}
		// In draft-04 the exclusive keyword is a flag on the inclusive one.
		b := bound{k, e.signed(k.value.Rat()), k.token == e.exclusive || k.parent.get(e.exclusive).Bool(false)}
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

func (c *comparer) bounds(o *outcome, class typeSet, old, new branch) {
	for _, e := range edges {
		if e.class != class || old.term.first(e.inclusive, e.exclusive) == new.term.first(e.inclusive, e.exclusive) {
			continue
		}
		was, is := e.tightest(old.term), e.tightest(new.term)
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
