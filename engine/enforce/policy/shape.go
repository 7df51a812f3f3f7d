package policy

import (
	"errors"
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
	Keyed   bool              `json:"keyed,omitzero"` // it is a map, and the members are those of each value
}

// ShapeOf returns the shape of a tool's input schema. What lies past the
// limits of the analysis counts as undeclared.
func ShapeOf(inputSchema *tree.Value) *Shape {
	root := &Shape{Members: map[string]*Shape{}}
	params, _ := schema.Parameters(inputSchema)
	for _, p := range params {
		at := root
		for _, name := range p.Trail {
			if at.Members == nil {
				at.Members = map[string]*Shape{}
			}
			if at.Members[name] == nil {
				at.Members[name] = new(Shape)
			}
			at = at.Members[name]
		}
		at.Keyed = isMap(inputSchema.At(p.Path))
	}
	return root
}

// isMap reports whether a schema is for a map of objects, or for that or null.
func isMap(s *tree.Value) bool {
	if branches := s.Get("anyOf").Items(); len(branches) == 2 && branches[1].Get("type").Text() == "null" && s.Get("properties") == nil {
		s = branches[0]
	}
	return s.Get("additionalProperties").Kind() == tree.Object &&
		!slices.ContainsFunc([]string{"properties", "$ref", "allOf", "anyOf", "oneOf"}, func(keyword string) bool { return s.Get(keyword) != nil })
}

// free reports whether any member may stand here, as in a map of headers.
func (s *Shape) free() bool { return s == nil || s.Members == nil }

// read refuses what a server might act on, and no rule's author knew of.
func (s *Shape) read(arguments []byte, args *tree.Value) (*tree.Value, error) {
	if arguments == nil {
		return nil, nil //nolint:nilnil // an absent value
	}
	if args == nil {
		var err error
		if args, err = tree.Parse(arguments); err != nil {
			return nil, errors.New("the arguments are ambiguous JSON, or nested too deeply")
		}
	}
	if at := s.undeclared(args); at != nil {
		return nil, fmt.Errorf("the tool's locked schema does not declare %s", visible.Clip(at.String(), 80))
	}
	return args, nil
}

func (s *Shape) member(name string) *Shape {
	if s.Keyed {
		return &Shape{Members: s.Members}
	}
	return s.Members[name]
}

func (s *Shape) undeclared(v *tree.Value) argument {
	if s.free() {
		return nil
	}
	for _, item := range v.Items() {
		if at := s.undeclared(item); at != nil {
			return at
		}
	}
	for _, m := range v.Members() {
		inner := s.member(m.Name)
		if at := inner.undeclared(m.Value); inner == nil || at != nil {
			return append(argument{m.Name}, at...)
		}
	}
	return nil
}

// Check refuses a condition that names an argument which the tool cannot be
// given. Such an argument would always be absent, and its rule never match.
func (s *Shape) Check(c Condition) error {
	for _, arg := range c.named {
		at := s
		for _, name := range arg {
			if at.free() {
				break
			}
			if at.Keyed && at.Members[name] != nil {
				return fmt.Errorf("%s leaves out the key of a map", arg)
			}
			if at.member(name) == nil {
				return fmt.Errorf("the tool does not declare %s%s", arg, suggest.Instead(name, slices.Sorted(maps.Keys(at.Members))))
			}
			at = at.member(name)
		}
	}
	return nil
}
