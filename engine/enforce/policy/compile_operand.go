package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/internal/suggest"
)

func (p *parser) operand() operand {
	switch t := p.peek(); {
	case t.text == "args":
		return p.argument()
	case t.text == "[":
		return constant{p.list()}
	case facts[t.text] != nil:
		d := derived{fact: facts[p.next().text], name: t.text}
		if p.peek().text == "(" {
			d.from = p.arguments()
		}
		return d
	case p.config[t.text] != nil:
		p.uses[t.text] = p.config[p.next().text]
		return constant{p.uses[t.text]}
	case t.text == "effective_provenance", t.text == "provenance":
		p.failf(t, "%s holds labels, which have no quotes: write RETRIEVED_CONTENT in %s", t, t.text)
	case t.isName() && !slices.Contains(keywords, t.text) && !slices.Contains(builtins, t.text):
		p.failf(t, "unknown name %s%s", t, p.insteadOf(t.text))
	}
	return constant{p.literal()}
}

func (p *parser) insteadOf(name string) string {
	switch lower := strings.ToLower(name); {
	case lower == "null", lower == "none", lower == "nil":
		return "; test for an argument with has(args.x)"
	case lower == "config":
		return "; a config value goes by its name alone"
	case slices.Contains(keywords, lower):
		return fmt.Sprintf("; write %q", lower)
	}
	hint := suggest.Instead(name, append(slices.Sorted(maps.Keys(p.config)), builtins...))
	if strings.HasSuffix(hint, "?") {
		return hint
	}
	return fmt.Sprintf(" (an argument is args.%s, and text is '%[1]s')%s", name, hint)
}

func (p *parser) literal() *tree.Value {
	t := p.next()
	if t.isQuoted() && t.text[0] == '\'' {
		return tree.NewString(t.text[1 : len(t.text)-1])
	}
	v, err := tree.Parse([]byte(t.text))
	if err != nil || v.Kind() == tree.Null {
		p.failf(t, "expected a value, not %s", t)
	}
	return v
}

func (p *parser) list() *tree.Value {
	open := p.next()
	var items []*tree.Value
	for more := true; more && p.peek().text != "]"; more = p.take(",") {
		items = append(items, p.literal())
	}
	if p.expect("]"); !uniform(items) {
		p.failf(open, "the items of a list must be of one type")
	}
	return tree.NewArray(items...)
}

func (p *parser) argument() (a argument) {
	first := p.peek()
	for p.expect("args"); ; {
		switch {
		case p.take("."):
			if t := p.next(); t.isName() {
				a = append(a, t.text)
			} else {
				p.failf(t, "expected the name of an argument, not %s", t)
			}
		case p.take("["):
			if !p.peek().isQuoted() {
				p.failf(p.peek(), "expected a name in quotes, not %s; a test of a list is about each of its items", p.peek())
			}
			a = append(a, p.literal().Text())
			p.expect("]")
		case a == nil:
			p.failf(first, "name one argument, as in args.to")
			return nil
		default:
			p.named = append(p.named, a)
			return a
		}
	}
}

func (p *parser) arguments() (list []argument) {
	p.expect("(")
	for more := true; more; more = p.take(",") {
		list = append(list, p.argument())
	}
	p.expect(")")
	return list
}

func (p *parser) onlyArgument() argument {
	p.expect("(")
	defer p.expect(")")
	return p.argument()
}
