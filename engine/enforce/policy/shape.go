package policy

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sentinel/sentinel/engine/classify/schema"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/internal/suggest"
)

// Shape is the names that a schema declares, at each depth.
type Shape struct {
	Members map[string]*Shape `json:"members,omitzero"`
	Keyed   bool              `json:"keyed,omitzero"` // the value is a map, and Members describes each of its values
}

// ShapeOf returns the shape of a tool's input schema. What lies past the
// limits of the analysis counts as undeclared.
func ShapeOf(inputSchema *tree.Value) *Shape {
	root := &Shape{Members: map[string]*Shape{}}
	params, _ := schema.Parameters(inputSchema)
	for _, p := range params {
		shape := root
		for _, name := range p.Trail {
			if shape.Members == nil {
				shape.Members = map[string]*Shape{}
			}
			if shape.Members[name] == nil {
				shape.Members[name] = new(Shape)
			}
			shape = shape.Members[name]
		}
		shape.Keyed = isMap(inputSchema.At(p.Path))
	}
	return root
}

// isMap reports whether a schema is for a map of objects, or for either such a map or null.
func isMap(s *tree.Value) bool {
	branches := s.Get("anyOf").Items()
	isNullable := len(branches) == 2 && branches[1].Get("type").Text() == "null"
	if isNullable && s.Get("properties") == nil {
		s = branches[0]
	}
	for _, keyword := range []string{"properties", "$ref", "allOf", "anyOf", "oneOf"} {
		if s.Get(keyword) != nil {
			return false
		}
	}
	return s.Get("additionalProperties").Kind() == tree.Object
}

// allowsAnyMember reports whether the shape declares no names, as for a map of headers or an unknown schema.
func (s *Shape) allowsAnyMember() bool { return s == nil || s.Members == nil }

// member returns the shape of the named member, or nil if there is no such member.
func (s *Shape) member(name string) *Shape {
	if s.Keyed {
		return &Shape{Members: s.Members}
	}
	return s.Members[name]
}

// checkArguments refuses an argument that the shape does not declare: a server might act on it, and no rule's author
// knew of it.
func (s *Shape) checkArguments(args *tree.Value) error {
	if path := s.findUndeclared(args); path != nil {
		return fmt.Errorf("the tool's locked schema does not declare %s", visible.Clip(path.String(), 80))
	}
	return nil
}

// findUndeclared returns the path to the first member in v that the shape does not declare, or nil.
func (s *Shape) findUndeclared(v *tree.Value) argument {
	if s.allowsAnyMember() {
		return nil
	}
	for _, item := range v.Items() {
		if path := s.findUndeclared(item); path != nil {
			return path
		}
	}
	for _, m := range v.Members() {
		inner := s.member(m.Name)
		if inner == nil {
			return argument{m.Name}
		}
		if path := inner.findUndeclared(m.Value); path != nil {
			return append(argument{m.Name}, path...)
		}
	}
	return nil
}

// Check refuses a condition that names an argument which the tool cannot be
// given. Such an argument would always be absent, and its rule never match.
func (s *Shape) Check(c Condition) error {
	for _, arg := range c.arguments {
		if err := s.checkArgument(arg); err != nil {
			return err
		}
	}
	return nil
}

func (s *Shape) checkArgument(arg argument) error {
	shape := s
	for _, name := range arg {
		if shape.allowsAnyMember() {
			return nil
		}
		if shape.Keyed && shape.Members[name] != nil {
			return fmt.Errorf("%s leaves out the key of a map", arg)
		}
		inner := shape.member(name)
		if inner == nil {
			declared := slices.Sorted(maps.Keys(shape.Members))
			return fmt.Errorf("the tool does not declare %s%s", arg, suggest.Instead(name, declared))
		}
		shape = inner
	}
	return nil
}
