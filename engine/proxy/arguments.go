package proxy

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// A server that ignores case reads "TO" as the parameter "to", which a policy
// would take for absent. Only the schema can tell that from an honest key,
// such as HTTP_PROXY beside http_proxy.

// checkArguments rejects arguments that a server could read otherwise than the policy does.
func checkArguments(r *mcpserver.Request, rt *route) *wire.Error {
	arguments := r.Params.Object("arguments")
	if r.Params.Has("arguments") && !arguments.IsObject() {
		return mcpserver.Errorf(wire.InvalidParams, "arguments must be an object")
	}
	schema := rt.item.Definition.Get("inputSchema")
	if err := checkDistinctKeys(schema, arguments); err != nil {
		return mcpserver.Errorf(wire.InvalidParams, "%v", err)
	}
	top := schemaSet{root: schema}
	top.add(schema)
	if err := top.checkObject(arguments); err != nil {
		return mcpserver.Errorf(wire.InvalidParams, "%v", err)
	}
	if r.Header == nil {
		return nil
	}
	return rt.headers.Check(r.Header, r.Params, r.Modern)
}

// checkDistinctKeys rejects two arguments that differ only by case, unless the schema declares both.
func checkDistinctKeys(schema *tree.Value, arguments wire.Object) error {
	if arguments.Len() < 2 {
		return nil
	}
	declared := schema.Get("properties")
	seen := make(map[string]string, arguments.Len())
	for name := range arguments.All() {
		folded := tree.FoldName(name)
		other, twice := seen[folded]
		if twice && (declared.Get(name) == nil || declared.Get(other) == nil) {
			return fmt.Errorf("the arguments %q and %q differ only by case", other, name)
		}
		seen[folded] = name
	}
	return nil
}

// schemaSet is the schemas that may describe one value among a call's arguments.
type schemaSet struct {
	root    *tree.Value // against which $ref is resolved
	schemas []*tree.Value
	depth   int // of the value
}

// add adds a schema, and those that it refers to or combines.
func (set *schemaSet) add(schema *tree.Value) {
	if schema.Kind() != tree.Object || slices.Contains(set.schemas, schema) {
		return
	}
	set.schemas = append(set.schemas, schema)
	for _, m := range schema.Members() {
		switch m.Name {
		case "$ref":
			if fragment, local := strings.CutPrefix(m.Value.Text(), "#"); local {
				pointer, _ := url.PathUnescape(fragment) // a broken one is taken for the root
				set.add(set.root.At(tree.Pointer(pointer)))
			}
		case "allOf", "anyOf", "oneOf", "then", "else":
			set.addEach(m.Value)
		}
	}
}

// addEach adds a schema, or each of a list of schemas.
func (set *schemaSet) addEach(value *tree.Value) {
	set.add(value)
	for _, schema := range value.Items() {
		set.add(schema)
	}
}

// checkObject rejects a key, at any depth, that differs only by case from one that the schemas declare there.
func (set *schemaSet) checkObject(o wire.Object) error {
	var byFoldedName map[string]string // made only if a key is not declared
	for name, value := range o.All() {
		if !set.declares(name) {
			if byFoldedName == nil {
				byFoldedName = set.namesByFold()
			}
			if declared, alike := byFoldedName[tree.FoldName(name)]; alike {
				return fmt.Errorf("the argument %q differs from %q only by case", name, declared)
			}
		}
		if !isContainer(value) {
			continue
		}
		if err := set.forMember(name).checkValue(value); err != nil {
			return err
		}
	}
	return nil
}

// checkValue applies checkObject to the objects in a value.
func (set *schemaSet) checkValue(value jsontext.Value) error {
	const maxDepth = 100 // each level parses its value again
	switch {
	case len(set.schemas) == 0, !isContainer(value):
		return nil
	case set.depth > maxDepth:
		return fmt.Errorf("the arguments are nested more than %d deep", maxDepth)
	case value.Kind() == '{':
		return set.checkObject(wire.ObjectOf(value))
	}
	var items []jsontext.Value
	if err := json.Unmarshal(value, &items, jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	itemSchemas := set.forItems()
	for _, item := range items {
		if err := itemSchemas.checkValue(item); err != nil {
			return err
		}
	}
	return nil
}

func isContainer(value jsontext.Value) bool { return value.Kind() == '{' || value.Kind() == '[' }

func (set *schemaSet) declares(name string) bool {
	return slices.ContainsFunc(set.schemas, func(s *tree.Value) bool { return s.Get("properties").Get(name) != nil })
}

// namesByFold returns the declared property names, by their case-folded forms.
func (set *schemaSet) namesByFold() map[string]string {
	names := map[string]string{}
	for _, s := range set.schemas {
		for _, property := range s.Get("properties").Members() {
			names[tree.FoldName(property.Name)] = property.Name
		}
	}
	return names
}

// forMember returns the schemas that may describe one member of an object.
func (set *schemaSet) forMember(name string) *schemaSet {
	below := &schemaSet{root: set.root, depth: set.depth + 1}
	for _, s := range set.schemas {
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

// forItems returns the schemas that may describe the items of an array.
func (set *schemaSet) forItems() *schemaSet {
	below := &schemaSet{root: set.root, depth: set.depth + 1}
	for _, s := range set.schemas {
		for _, keyword := range []string{"items", "prefixItems", "additionalItems"} {
			below.addEach(s.Get(keyword))
		}
	}
	return below
}
