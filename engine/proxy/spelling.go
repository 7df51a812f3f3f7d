package proxy

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// A server that ignores case reads "TO" as the parameter "to", which a check
// would take for absent. Only the schema can tell that from an honest key,
// such as HTTP_PROXY beside http_proxy.

// place is the schemas that may describe one value of a call's arguments.
type place struct {
	root    *tree.Value
	schemas []*tree.Value
	depth   int
}

// checkSpelling refuses a key, at any depth, that differs only by case from one that the schema declares there.
func checkSpelling(schema *tree.Value, arguments wire.Object) error {
	top := place{root: schema}
	top.add(schema)
	return top.checkObject(arguments)
}

func (p *place) add(schema *tree.Value) {
	if schema.Kind() != tree.Object || slices.Contains(p.schemas, schema) {
		return
	}
	p.schemas = append(p.schemas, schema)
	for _, m := range schema.Members() {
		switch m.Name {
		case "$ref":
			if fragment, local := strings.CutPrefix(m.Value.Text(), "#"); local {
				pointer, _ := url.PathUnescape(fragment) // a broken one is taken for the root
				p.add(p.root.At(tree.Pointer(pointer)))
			}
		case "allOf", "anyOf", "oneOf", "then", "else":
			p.addEach(m.Value)
		}
	}
}

// addEach takes a schema, or a list of them.
func (p *place) addEach(value *tree.Value) {
	p.add(value)
	for _, schema := range value.Items() {
		p.add(schema)
	}
}

func (p *place) checkObject(o wire.Object) error {
	var folded map[string]string
	for name, value := range o.All() {
		if !slices.ContainsFunc(p.schemas, func(s *tree.Value) bool { return s.Get("properties").Get(name) != nil }) {
			if folded == nil {
				folded = p.foldedNames()
			}
			if declared, alike := folded[tree.FoldName(name)]; alike {
				return fmt.Errorf("the argument %q differs from %q only by case", name, declared)
			}
		}
		if kind := value.Kind(); kind == '{' || kind == '[' {
			if err := p.member(name).check(value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *place) foldedNames() map[string]string {
	folded := map[string]string{}
	for _, s := range p.schemas {
		for _, property := range s.Get("properties").Members() {
			folded[tree.FoldName(property.Name)] = property.Name
		}
	}
	return folded
}

func (p *place) member(name string) *place {
	below := &place{root: p.root, depth: p.depth + 1}
	for _, s := range p.schemas {
		if declared := s.Get("properties").Get(name); declared != nil {
			below.add(declared)
			continue
		}
		below.add(s.Get("additionalProperties"))
		for _, pattern := range s.Get("patternProperties").Members() {
			below.add(pattern.Value)
		}
	}
	return below
}

func (p *place) check(value jsontext.Value) error {
	const deepest = 100 // each level reads its value again
	switch kind := value.Kind(); {
	case len(p.schemas) == 0, kind != '{' && kind != '[':
		return nil
	case p.depth > deepest:
		return fmt.Errorf("the arguments are nested more than %d deep", deepest)
	case kind == '{':
		return p.checkObject(wire.ObjectOf(value))
	}
	below := &place{root: p.root, depth: p.depth + 1}
	for _, s := range p.schemas {
		for _, keyword := range []string{"items", "prefixItems", "additionalItems"} {
			below.addEach(s.Get(keyword))
		}
	}
	var items []jsontext.Value
	err := json.Unmarshal(value, &items, jsontext.AllowInvalidUTF8(true))
	for i := 0; err == nil && i < len(items); i++ {
		err = below.check(items[i])
	}
	return err
}
