package policy

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Condition is a compiled deny_if.
type Condition struct {
	text  string
	root  test
	named []argument
	uses  Config            // the values that are compiled into it
	asked provenance.Labels // that it looks for in the provenance of an argument
}

func (c Condition) String() string { return c.text }

func (c Condition) holds(s scene, declared *Shape) (bool, error) {
	if err := declared.Check(c); err != nil {
		return false, err
	}
	return c.root.holds(s)
}

// scene is all that a condition can see.
type scene struct {
	args *tree.Value
	from Origins
	call *Call
}

// find returns an argument without reading its content. It returns nil for one that is absent.
func (s scene) find(a argument) (*tree.Value, error) {
	s.call.Reads.addLookup(a)
	if s.call.Outline && a.passesOmittedKey(s.args) {
		if _, kept := s.call.Facts[a.String()]; !kept {
			return nil, errLost
		}
	}
	return a.find(s.args)
}

// test is a node of a condition. The tree has no node for "not": the parser
// moves each down to the leaves, and a leaf about several values holds if it
// does for any. So no way of spelling a rule lets one good recipient hide a bad one.
type test interface{ holds(scene) (bool, error) }

// junction is "or" if it is settled by a true term, and "and" if by a false one.
type junction struct {
	terms     []test
	settledBy bool
}

func (j junction) holds(s scene) (bool, error) {
	for _, term := range j.terms {
		if holds, err := term.holds(s); err != nil || holds == j.settledBy {
			return holds, err
		}
	}
	return !j.settledBy, nil
}

// presence is has(args.x).
type presence struct {
	of   argument
	want bool
}

func (p presence) holds(s scene) (bool, error) {
	v, err := s.find(p.of)
	return (v.Kind() > tree.Null) == p.want, err
}

// labelling is a label in effective_provenance, or in provenance(args.x).
type labelling struct {
	label provenance.Labels
	of    argument // nil for the call as a whole
	want  bool
}

func (l labelling) holds(s scene) (bool, error) {
	has := func(labels provenance.Labels) bool { return (labels&l.label != 0) == l.want }
	if l.of == nil {
		return has(s.from.Provenance()), nil
	}
	v, err := s.find(l.of)
	return has(s.from.Of(v)), err
}

// comparison is ==, <, and their like.
type comparison struct {
	left, right operand
	ordered     bool
	accepts     [3]bool // when left is less, equal and greater
}

func (c comparison) holds(s scene) (bool, error) {
	left, right, err := both(s, c.left, c.right)
	switch {
	case err != nil:
		return false, err
	case left.Kind() == tree.Number && right.Kind() == tree.Number:
		return c.accepts[left.Rat().Cmp(right.Rat())+1], nil
	case c.ordered || left.Kind() != right.Kind():
		return false, fmt.Errorf("%s is compared with %s", kindNames[left.Kind()], kindNames[right.Kind()])
	case left.Equal(right):
		return c.accepts[1], nil
	default:
		return c.accepts[0], nil
	}
}

// membership relates each value on its left to a list.
type membership struct {
	values, list operand
	within       func(value *tree.Value, list []*tree.Value) (bool, error)
	want         bool
	single       bool // one value may stand for a list of it
}

func (m membership) holds(s scene) (bool, error) {
	values, list, err := both(s, m.values, m.list)
	if err != nil {
		return false, err
	}
	if list.Kind() != tree.Array && !m.single {
		return false, fmt.Errorf("%s stands where a list is needed", kindNames[list.Kind()])
	}
	found := false
	for _, v := range each(values) { // to the end, so that a match that a person may overrule hides no fault
		within, err := m.within(v, each(list))
		if err != nil {
			return false, err
		}
		found = found || within == m.want
	}
	return found, nil
}

func each(v *tree.Value) []*tree.Value {
	if v.Kind() == tree.Array {
		return v.Items()
	}
	return []*tree.Value{v}
}

func among(v *tree.Value, list []*tree.Value) (bool, error) {
	if i := slices.IndexFunc(list, func(item *tree.Value) bool { return item.Kind() != v.Kind() }); i >= 0 {
		return false, fmt.Errorf("%s is compared with %s", kindNames[v.Kind()], kindNames[list[i].Kind()])
	}
	return slices.ContainsFunc(list, v.Equal), nil
}

func both(s scene, a, b operand) (left, right *tree.Value, err error) {
	left, errLeft := a.value(s)
	right, errRight := b.value(s)
	if errLeft != nil {
		return nil, nil, errLeft
	}
	return left, right, errRight
}

var kindNames = map[tree.Kind]string{
	tree.Absent: "nothing", tree.Null: "null", tree.Bool: "true or false", tree.Number: "a number",
	tree.String: "text", tree.Array: "a list", tree.Object: "an object",
}

var errNotText = errors.New("a value is not text")
