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
	text           string
	root           test
	arguments      []argument        // every argument that the text names
	usedConfig     Config            // the config values that are compiled in
	argumentLabels provenance.Labels // the labels that it looks for in the provenance of an argument
}

// String returns the text of the condition, on one line.
func (c Condition) String() string { return c.text }

// eval reports whether the condition holds. One that names an argument which the tool does not declare fails.
func (c Condition) eval(e env) (bool, error) {
	if err := e.call.Declared.Check(c); err != nil {
		return false, err
	}
	return c.root.eval(e)
}

// env is everything that a condition is evaluated against.
type env struct {
	call    *Call
	args    *tree.Value // the call's arguments, parsed
	origins Origins
}

// lookup returns an argument, or nil if it is absent, without counting its content as read.
func (e env) lookup(a argument) (*tree.Value, error) {
	e.call.Reads.addLookup(a)
	if e.call.Outline && a.passesOmittedKey(e.args) {
		// The omitted key may be the one that is wanted, unless the record says that this path was kept.
		if _, kept := e.call.Facts[a.String()]; !kept {
			return nil, errIncomplete
		}
	}
	return a.find(e.args)
}

// test is a node of a condition's tree.
//
// There is no node for "not": the parser moves each negation down to the leaves, as their field want. A leaf about
// several values holds if it holds for any one of them. So `not (recipient in allowed)` means the same as
// `recipient not in allowed`, and no way of spelling a rule lets one good recipient hide a bad one.
type test interface {
	eval(env) (bool, error)
}

// logicalTest is "and" or "or". It stops at the first term that decides it, so has(args.x) can guard a later term.
type logicalTest struct {
	terms []test
	isOr  bool
}

func newLogicalTest(terms []test, isOr bool) test {
	if len(terms) == 1 {
		return terms[0]
	}
	return logicalTest{terms: terms, isOr: isOr}
}

func (t logicalTest) eval(e env) (bool, error) {
	for _, term := range t.terms {
		holds, err := term.eval(e)
		if err != nil {
			return false, err
		}
		if holds == t.isOr { // a true term decides "or", and a false one "and"
			return holds, nil
		}
	}
	return !t.isOr, nil
}

// hasTest is has(args.x).
type hasTest struct {
	argument argument
	want     bool
}

func (t hasTest) eval(e env) (bool, error) {
	v, err := e.lookup(t.argument)
	if err != nil {
		return false, err
	}
	return isPresent(v) == t.want, nil
}

// labelTest is "LABEL in effective_provenance", or "LABEL in provenance(args.x)".
type labelTest struct {
	label    provenance.Labels
	argument argument // nil for the call as a whole
	want     bool
}

func (t labelTest) eval(e env) (bool, error) {
	if t.argument == nil {
		return t.holdsFor(e.origins.Provenance()), nil
	}
	v, err := e.lookup(t.argument)
	if err != nil {
		return false, err
	}
	return t.holdsFor(e.origins.Of(v)), nil
}

func (t labelTest) holdsFor(labels provenance.Labels) bool { return (labels&t.label != 0) == t.want }

// orderings is a comparison operator, as the results of comparing left with right for which it holds.
type orderings struct{ less, equal, greater bool }

var comparisonOperators = map[string]orderings{
	"<":  {less: true},
	"<=": {less: true, equal: true},
	"==": {equal: true},
	"!=": {less: true, greater: true},
	">=": {equal: true, greater: true},
	">":  {greater: true},
}

func (o orderings) negated() orderings {
	return orderings{less: !o.less, equal: !o.equal, greater: !o.greater}
}

// needsOrder reports whether the operator is other than == and !=, and so applies only to numbers.
func (o orderings) needsOrder() bool { return o.less != o.greater }

// comparisonTest is ==, < and their like.
type comparisonTest struct {
	left, right operand
	accepts     orderings
}

func (t comparisonTest) eval(e env) (bool, error) {
	left, right, err := evalBoth(e, t.left, t.right)
	if err != nil {
		return false, err
	}
	if left.Kind() == tree.Number && right.Kind() == tree.Number {
		switch left.Rat().Cmp(right.Rat()) {
		case -1:
			return t.accepts.less, nil
		case 0:
			return t.accepts.equal, nil
		default:
			return t.accepts.greater, nil
		}
	}
	if t.accepts.needsOrder() || left.Kind() != right.Kind() {
		return false, kindMismatch(left.Kind(), right.Kind())
	}
	return left.Equal(right) == t.accepts.equal, nil
}

// membershipTest is "in" or "not in". It holds if it holds for any one of the values on its left.
type membershipTest struct {
	values, list operand
	want         bool
	allowsScalar bool // one value on the right stands for a list of that value
}

func (t membershipTest) eval(e env) (bool, error) {
	values, list, err := evalBoth(e, t.values, t.list)
	if err != nil {
		return false, err
	}
	if list.Kind() != tree.Array && !t.allowsScalar {
		return false, fmt.Errorf("%s stands where a list is needed", kindNames[list.Kind()])
	}
	contains := containsValue
	if isFact(t.values) {
		contains = containsFactValue
	}
	// The loop does not stop at the first match. A person may overrule a match but not an error,
	// so an early match must not hide an error in a later value.
	holds := false
	for _, v := range asList(values) {
		isMember, err := contains(asList(list), v)
		if err != nil {
			return false, err
		}
		if isMember == t.want {
			holds = true
		}
	}
	return holds, nil
}

// containsValue reports whether v is in a list, whose items must all be of v's kind.
func containsValue(list []*tree.Value, v *tree.Value) (bool, error) {
	for _, item := range list {
		if item.Kind() != v.Kind() {
			return false, kindMismatch(v.Kind(), item.Kind())
		}
	}
	return slices.ContainsFunc(list, v.Equal), nil
}

// evalBoth evaluates the second operand even if the first fails, so that the call's record holds what both read.
func evalBoth(e env, a, b operand) (left, right *tree.Value, err error) {
	left, leftErr := a.eval(e)
	right, rightErr := b.eval(e)
	if leftErr != nil {
		return nil, nil, leftErr
	}
	return left, right, rightErr
}

// asList returns the items of a list, or any other value as a list of one.
func asList(v *tree.Value) []*tree.Value {
	if v.Kind() == tree.Array {
		return v.Items()
	}
	return []*tree.Value{v}
}

// isPresent reports whether a value is neither absent nor null.
func isPresent(v *tree.Value) bool { return v.Kind() != tree.Absent && v.Kind() != tree.Null }

// kindNames holds what messages call each kind of value.
var kindNames = map[tree.Kind]string{
	tree.Absent: "nothing",
	tree.Null:   "null",
	tree.Bool:   "true or false",
	tree.Number: "a number",
	tree.String: "text",
	tree.Array:  "a list",
	tree.Object: "an object",
}

func kindMismatch(left, right tree.Kind) error {
	return fmt.Errorf("%s is compared with %s", kindNames[left], kindNames[right])
}

var errNotText = errors.New("a value is not text")
