package policy

import (
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// offendingValues returns the values for which a condition holds, each once.
func (c Condition) offendingValues(e env) []Value {
	call := *e.call
	call.Reads = nil // the record keeps only what the decision rested on
	e.call = &call
	found := valuesOf(c.root, e)
	if len(found) > 0 { // to allow a payee must not lift a cap
		found = append(found, beyondLimits(c.root, e)...)
	}
	var values []Value
	seen := map[Value]bool{}
	for _, v := range found {
		if !seen[v] {
			seen[v] = true
			values = append(values, v)
		}
	}
	return values
}

// valuesOf returns the values for which a test holds, given that it does.
func valuesOf(t test, e env) []Value {
	switch t := t.(type) {
	case logicalTest:
		return t.values(e)
	case screenTest:
		values, _ := t.find(e) // eval has reported any error
		return values
	case labelTest:
		return t.values(e)
	case membershipTest:
		return t.factValues(e)
	default:
		return nil
	}
}

// beyondLimits returns the arguments for which a comparison such as "args.amount > 100" holds, within a test.
func beyondLimits(t test, e env) []Value {
	if holds, _ := t.eval(e); !holds {
		return nil
	}
	var values []Value
	switch t := t.(type) {
	case logicalTest:
		for _, term := range t.terms {
			values = append(values, beyondLimits(term, e)...)
		}
	case comparisonTest:
		for _, side := range []operand{t.left, t.right} {
			a, isArgument := side.(argument)
			if isArgument && t.accepts.needsOrder() {
				number, _ := a.find(e.args) // eval has found it
				values = append(values, Value{Argument: a.name(), Text: number.String()})
			}
		}
	}
	return values
}

// values returns the values of every term that holds. If one side of an "or" holds for the call as a whole, allowing
// the other side's destinations must not allow the call, so then none counts as a destination.
func (t logicalTest) values(e env) []Value {
	var values []Value
	isWhole := false
	for _, term := range t.terms {
		holds, err := term.eval(e)
		if err == nil && !holds {
			continue
		}
		found := valuesOf(term, e)
		isWhole = isWhole || err != nil || t.isOr && len(found) == 0
		values = append(values, found...)
	}
	for i := range values {
		values[i].Destination = values[i].Destination && !isWhole
	}
	return values
}

// values returns the items of the argument whose provenance makes the test hold.
func (t labelTest) values(e env) []Value {
	name := t.argument.name()
	if name == "" || redact.SecretName(name) || redact.PrivateName(name) && !IsRecipientName(name) {
		return nil
	}
	v, _ := t.argument.find(e.args) // eval has reported any error
	last := spacedName(t.argument[len(t.argument)-1])
	var values []Value
	for _, item := range asList(v) {
		switch {
		case !isPresent(item) || !t.holdsFor(e.origins.Of(item)):
		case recipientNames.MatchString(last) || urlNames.MatchString(last):
			for _, d := range destinationsIn(item) {
				values = append(values, d.value(name))
			}
		case item.Kind() == tree.String:
			values = append(values, Value{Argument: name, Text: item.Text()})
		default:
			values = append(values, Value{Argument: name, Text: item.String()})
		}
	}
	return values
}

// factValues returns the addresses or hosts that make a test of a fact hold.
func (t membershipTest) factValues(e env) []Value {
	fact, isFact := t.values.(factOperand)
	all, list, err := evalBoth(e, t.values, t.list)
	if !isFact || err != nil {
		return nil
	}
	var values []Value
	for _, v := range all.Items() {
		if isMember, _ := containsFactValue(asList(list), v); isMember == t.want {
			values = append(values, Value{Argument: fact.name, Text: v.Text(), Destination: true})
		}
	}
	return values
}

// name returns the argument's path as a person would write it.
func (a argument) name() string { return strings.Join(a, ".") }
