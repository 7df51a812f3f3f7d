package schema

import (
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

type object = map[string]any

// Schemas and instances share a small vocabulary, so that they often meet.
var (
	someNames    = []string{"a", "b", "ab"}
	somePatterns = []string{"^a", "b$"}
	someTypes    = []string{"object", "string", "array", "integer", "number", "null", "boolean"}
	someNumbers  = []any{0, 1, 2, 3, -1, 0.5, 1.5}
	someScalars  = append([]any{"a", "b", "ab", "", "2020-01-01", nil, true, false}, someNumbers...)
	someValues   = append(slices.Clone(someScalars), object{}, object{"a": "a"}, []any{}, []any{0})

	// someRefs is ordered: a schema applies in place only those after its own, so none loops.
	someRefs = []string{"#", "#/definitions/x", "#/definitions/y"}

	combinators = []string{"anyOf", "oneOf", "allOf", "$ref", "not", "if", "then", "else"}
	// A case keeps to one theme, because faults lie where related keywords meet.
	themes = [][]string{
		{"type", "enum", "const", "minLength", "maxLength", "pattern", "format"},
		{"type", "enum", "const", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
		{"properties", "required", "type", "const", "additionalProperties", "patternProperties"},
		{
			"properties", "unevaluatedProperties", "required", "type", "additionalProperties", "dependentSchemas",
			"patternProperties",
		},
		{"dependencies", "dependentRequired", "propertyNames", "minProperties", "maxProperties", "enum", "required"},
		{"items", "prefixItems", "additionalItems", "type", "enum", "minItems", "maxItems", "uniqueItems"},
		{"contains", "unevaluatedItems", "prefixItems", "items", "minContains", "maxContains", "type"},
	}
)

// author draws schemas.
type author struct {
	*rapid.T
	keywords []string
	tuples   bool // whether "items" may be a list
}

func pick[T any](t *rapid.T, from ...T) T { return rapid.SampledFrom(from).Draw(t, "") }

func some[T any](t *rapid.T, from []T) []T {
	return rapid.Permutation(from).Draw(t, "")[:pick(t, 1, 2, min(3, len(from)))]
}

func (a author) document() object {
	root := a.object(2, someRefs[1:])
	root["definitions"] = object{"x": a.object(1, someRefs[2:]), "y": a.object(1, nil)}
	return root
}

func (a author) schema(depth int, refs []string) any {
	if depth < 0 || pick(a.T, 0, 1, 2, 3, 4, 5) == 5 {
		return pick[any](a.T,
			object{"type": pick(a.T, someTypes...)}, object{"const": pick(a.T, someScalars...)}, false, true)
	}
	return a.object(depth, refs)
}

func (a author) object(depth int, refs []string) object {
	s := object{}
	for range pick(a.T, 2, 1, 3) {
		a.set(s, pick(a.T, a.keywords...), depth, refs)
	}
	return s
}

// set gives a keyword of s a fresh value.
func (a author) set(s object, keyword string, depth int, refs []string) {
	if slices.Contains(inPlaceKeywords, keyword) {
		if keyword == "$ref" && len(refs) == 0 {
			return
		}
	} else {
		refs = someRefs
	}
	one := func() any { return a.schema(depth-1, refs) }
	list := func() any { return []any{one(), one(), one()}[:pick(a.T, 2, 1, 3)] }
	names := func() any { return some(a.T, someNames) }
	named := func(names []string, value func() any) any {
		members := object{}
		for _, name := range some(a.T, names) {
			members[name] = value()
		}
		return members
	}
	switch keyword {
	case "$ref":
		s[keyword] = pick(a.T, refs...)
	case "type":
		s[keyword] = some(a.T, someTypes)
	case "enum":
		s[keyword] = some(a.T, someValues)
	case "const":
		s[keyword] = pick(a.T, someValues...)
	case "pattern":
		s[keyword] = pick(a.T, somePatterns...)
	case "format":
		s[keyword] = pick(a.T, "date", "email")
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		s[keyword] = pick(a.T, someNumbers...)
	case "multipleOf":
		s[keyword] = pick(a.T, 1, 2, 3, 0.5, 1.5)
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains":
		s[keyword] = pick(a.T, 1, 2, 0)
	case "uniqueItems":
		s[keyword] = pick(a.T, true, false)
	case "required":
		s[keyword] = names()
	case "allOf", "anyOf", "oneOf", "prefixItems":
		s[keyword] = list()
	case "properties", "dependentSchemas":
		s[keyword] = named(someNames, one)
	case "patternProperties":
		s[keyword] = named(somePatterns, one)
	case "dependentRequired":
		s[keyword] = named(someNames, names)
	case "dependencies":
		s[keyword] = named(someNames, pick(a.T, names, one))
	default:
		if keyword == "items" && a.tuples {
			s[keyword] = pick(a.T, one, list)()
		} else {
			s[keyword] = one()
		}
	}
}

// site is a subschema that can be edited, and the references it may apply in place.
type site struct {
	schema object
	refs   []string
}

func sitesOf(root object) []site {
	definitions := root["definitions"].(object)
	return slices.Concat(sites(root, someRefs[1:]), sites(definitions["x"], someRefs[2:]), sites(definitions["y"], nil))
}

func sites(v any, refs []string) []site {
	var all []site
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			all = append(all, sites(item, refs)...)
		}
	case object:
		all = append(all, site{v, refs})
		for _, keyword := range slices.Sorted(maps.Keys(v)) {
			inner := someRefs
			if slices.Contains(inPlaceKeywords, keyword) {
				inner = refs
			}
			switch keywords[keyword].form {
			case schemaForm, schemaListForm, schemaOrListForm:
				all = append(all, sites(v[keyword], inner)...)
			case schemaMapForm, dependencyMapForm:
				members := v[keyword].(object)
				for _, name := range slices.Sorted(maps.Keys(members)) {
					all = append(all, sites(members[name], inner)...)
				}
			default:
			}
		}
	}
	return all
}

// assertions returns the keywords of s that can reject an instance.
func assertions(s object) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(name string) bool {
		_, ok := keywords[name]
		return !ok
	})
}

// extract removes the named keywords from s, and returns them as a schema.
func extract(s object, names []string) object {
	moved := object{}
	for _, name := range names {
		moved[name] = s[name]
		delete(s, name)
	}
	return moved
}

// mutate makes one small edit, which may or may not change the meaning.
func (a author) mutate(root object) {
	at := pick(a.T, sitesOf(root)...)
	s, present := at.schema, assertions(at.schema)
	edit := pick(a.T, "shorten", "replace", "remove", "add", "move", "swap")
	if edit == "add" || len(present) == 0 {
		a.set(s, pick(a.T, a.keywords...), 1, at.refs)
		return
	}
	keyword := pick(a.T, present...)
	switch {
	case edit == "remove":
		delete(s, keyword)
	case edit == "move":
		moved := extract(s, []string{keyword})
		into := pick(a.T, "allOf", "anyOf", "oneOf")
		others, _ := s[into].([]any)
		s[into] = append(others, moved)
	case edit == "swap" && s["anyOf"] != nil:
		s["oneOf"] = extract(s, []string{"anyOf"})["anyOf"]
	case edit == "shorten" && shorten(a.T, s, keyword):
	default:
		a.set(s, keyword, 1, at.refs)
	}
}

// shorten drops one element of a keyword's value, if it has several.
func shorten(t *rapid.T, s object, keyword string) bool {
	switch v := s[keyword].(type) {
	case []any:
		if len(v) > 1 {
			s[keyword] = pick(t, v[1:], v[:len(v)-1])
			return true
		}
	case object:
		if len(v) > 1 {
			delete(v, pick(t, slices.Sorted(maps.Keys(v))...))
			return true
		}
	}
	return false
}

// respell makes one edit that keeps the meaning.
func (a author) respell(root object) {
	s := pick(a.T, sitesOf(root)...).schema
	ways := []string{"$ref", "allOf", "types"}
	// The options of a oneOf are proved disjoint without the keywords outside an anyOf around it.
	if !strings.Contains(encode(a, root), "oneOf") {
		ways = append(ways, "anyOf")
	}
	whole := extract(s, assertions(s))
	switch how := pick(a.T, ways...); how {
	case "$ref":
		root["definitions"].(object)["z"] = whole
		s[how] = "#/definitions/z"
	case "types":
		maps.Copy(s, whole)
		if types, ok := s["type"].([]any); ok && s["anyOf"] == nil && s["$ref"] == nil {
			var options []any
			for _, name := range types {
				options = append(options, object{"type": name})
			}
			delete(s, "type")
			s["anyOf"] = options
		}
	default:
		s[how] = []any{whole}
	}
}

// instance draws a JSON value, preferring containers.
func instance(t *rapid.T, depth int) any {
	switch kind := pick(t, "object", "array", "scalar"); {
	case depth == 0 || kind == "scalar":
		return pick(t, someValues...)
	case kind == "array":
		items := make([]any, pick(t, 1, 2, 3))
		for i := range items {
			items[i] = instance(t, pick(t, 0, depth-1))
		}
		return items
	default:
		members := object{}
		for _, name := range some(t, append([]string{"c"}, someNames...)) {
			members[name] = instance(t, pick(t, 0, depth-1))
		}
		return members
	}
}
