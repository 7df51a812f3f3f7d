package schema

import (
	"iter"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// reader is whose view of a schema is taken. The two differ over keywords that
// the dialect ignores, such as those beside a $ref in draft-07.
type reader uint8

const (
	validator reader = iota // obeys the dialect
	model                   // believes every keyword
)

// document is one schema and what has been worked out about it so far.
type document struct {
	budget *budget
	root   *node
	reader reader

	nodes  int                // how many have been made
	ids    map[string][]*node // by $id or anchor, filled on first use
	unions map[string]*union  // by the key of their conjunction

	ignored bool // a keyword was skipped that a model would believe
	// undefined is a schema with no agreed meaning: it applies itself to the
	// same instance, or shares the name by which it is referred to.
	undefined *node
}

func newDocument(root *tree.Value, r reader, b *budget) *document {
	d := &document{budget: b, reader: r, unions: map[string]*union{}}
	d.root = &node{doc: d, value: root, dialect: dialectOf(root, draft2020)} // the default of MCP
	return d
}

// node is a place in a document. Each place has one node, so nodes compare
// with ==. A nil *node is an absent one.
type node struct {
	doc      *document
	id       int
	value    *tree.Value
	parent   *node
	token    string
	dialect  dialect
	children map[string]*node

	parsed    *parsedKeywords
	reference *reference
	uri       *url.URL // of a resource
}

// parsedKeywords is a node's keywords, sorted into usable and malformed ones.
type parsedKeywords struct {
	keywords  map[string]*tree.Value
	malformed []*node
	concerns  typeSet
}

func (n *node) json() *tree.Value {
	if n == nil {
		return nil
	}
	return n.value
}

// child returns the named member of an object, or the numbered item of an array.
func (n *node) child(token string) *node {
	if n == nil {
		return nil
	}
	n.doc.budget.spendOn(token)
	if c, ok := n.children[token]; ok {
		return c
	}
	value := n.value.At(tree.Pointer("").Child(token))
	if value == nil {
		return nil
	}
	if n.children == nil {
		n.children = map[string]*node{}
	}
	n.doc.nodes++
	c := &node{doc: n.doc, id: n.doc.nodes, value: value, parent: n, token: token, dialect: n.dialect}
	if value.Get("$id").Text() != "" || value.Get("id").Text() != "" {
		c.dialect = dialectOf(value, n.dialect)
	}
	n.children[token] = c
	return c
}

// elements returns the members of an object or the items of an array.
func (n *node) elements() []*node {
	var all []*node
	for _, m := range n.json().Members() {
		all = append(all, n.child(m.Name))
	}
	for i := range n.json().Items() {
		all = append(all, n.child(strconv.Itoa(i)))
	}
	return all
}

func (n *node) path() tree.Pointer {
	var tokens []string
	for ; n != nil && n.parent != nil; n = n.parent {
		tokens = append(tokens, string(tree.Pointer("").Child(n.token)))
	}
	slices.Reverse(tokens)
	return tree.Pointer(strings.Join(tokens, ""))
}

// parse sorts the keywords of n, once. It leaves out annotations, and what the document's reader ignores.
func (n *node) parse() *parsedKeywords {
	if n.parsed != nil {
		return n.parsed
	}
	p := &parsedKeywords{keywords: map[string]*tree.Value{}}
	n.parsed = p
	if n.value != nil && !schemaForm.fits(n.value) {
		p.addMalformed(n)
	}
	for _, m := range n.value.Members() {
		k, ok := keywords[m.Name]
		if !ok {
			continue
		}
		switch {
		case n.doc.reader == validator && (n.dialect < k.since || m.Name != "$ref" && n.onlyRef()):
			n.doc.ignored = true
		case k.form.fits(m.Value):
			p.keywords[m.Name] = m.Value
			p.concerns |= k.concerns
		default:
			p.addMalformed(n.child(m.Name))
		}
	}
	return p
}

func (p *parsedKeywords) addMalformed(n *node) {
	p.malformed = append(p.malformed, n)
	p.concerns = allTypes // nobody knows what a validator makes of it
}

// onlyRef reports whether the dialect lets a $ref in n override its siblings.
func (n *node) onlyRef() bool {
	return n.dialect <= draft7 && n.value.Get("$ref").Kind() == tree.String
}

// get returns the value of a keyword that is in force and well formed.
func (n *node) get(keyword string) *tree.Value { return n.parse().keywords[keyword] }

// keyword is like get, but returns the keyword's place.
func (n *node) keyword(name string) *node {
	if n.get(name) == nil {
		return nil
	}
	return n.child(name)
}

// subschemas returns the schemas that the given keywords of n hold or refer to.
func (n *node) subschemas(names ...string) []*node {
	var all []*node
	for _, name := range names {
		k := n.keyword(name)
		if k == nil {
			continue
		}
		switch f := keywords[name].form; {
		case name == "$ref":
			if target := n.ref().target; target != nil {
				all = append(all, target)
			}
		case f == schemaForm, f == schemaOrListForm && k.value.Kind() != tree.Array:
			all = append(all, k)
		default:
			all = append(all, k.elements()...)
		}
	}
	return all
}

// reachable yields the starts and all that the given keywords lead to from them,
// each once and nearest first.
func reachable(starts []*node, through ...string) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		seen := map[*node]bool{}
		queue := slices.Clone(starts)
		for len(queue) > 0 {
			n := queue[0]
			queue = queue[1:]
			if seen[n] {
				continue
			}
			seen[n] = true
			n.doc.budget.spend(1)
			if !yield(n) {
				return
			}
			queue = append(queue, n.subschemas(through...)...)
		}
	}
}
