package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/internal/suggest"
)

// parser parses a condition by recursive descent:
//
//	or       = and { "or" and }
//	and      = term { "and" term }
//	term     = { "not" } ( "(" or ")" | has | under | screen | label | relation )
//	has      = "has" "(" argument ")"
//	under    = "under" "(" argument "," operand ")"
//	screen   = SCREEN [ "(" subject { "," subject } ")" ]
//	subject  = argument { "/" argument }
//	label    = LABEL in ( "effective_provenance" | "provenance" "(" argument ")" )
//	relation = operand [ ( in | "==" | "!=" | "<" | "<=" | ">" | ">=" ) operand ]
//	in       = [ "not" ] "in"
//	operand  = argument | literal | list | CONFIG_NAME | FACT [ "(" argument { "," argument } ")" ]
//	argument = "args" step { step }
//	step     = "." NAME | "[" TEXT "]"
//
// The methods that return a test take want, which is false under an odd number of "not"s. They build the negated
// test directly; the comment on [test] says why.
//
// No method returns an error. The first one is kept in err and ends the input, so the descent simply unwinds.
type parser struct {
	tokens []token // those that are left
	config Config
	depth  int // of parentheses
	err    *SyntaxError

	// These become the fields of the Condition.
	arguments      []argument
	usedConfig     Config
	argumentLabels provenance.Labels
}

func (p *parser) peek() token { return p.tokens[0] }

// at reports whether the next token is text.
func (p *parser) at(text string) bool { return p.peek().text == text }

// next consumes a token. The end is never consumed.
func (p *parser) next() token {
	t := p.peek()
	if !t.isEnd() {
		p.tokens = p.tokens[1:]
	}
	return t
}

// expect consumes a token, which must be text.
func (p *parser) expect(text string) {
	t := p.next()
	if t.text != text {
		p.failf(t, "expected %q, not %s", text, t)
	}
}

// failf records an error at a token, unless there is one already, and drops the rest of the input.
func (p *parser) failf(at token, format string, args ...any) {
	if p.err == nil {
		p.err = &SyntaxError{Offset: at.offset, Problem: fmt.Sprintf(format, args...)}
		p.tokens = []token{{}}
	}
}

// parseOr and parseAnd apply De Morgan's laws: negated, each operator becomes the other.
func (p *parser) parseOr(want bool) test {
	return newLogicalTest(p.parseJoined("or", p.parseAnd, want), want)
}

func (p *parser) parseAnd(want bool) test {
	return newLogicalTest(p.parseJoined("and", p.parseTerm, want), !want)
}

// parseJoined parses one or more tests with an operator between them.
func (p *parser) parseJoined(operator string, parse func(want bool) test, want bool) []test {
	terms := []test{parse(want)}
	for p.at(operator) {
		p.next()
		terms = append(terms, parse(want))
	}
	return terms
}

func (p *parser) parseTerm(want bool) test {
	for p.at("not") {
		p.next()
		want = !want
	}
	switch {
	case p.at("("):
		return p.parseGroup(want)
	case p.at("has"):
		p.next()
		return hasTest{argument: p.parseSoleArgument(), want: want}
	case p.at("under"):
		return p.parseUnder(want)
	case screens[p.peek().text] != nil && p.config[p.peek().text] == nil:
		return p.parseScreen(want)
	case provenance.Named(p.peek().text) != 0:
		return p.parseLabel(want)
	default:
		return p.parseRelation(want)
	}
}

func (p *parser) parseGroup(want bool) test {
	open := p.next()
	p.depth++
	if p.depth > maxNesting {
		p.failf(open, "a condition is nested more than %d deep", maxNesting)
	}
	inner := p.parseOr(want)
	p.depth--
	p.expect(")")
	return inner
}

func (p *parser) parseUnder(want bool) test {
	p.expect("under")
	p.expect("(")
	paths := p.parseArgument()
	p.expect(",")
	start := p.peek()
	dirs, isConstant := p.parseOperand().(constant)
	if !isConstant {
		p.failf(start, "a directory must be a literal or a config value")
	}
	for _, dir := range asList(dirs.value) {
		if _, err := cleanPath(dir); err != nil {
			p.failf(start, "%s is not a plain path of a directory", dir)
		}
	}
	p.expect(")")
	return newUnderTest(paths, dirs.value, want)
}

// parseIn parses "in" or "not in", and returns want, negated for the latter.
func (p *parser) parseIn(want bool) bool {
	if p.at("not") {
		p.next()
		want = !want
	}
	p.expect("in")
	return want
}

func (p *parser) parseLabel(want bool) test {
	label := provenance.Named(p.next().text)
	want = p.parseIn(want)
	set := p.next()
	if set.text == "provenance" {
		p.argumentLabels |= label
		return labelTest{label: label, argument: p.parseSoleArgument(), want: want}
	}
	if set.text != "effective_provenance" {
		advice := suggest.Instead(set.text, []string{"effective_provenance", "provenance"})
		p.failf(set, "a label cannot be in %s%s", set, advice)
	}
	return labelTest{label: label, want: want}
}

func (p *parser) parseRelation(want bool) test {
	start := p.peek()
	left := p.parseOperand()
	op := p.peek()
	if p.at("in") || p.at("not") {
		want = p.parseIn(want)
		return p.checkMembership(op, membershipTest{values: left, list: p.parseOperand(), want: want})
	}
	var right operand
	accepts, isComparison := comparisonOperators[op.text]
	if isComparison {
		p.next()
		right = p.parseOperand()
	} else { // a lone operand is compared with true
		if !mayBe(left, tree.Bool) {
			p.failf(start, "%s is not true or false; compare it with something", start)
		}
		accepts = comparisonOperators["=="]
		right = constant{tree.Literal("true")}
	}
	if !want {
		accepts = accepts.negated()
	}
	return p.checkComparison(op, comparisonTest{left: left, right: right, accepts: accepts})
}

// checkComparison checks the types in a comparison. A fact is a list, so to compare one with a single value is to
// test its membership in a list of that value, and that test is returned instead.
func (p *parser) checkComparison(op token, c comparisonTest) test {
	left, right := c.left, c.right
	if isFact(right) {
		left, right = right, left
	}
	switch {
	case c.accepts.needsOrder() && (!mayBe(left, tree.Number) || !mayBe(right, tree.Number)):
		p.failf(op, "%s compares numbers", op)
	case isFact(left) && right.kind() != tree.Array:
		return p.checkMembership(op, membershipTest{values: left, list: right, want: c.accepts.equal, allowsScalar: true})
	case left.kind() == tree.Array || right.kind() == tree.Array:
		p.failf(op, `a list cannot be compared by %s; write "in" or "not in"`, op)
	case !mayBe(left, right.kind()):
		p.failf(op, "%v", kindMismatch(left.kind(), right.kind()))
	}
	return c
}

// checkMembership checks the types in a test of membership, and returns the test.
func (p *parser) checkMembership(op token, m membershipTest) test {
	fact, valuesAreFact := m.values.(factOperand)
	list, listIsConstant := m.list.(constant)
	switch {
	case isFact(m.list):
		p.failf(op, `a derived fact goes on the left, as in: recipient_domain in ["example.com"]`)
	case !m.allowsScalar && !mayBe(m.list, tree.Array):
		p.failf(op, `"in" needs a list on its right, not %s`, kindNames[m.list.kind()])
	case valuesAreFact && listIsConstant:
		p.checkFactPatterns(op, fact.extractor, asList(list.value))
	}
	return m
}

// checkFactPatterns refuses a value that a fact can never have. In a list of what is denied, it would deny nothing.
func (p *parser) checkFactPatterns(op token, fact *extractor, patterns []*tree.Value) {
	if !allOfKind(patterns, tree.String) {
		p.failf(op, "a derived fact is text, and is compared with something else")
	}
	for _, pattern := range patterns {
		if !fact.validPattern.MatchString(pattern.Text()) {
			p.failf(op, "%s can never match; write it like %s", pattern, fact.example)
		}
	}
}

// mayBe reports whether an operand may have a kind. Absent stands for a kind that only a call can tell.
func mayBe(o operand, kind tree.Kind) bool {
	return o.kind() == tree.Absent || kind == tree.Absent || o.kind() == kind
}

func (p *parser) parseOperand() operand {
	switch t := p.peek(); {
	case t.text == "args":
		return p.parseArgument()
	case t.text == "[":
		return constant{p.parseList()}
	case facts[t.text] != nil:
		p.next()
		fact := factOperand{name: t.text, extractor: facts[t.text]}
		if p.at("(") {
			fact.arguments = p.parseArguments()
		}
		return fact
	case p.config[t.text] != nil:
		p.next()
		p.usedConfig[t.text] = p.config[t.text]
		return constant{p.config[t.text]}
	case t.text == "effective_provenance", t.text == "provenance":
		p.failf(t, "%s holds labels, which have no quotes: write RETRIEVED_CONTENT in %s", t, t.text)
	case t.isName() && !isReserved(t.text):
		p.failf(t, "unknown name %s%s", t, p.adviceForName(t.text))
	}
	return constant{p.parseLiteral()}
}

// adviceForName returns a clause that says what may have been meant by an unknown name.
func (p *parser) adviceForName(name string) string {
	switch lower := strings.ToLower(name); {
	case lower == "null", lower == "none", lower == "nil":
		return "; test for an argument with has(args.x)"
	case lower == "config":
		return "; a config value goes by its name alone"
	case slices.Contains(keywords, lower):
		return fmt.Sprintf("; write %q", lower)
	}
	advice := suggest.Instead(name, append(slices.Sorted(maps.Keys(p.config)), builtins...))
	if strings.HasSuffix(advice, "?") { // a known name is close
		return advice
	}
	return fmt.Sprintf(" (an argument is args.%s, and text is '%[1]s')%s", name, advice)
}

// parseLiteral parses a JSON string, number or boolean, or text in single quotes, which has no escapes.
func (p *parser) parseLiteral() *tree.Value {
	t := p.next()
	if strings.HasPrefix(t.text, "'") {
		return tree.NewString(t.text[1 : len(t.text)-1])
	}
	v, err := tree.Parse([]byte(t.text))
	if err != nil || v.Kind() == tree.Null {
		p.failf(t, "expected a value, not %s", t)
	}
	return v
}

func (p *parser) parseList() *tree.Value {
	open := p.next()
	var items []*tree.Value
	for !p.at("]") {
		items = append(items, p.parseLiteral())
		if !p.at(",") {
			break
		}
		p.next()
	}
	p.expect("]")
	if !areScalarsOfOneKind(items) {
		p.failf(open, "the items of a list must be of one type")
	}
	return tree.NewArray(items...)
}

func (p *parser) parseArgument() argument {
	start := p.peek()
	p.expect("args")
	var path argument
	for p.at(".") || p.at("[") {
		path = append(path, p.parseStep())
	}
	if path == nil {
		p.failf(start, "name one argument, as in args.to")
	}
	p.arguments = append(p.arguments, path)
	return path
}

// parseStep parses .name or ["name"], and returns the name.
func (p *parser) parseStep() string {
	opener := p.next()
	if opener.text == "." {
		name := p.next()
		if !name.isName() {
			p.failf(name, "expected the name of an argument, not %s", name)
		}
		return name.text
	}
	if t := p.peek(); !t.isQuoted() {
		p.failf(t, "expected a name in quotes, not %s; a test of a list is about each of its items", t)
	}
	name := p.parseLiteral()
	p.expect("]")
	return name.Text()
}

// parseArguments parses one or more arguments in parentheses.
func (p *parser) parseArguments() []argument {
	p.expect("(")
	list := []argument{p.parseArgument()}
	for p.at(",") {
		p.next()
		list = append(list, p.parseArgument())
	}
	p.expect(")")
	return list
}

// parseSoleArgument parses exactly one argument in parentheses.
func (p *parser) parseSoleArgument() argument {
	p.expect("(")
	arg := p.parseArgument()
	p.expect(")")
	return arg
}
