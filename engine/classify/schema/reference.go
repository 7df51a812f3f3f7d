package schema

import (
	"net/url"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// reference is where a $ref leads.
type reference struct {
	address string // absolute, so that a changed $id shows in a relative $ref
	target  *node  // nil if it is remote or dangling
}

// ref resolves the $ref of n, which must have one.
func (n *node) ref() *reference {
	if n.reference == nil {
		n.reference = n.resolve(n.get("$ref").Text())
	}
	return n.reference
}

// unresolved returns the $ref of n if it cannot be followed.
func (n *node) unresolved() *node {
	if n.get("$ref") == nil || n.ref().target != nil {
		return nil
	}
	return n.child("$ref")
}

// resolve follows a reference from n to a place in the same document.
func (n *node) resolve(ref string) *reference {
	address, fragment, _ := strings.Cut(ref, "#")
	resource := n.resource()
	if address != "" {
		address = resource.locate(address)
		resource = n.doc.identified(address)
	}
	r := &reference{address: address + "#" + fragment}
	if unescaped, err := url.PathUnescape(fragment); err == nil {
		fragment = unescaped
	}
	if resource == nil {
		return r
	}
	if isAnchor := fragment != "" && fragment[0] != '/'; isAnchor {
		r.target = n.doc.identified(resource.locate("") + "#" + fragment)
		return r
	}
	r.target = resource
	for _, token := range tree.Pointer(fragment).Tokens() {
		r.target = r.target.child(token)
	}
	return r
}

// identity splits the $id of n into an address and, in the older drafts, an anchor.
func (n *node) identity() (address, anchor string) {
	id := n.value.Get("$id")
	if n.dialect == draft4 {
		id = n.value.Get("id")
	}
	if n.parent != nil && n.onlyRef() {
		return "", ""
	}
	n.doc.budget.spendOn(id.Text())
	address, anchor, _ = strings.Cut(id.Text(), "#")
	return address, anchor
}

// resource returns the schema that "#" means at n.
func (n *node) resource() *node {
	for ; n.parent != nil; n = n.parent {
		if address, _ := n.identity(); address != "" {
			break
		}
	}
	return n
}

// locate resolves an address against that of the resource n.
func (n *node) locate(address string) string {
	if n.uri == nil {
		base := &url.URL{Scheme: "schema", Path: "/"}
		own, _ := n.identity()
		if n.parent != nil {
			own = n.parent.resource().locate(own)
		}
		n.uri = base
		if uri, err := base.Parse(own); err == nil {
			n.uri = uri
		}
	}
	if u, err := n.uri.Parse(address); err == nil {
		address = u.String()
	}
	n.doc.budget.spendOn(address)
	return address
}

// identified returns the schema that has the given $id or anchor.
func (d *document) identified(uri string) *node {
	if d.ids == nil {
		d.ids = map[string][]*node{}
		d.index(d.root)
	}
	named := d.ids[uri]
	if len(named) > 0 && named[0] != named[len(named)-1] {
		d.undefined = named[0]
	}
	return firstOf(named)
}

// index registers the $id and the anchors of n, and of every schema inside it.
func (d *document) index(n *node) {
	register := func(uri string) { d.ids[uri] = append(d.ids[uri], n) }
	address, anchor := n.identity()
	if address != "" || n.parent == nil {
		register(n.locate(""))
	}
	for _, name := range []string{anchor, n.value.Get("$anchor").Text(), n.value.Get("$dynamicAnchor").Text()} {
		if name != "" {
			register(n.resource().locate("") + "#" + name)
		}
	}
	for _, m := range n.value.Members() {
		var inside []*node
		switch {
		case m.Name == "$defs", m.Name == "definitions":
			inside = n.child(m.Name).elements()
		case m.Name != "$ref" && keywords[m.Name].form >= schemaForm:
			inside = n.subschemas(m.Name)
		}
		for _, sub := range inside {
			d.index(sub)
		}
	}
}
