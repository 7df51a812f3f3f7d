package schema

import (
	"cmp"
	"slices"
)

// The meaning of "if", and of the "unevaluated" keywords, depends on their neighbours. Real servers
// hardly use them, so the analysis does not work out which constraints a change to one lifts. It
// reports the change as [Unproved], unless the keyword provably demands all that it did.

// unproved returns the outcome of a change that may have lifted any constraint below the keyword.
func unproved(e effect, keyword string, old, new *node) outcome {
	var o outcome
	o.add(note{kind: Unproved, effect: e, keyword: keyword, old: show(old), new: show(new)})
	return o
}

// unprovedIfWider is like changed, but a change that may accept more is Unproved.
func unprovedIfWider(e effect, old, new *node) outcome {
	if e&widens == 0 {
		return changed(e, old, new)
	}
	return unproved(e, cmp.Or(new, old).token, old, new)
}

// compareIf compares two uses of "if", with their "then" and "else". Either may be absent.
func (m matcher) compareIf(old, new *node) outcome {
	if old == nil || new == nil {
		if len(conjoin(cmp.Or(old, new).parent.subschemas("then", "else")...)) == 0 {
			return outcome{} // a test with no consequence demands nothing
		}
		return unprovedIfWider(presence(old, new), old, new)
	}
	if m.comparePair(conjoin(old), conjoin(new), m.class).effect != 0 {
		return unproved(unknown, "if", old, new)
	}
	var e effect
	for _, keyword := range []string{"then", "else"} {
		was, is := old.parent.keyword(keyword), new.parent.keyword(keyword)
		e |= m.comparePair(conjoin(was), conjoin(is), m.class).effect.exact()
	}
	return unprovedIfWider(e, old, new)
}

// noteEscapedIf notes each "if" of the old schema that looks at a property which is no
// longer required. An instance may escape such a condition by leaving the property out.
func (m matcher) noteEscapedIf(o *outcome, name string, old conjunction) {
	m.budget.spend(len(old))
	for _, keyword := range old.all("if") {
		test := conjoin(keyword)
		if test.required()[name] != nil || test.members("properties")[name] != nil {
			o.merge(unproved(widens, "if", keyword, nil))
		}
	}
}

// unevaluated returns the uses of unevaluatedProperties or unevaluatedItems
// that mean more than "additional", because a neighbour evaluates the instance too.
func (t conjunction) unevaluated(class typeSet) []*node {
	switch class {
	case objects:
		return slices.DeleteFunc(t.all("unevaluatedProperties"), func(k *node) bool { return k.parent.selfContained() })
	case arrays:
		return slices.DeleteFunc(t.all("unevaluatedItems"), func(k *node) bool {
			return k.parent.selfContained() && k.parent.get("contains") == nil
		})
	default:
		return nil
	}
}

// compareUnevaluated compares two such uses. What one governs depends on all its
// neighbours, so it counts as changed even if its own text is the same.
func compareUnevaluated(old, new *node) outcome {
	if len(conjoin(old))+len(conjoin(new)) == 0 {
		return outcome{}
	}
	return unprovedIfWider(presence(old, new), old, new)
}
