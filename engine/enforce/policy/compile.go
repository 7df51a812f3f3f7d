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

// Config is the values that conditions may name.
type Config map[string]*tree.Value

var (
	keywords = []string{"and", "or", "not", "in", "true", "false"}
	builtins = slices.Concat([]string{"args", "effective_provenance", "provenance", "has", "under"}, slices.Sorted(maps.Keys(facts)), provenance.Names)
)

// Define adds a value, unless its name or type is of no use to a condition.
func (c Config) Define(name string, v *tree.Value) error {
	switch {
	case slices.Contains(keywords, name), slices.Contains(builtins, name):
		return fmt.Errorf("%q is a word of the policy language; choose another name", name)
	case !plainName.MatchString(name):
		return fmt.Errorf("%q is not a name that a condition can use; write letters, digits and _", name)
	case !uniform(each(v)):
		return fmt.Errorf("%q must be text, a number, true or false, or a list of one of these", name)
	}
	c[name] = v
	return nil
}

func uniform(values []*tree.Value) bool {
	return !slices.ContainsFunc(values, func(v *tree.Value) bool {
		return v.Kind() != values[0].Kind() || !slices.Contains([]tree.Kind{tree.String, tree.Number, tree.Bool}, v.Kind())
	})
}

// The limits of one condition.
const (
	MaxCondition = 16 << 10 // bytes
	maxNesting   = 50
)

// Compile reads a condition, and checks its names and types. Its error is a *SyntaxError.
func Compile(text string, config Config) (Condition, error) {
	if len(text) > MaxCondition {
		return Condition{}, &SyntaxError{0, fmt.Sprintf("a condition is longer than the limit of %d KiB", MaxCondition>>10)}
	}
	tokens, err := tokenize(text)
	if err != nil {
		return Condition{}, err
	}
	p := &parser{tokens: tokens, config: config, uses: Config{}}
	root := p.disjunction(true)
	if p.peek().text != "" {
		p.failf(p.peek(), `unexpected %s; join tests with "and" or "or"`, p.peek())
	}
	if p.err != nil {
		return Condition{}, p.err
	}
	return Condition{strings.Join(strings.Fields(text), " "), root, p.named, p.uses, p.asked}, nil
}

// parser descends a condition. Each method takes whether its test is wanted
// true or, under a "not", false. After the first fault there are no more tokens.
type parser struct {
	tokens []token
	config Config
	depth  int
	err    *SyntaxError

	named []argument
	uses  Config
	asked provenance.Labels
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	t := p.peek()
	if t.text != "" {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) take(text string) bool {
	if p.peek().text != text {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(text string) {
	if !p.take(text) {
		p.failf(p.peek(), "expected %q, not %s", text, p.peek())
	}
}

func (p *parser) failf(at token, format string, args ...any) {
	if p.err == nil {
		p.err, p.tokens = &SyntaxError{at.at, fmt.Sprintf(format, args...)}, []token{{}}
	}
}

func (p *parser) disjunction(want bool) test { return p.joined("or", want, p.conjunction, want) }
func (p *parser) conjunction(want bool) test { return p.joined("and", !want, p.negation, want) }

func (p *parser) joined(word string, settledBy bool, term func(bool) test, want bool) test {
	terms := []test{term(want)}
	for p.take(word) {
		terms = append(terms, term(want))
	}
	if len(terms) == 1 {
		return terms[0]
	}
	return junction{terms, settledBy}
}

func (p *parser) negation(want bool) test {
	for p.take("not") {
		want = !want
	}
	switch first := p.peek(); {
	case p.take("("):
		if p.depth++; p.depth > maxNesting {
			p.failf(first, "a condition is nested more than %d deep", maxNesting)
		}
		defer func() { p.depth--; p.expect(")") }()
		return p.disjunction(want)
	case p.take("has"):
		return presence{p.onlyArgument(), want}
	case p.take("under"):
		return p.under(want)
	case provenance.Named(first.text) != 0:
		return p.labelling(provenance.Named(p.next().text), want)
	default:
		return p.relation(want)
	}
}

func (p *parser) under(want bool) test {
	p.expect("(")
	paths := p.argument()
	p.expect(",")
	at := p.peek()
	dirs := p.operand()
	c, ok := dirs.(constant)
	if !ok {
		p.failf(at, "a directory must be a literal or a config value")
	} else if i := slices.IndexFunc(each(c.Value), func(dir *tree.Value) bool { _, err := cleanPath(dir); return err != nil }); i >= 0 {
		p.failf(at, "%s is not a plain path of a directory", each(c.Value)[i])
	}
	p.expect(")")
	return newContainment(paths, c.Value, want)
}

// in reads "in" or "not in", and returns what is wanted of the membership.
func (p *parser) in(want bool) bool {
	negated := p.take("not")
	p.expect("in")
	return want != negated
}

func (p *parser) labelling(label provenance.Labels, want bool) test {
	l := labelling{label: label, want: p.in(want)}
	switch t := p.next(); t.text {
	case "effective_provenance":
	case "provenance":
		l.of = p.onlyArgument()
		p.asked |= label
	default:
		p.failf(t, "a label cannot be in %s%s", t, suggest.Instead(t.text, []string{"effective_provenance", "provenance"}))
	}
	return l
}

var comparisons = map[string][3]bool{
	"<": {true, false, false}, "<=": {true, true, false}, "==": {false, true, false},
	">": {false, false, true}, ">=": {false, true, true}, "!=": {true, false, true},
}

func (p *parser) relation(want bool) test {
	first := p.peek()
	left := p.operand()
	op := p.peek()
	if op.text == "in" || op.text == "not" {
		want = p.in(want)
		return p.membership(op, left, p.operand(), want, false)
	}
	accepts, compared := comparisons[op.text]
	var right operand
	if compared {
		p.next()
		right = p.operand()
	} else if accepts, right = comparisons["=="], (constant{truth}); !fits(left, tree.Bool) {
		p.failf(first, "%s is not true or false; compare it with something", first)
	}
	if !want {
		accepts = [3]bool{!accepts[0], !accepts[1], !accepts[2]}
	}
	c := comparison{left, right, accepts[0] != accepts[2], accepts}
	if _, isFact := right.(derived); isFact {
		left, right = right, left
	}
	switch _, isFact := left.(derived); {
	case c.ordered && (!fits(left, tree.Number) || !fits(right, tree.Number)):
		p.failf(op, "%s compares numbers", op)
	case isFact && right.kind() != tree.Array:
		return p.membership(op, left, right, accepts[1], true)
	case left.kind() == tree.Array || right.kind() == tree.Array:
		p.failf(op, `a list cannot be compared by %s; write "in" or "not in"`, op)
	case !fits(left, right.kind()):
		p.failf(op, "%s is compared with %s", kindNames[left.kind()], kindNames[right.kind()])
	}
	return c
}

var truth = tree.Literal("true")

func fits(o operand, kind tree.Kind) bool {
	return o.kind() == tree.Absent || kind == tree.Absent || o.kind() == kind
}

func (p *parser) membership(op token, values, list operand, want, single bool) test {
	m := membership{values, list, among, want, single}
	d, isFact := values.(derived)
	if isFact {
		m.within = amongNames
	}
	c, known := list.(constant)
	switch _, inFact := list.(derived); {
	case inFact:
		p.failf(op, `a derived fact goes on the left, as in: recipient_domain in ["example.com"]`)
	case !single && !fits(list, tree.Array):
		p.failf(op, `"in" needs a list on its right, not %s`, kindNames[list.kind()])
	case known && isFact && !uniform(append([]*tree.Value{tree.NewString("")}, each(c.Value)...)):
		p.failf(op, "a derived fact is text, and is compared with something else")
	case known && isFact: // or a list of what is denied would deny nothing
		if i := slices.IndexFunc(each(c.Value), func(v *tree.Value) bool { return !d.form.MatchString(v.Text()) }); i >= 0 {
			p.failf(op, "%s can never match; write it like %s", each(c.Value)[i], d.example)
		}
	}
	return m
}
