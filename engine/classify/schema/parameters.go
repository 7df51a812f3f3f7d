package schema

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Parameters returns every property that a schema declares, at any depth,
// parents first. A definition is listed under each trail that uses it, except
// that a cycle is followed once; a name declared in several branches is listed
// for each. Keywords that the dialect ignores count, since a model reads them.
// The list is incomplete if a limit was reached, or if a reference that cannot
// be followed may hide some of it.
func Parameters(schema *tree.Value) (params []Parameter, complete bool) {
	l := lister{document: newDocument(schema, model, new(budgetFor(schema))), seen: map[*tree.Value]bool{}}
	finished := affordable(func() { l.list(l.root, nil, nil) })
	return l.params, finished && !l.dynamic && l.undefined == nil && (!l.dangling || l.sawAll())
}

type lister struct {
	*document
	tour   tour[*node]
	params []Parameter

	seen     map[*tree.Value]bool
	dynamic  bool // a reference's target depends on the way it was reached
	dangling bool // a $ref leads out of the document, or nowhere
}

// sawAll reports whether the document has no other properties, which a model
// might take a dangling reference to mean.
func (l *lister) sawAll() bool {
	for v := range l.root.value.All() {
		if !l.seen[v] && len(v.Get("properties").Members()) > 0 {
			return false
		}
	}
	return true
}

// list adds the properties at and below n. The schemas around n that apply to
// the same instance require the given names.
func (l *lister) list(n *node, trail []string, required map[string]*node) {
	l.tour.visit(n, func() {
		l.descend(func() {
			l.seen[n.value], l.seen[n.get("properties")] = true, true
			l.dynamic = l.dynamic || cmp.Or(n.get("$dynamicRef"), n.get("$recursiveRef")) != nil
			l.dangling = l.dangling || n.unresolved() != nil
			if required == nil {
				required = conjoin(n).required()
			}
			for _, p := range n.subschemas("properties") {
				l.add(p, append(slices.Clip(trail), p.token), required[p.token] != nil)
			}
			for _, keyword := range sameTrailKeywords {
				for _, sub := range n.subschemas(keyword) {
					l.list(sub, trail, l.inherit(required, keyword, sub))
				}
			}
		})
	})
}

// inherit returns the names required of sub, or nil if sub alone decides.
func (l *lister) inherit(required map[string]*node, keyword string, sub *node) map[string]*node {
	switch keyword {
	case "$ref", "allOf":
		return required
	case "anyOf", "oneOf":
		l.spend(len(required))
		all := conjoin(sub).required()
		maps.Copy(all, required)
		return all
	case "if", "not":
		return map[string]*node{} // these test an instance, and demand nothing of it
	default:
		return nil
	}
}

func (l *lister) add(n *node, trail []string, required bool) {
	l.spend(stepsPerResult)
	p := Parameter{Name: n.token, Trail: slices.Clip(trail), Path: n.path(), Required: required}
	p.Description, p.Default = l.annotations(n)
	p.FreeText = l.freeText(n)
	for s := range reach([]*node{n}, "$ref", "allOf", "anyOf", "oneOf", "items") {
		if p.Format = s.get("format").Text(); p.Format != "" {
			break
		}
	}
	l.spendOnPlace(p.Path, trail)
	l.spendOn(p.Default.String())
	l.params = append(l.params, p)
	l.list(n, trail, nil)
}

func (l *lister) annotations(n *node) (description string, byDefault *tree.Value) {
	var lines []string
	seen := map[string]bool{"": true}
	for s := range reach([]*node{n}, "$ref", "allOf", "anyOf", "oneOf") {
		byDefault = cmp.Or(byDefault, s.value.Get("default"))
		for _, name := range []string{"description", "title"} {
			text := s.value.Get(name).Text()
			l.spendOn(text)
			if !seen[text] {
				seen[text] = true
				lines = append(lines, text)
			}
		}
	}
	return strings.Join(lines, "\n"), byDefault
}

func (l *lister) freeText(n *node) bool {
	seen := map[*union]bool{}
	for queue := []term{conjoin(n)}; len(queue) > 0; queue = queue[1:] {
		l.spend(1)
		u := l.expand(queue[0])
		if seen[u] {
			continue
		}
		seen[u] = true
		if !finite(u.byClass[texts]) {
			return true
		}
		for _, b := range u.byClass[arrays] {
			if b.enum != nil {
				continue
			}
			list := b.term.list()
			for i := range list.prefix + 1 {
				queue = append(queue, conjoin(list.at(i)...))
			}
		}
	}
	return false
}
