package schema

import "github.com/sentinel/sentinel/engine/internal/tree"

// enum is a finite set of values. A nil *enum allows every value.
type enum struct {
	values map[string]literal // by canonical JSON
	source *node              // the enum or const keyword
}

type literal struct {
	value *tree.Value
	types typeSet
}

// enum returns the values that the enum and const keywords of t have in common.
func (t conjunction) enum() *enum {
	var common *enum
	for _, k := range t.all("const", "enum") {
		items := k.value.Items()
		if k.token == "const" {
			items = []*tree.Value{k.value}
		}
		e := &enum{make(map[string]literal, len(items)), k}
		for _, v := range items {
			text := v.String()
			k.doc.budget.spendOn(text)
			e.values[text] = literal{v, typeOf(v)}
		}
		common = common.intersect(e)
	}
	return common
}

// spend pays for one pass over e.
func (e *enum) spend() { e.source.doc.budget.spend(len(e.values)) }

func (e *enum) filter(keep func(text string, l literal) bool) *enum {
	kept := &enum{map[string]literal{}, e.source}
	for text, l := range e.values {
		e.source.doc.budget.spendOn(text)
		if keep(text, l) {
			kept.values[text] = l
		}
	}
	return kept
}

func (e *enum) intersect(f *enum) *enum {
	switch {
	case e == nil:
		return f
	case f == nil:
		return e
	case len(f.values) < len(e.values):
		e, f = f, e
	}
	return e.filter(func(text string, _ literal) bool { return f.has(text) })
}

func (e *enum) has(text string) bool {
	_, ok := e.values[text]
	return ok
}

// all reports whether e is finite and each of its values passes the test.
func (e *enum) all(test func(*tree.Value) bool) bool {
	return e != nil &&
		len(e.filter(func(_ string, l literal) bool { return !test(l.value) }).values) == 0
}

// within reports whether f allows every value that e does.
func (e *enum) within(f *enum) bool {
	return f == nil || e != nil && len(e.intersect(f).values) == len(e.values)
}
