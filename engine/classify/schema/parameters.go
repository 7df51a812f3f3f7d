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
	work := budgetFor(schema)
	l := lister{doc: newDocument(schema, model, &work), budget: &work, seen: map[*tree.Value]bool{}}
	finished := runWithinBudget(func() { l.list(l.doc.root, nil, nil) })
	mayHideMore := l.dynamic || l.doc.undefined != nil || l.dangling && !l.sawAll()
	return l.params, finished && !mayHideMore
}

// lister collects the parameters of one schema.
type lister struct {
	doc    *document
	budget *budget
	walker treeWalk[*node]
	params []Parameter

	seen     map[*tree.Value]bool
	dynamic  bool // a reference's target depends on the way it was reached
	dangling bool // a $ref leads out of the document, or nowhere
}

// sawAll reports whether the document has no other properties, which a model
// might take a dangling reference to mean.
func (l *lister) sawAll() bool {
	for v := range l.doc.root.value.All() {
		if !l.seen[v] && len(v.Get("properties").Members()) > 0 {
			return false
		}
	}
	return true
}

// list adds the properties at and below n. The schemas around n that apply to
// the same instance require the given names.
func (l *lister) list(n *node, trail []string, required map[string]*node) {
	l.walker.visit(n, func() {
		l.budget.descend(func() {
			l.seen[n.value] = true
			l.seen[n.get("properties")] = true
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
		l.budget.spend(len(required))
		all := conjoin(sub).required()
		maps.Copy(all, required)
		return all
	case "if", "not":
		return map[string]*node{} // these test an instance, and demand nothing of it
	default:
		return nil
	}
}

// add adds the property whose schema is n, and those below it.
func (l *lister) add(n *node, trail []string, required bool) {
	l.budget.spend(stepsPerResult)
	p := Parameter{Name: n.token, Trail: slices.Clip(trail), Path: n.path(), Required: required}
	p.Description, p.Default = l.annotations(n)
	p.FreeText = l.freeText(n)
	for s := range reachable([]*node{n}, "$ref", "allOf", "anyOf", "oneOf", "items") {
		p.Format = s.get("format").Text()
		if p.Format != "" {
			break
		}
	}
	l.budget.spendOnPlace(p.Path, trail)
	l.budget.spendOn(p.Default.String())
	l.params = append(l.params, p)
	l.list(n, trail, nil)
}

// annotations gathers the descriptions and titles of n, and its first default, through references and unions.
func (l *lister) annotations(n *node) (description string, byDefault *tree.Value) {
	var lines []string
	seen := map[string]bool{"": true}
	for s := range reachable([]*node{n}, "$ref", "allOf", "anyOf", "oneOf") {
		byDefault = cmp.Or(byDefault, s.value.Get("default"))
		for _, name := range []string{"description", "title"} {
			text := s.value.Get(name).Text()
			l.budget.spendOn(text)
			if !seen[text] {
				seen[text] = true
				lines = append(lines, text)
			}
		}
	}
	return strings.Join(lines, "\n"), byDefault
}

// freeText reports whether n accepts a string that no enum lists, itself or as an item at any depth.
func (l *lister) freeText(n *node) bool {
	seen := map[*union]bool{}
	queue := []conjunction{conjoin(n)}
	for len(queue) > 0 {
		l.budget.spend(1)
		u := l.doc.expand(queue[0])
		queue = queue[1:]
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
			list := b.schemas.arrayShape()
			for i := range list.prefix + 1 {
				queue = append(queue, conjoin(list.at(i)...))
			}
		}
	}
	return false
}
