package schema

import "github.com/sentinel/sentinel/engine/internal/tree"

// typeSet is a set of JSON types, with numbers split so that "integer" is a
// subset of "number".
type typeSet uint8

const (
	texts typeSet = 1 << iota
	integers
	fractions
	booleans
	arrays
	objects
	nulls

	numbers  = integers | fractions
	allTypes = texts | numbers | booleans | arrays | objects | nulls
)

// classes groups the JSON types. Each schema keyword applies either to every value of a group or to none.
var classes = [...]typeSet{texts, numbers, booleans, arrays, objects, nulls}

var typeNames = [...]struct {
	name  string
	types typeSet
}{
	{"string", texts}, {"number", numbers}, {"integer", integers}, {"boolean", booleans},
	{"array", arrays}, {"object", objects}, {"null", nulls},
}

// parseTypes reads the value of "type". It returns the empty set if that is malformed.
func parseTypes(v *tree.Value) typeSet {
	if v.Kind() != tree.Array {
		return typeNamed(v.Text())
	}
	var set typeSet
	for _, item := range v.Items() {
		t := typeNamed(item.Text())
		if t == 0 {
			return 0
		}
		set |= t
	}
	return set
}

func typeNamed(name string) typeSet {
	for _, t := range typeNames {
		if t.name == name {
			return t.types
		}
	}
	return 0
}

// value spells s as a value of "type", which is absent if s allows everything.
func (s typeSet) value() *tree.Value {
	if s == allTypes {
		return nil
	}
	var names []*tree.Value
	for _, t := range typeNames {
		if s&t.types == t.types {
			names = append(names, tree.NewString(t.name))
			s &^= t.types
		}
	}
	if len(names) == 1 {
		return names[0]
	}
	return tree.NewArray(names...)
}

func typeOf(v *tree.Value) typeSet {
	switch v.Kind() {
	case tree.String:
		return texts
	case tree.Number:
		if v.Rat().IsInt() {
			return integers
		}
		return fractions
	case tree.Bool:
		return booleans
	case tree.Array:
		return arrays
	case tree.Object:
		return objects
	default:
		return nulls
	}
}
