package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/internal/visible"
)

// operand is what a test is about.
type operand interface {
	value(scene) (*tree.Value, error)
	// kind is that of the value, or tree.Absent if only a call can tell.
	kind() tree.Kind
}

// constant is a literal, or a value from the config.
type constant struct{ *tree.Value }

func (c constant) value(scene) (*tree.Value, error) { return c.Value, nil }
func (c constant) kind() tree.Kind                  { return c.Kind() }

// argument is the names that follow "args".
type argument []string

var plainName = regexp.MustCompile(`^` + namePattern + `$`)

func (a argument) String() string {
	var b strings.Builder
	b.WriteString("args")
	for _, name := range a {
		if plainName.MatchString(name) {
			b.WriteString("." + name)
		} else {
			b.WriteString("[" + visible.Line(strconv.Quote(name)) + "]")
		}
	}
	return b.String()
}

func (a argument) kind() tree.Kind { return tree.Absent }

func (a argument) value(s scene) (*tree.Value, error) {
	v, err := s.find(a)
	if err == nil && v.Kind() <= tree.Null {
		err = fmt.Errorf("%s is missing", a)
	}
	if s.lacks(v) {
		err = errLost
	}
	s.call.Reads.addValue(v)
	return v, err
}

// find returns nil for an argument that is absent. Through a list, it finds a list.
func (a argument) find(v *tree.Value) (*tree.Value, error) { return a.findFrom(0, v) }

func (a argument) findFrom(depth int, v *tree.Value) (*tree.Value, error) {
	switch {
	case depth == len(a), v.Kind() <= tree.Null:
		return v, nil
	case v.Kind() == tree.Object:
		name := a[depth]
		if v.Get(name) == nil && slices.ContainsFunc(v.Members(), func(m tree.Member) bool { return tree.FoldName(m.Name) == tree.FoldName(name) }) ||
			depth > 0 && slices.ContainsFunc(v.Members(), func(m tree.Member) bool { return m.Name != name && tree.FoldName(m.Name) == tree.FoldName(name) }) {
			return nil, fmt.Errorf("%s is spelled in another case, which a server may take for it", a[:depth+1])
		}
		return a.findFrom(depth+1, v.Get(name))
	case v.Kind() != tree.Array:
		return nil, fmt.Errorf("%s is not an object", a[:depth])
	}
	var found []*tree.Value
	for _, item := range v.Items() {
		inner, err := a.findFrom(depth, item)
		if err != nil {
			return nil, err
		}
		found = append(found, each(inner)...)
	}
	if len(found) > 0 && !slices.ContainsFunc(found, func(v *tree.Value) bool { return v.Kind() > tree.Null }) {
		return nil, nil //nolint:nilnil // an absent value
	}
	return tree.NewArray(found...), nil
}

// derived is a fact, taken from the arguments that are named, or else from all that it applies to.
type derived struct {
	*fact
	name string
	from []argument
}

func (d derived) String() string {
	if d.from == nil {
		return d.name
	}
	names := make([]string, len(d.from))
	for i, a := range d.from {
		names[i] = a.String()
	}
	return d.name + "(" + strings.Join(names, ", ") + ")"
}

func (d derived) kind() tree.Kind { return tree.Array }

func (d derived) value(s scene) (*tree.Value, error) {
	names, err := d.recorded(s.call)
	if errors.Is(err, errNotRecorded) {
		names, err = d.derive(s)
	}
	if err == nil && len(names) == 0 && d.from == nil && d.needs != "" {
		err = fmt.Errorf("the call has no %s", d.needs)
	}
	if err == nil {
		s.call.Reads.addFact(d.String(), names)
	}
	values := make([]*tree.Value, len(names))
	for i, name := range names {
		values[i] = tree.NewString(name)
	}
	return tree.NewArray(values...), err
}

func (d derived) derive(s scene) ([]string, error) {
	switch {
	case d.lost(s):
		return nil, errLost
	case d.from == nil:
		return d.gather(s.args, false)
	default:
		return d.fromNamed(s)
	}
}

func (d derived) fromNamed(s scene) (names []string, _ error) {
	missing := true
	for _, arg := range d.from {
		v, err := s.find(arg)
		if err != nil {
			return nil, err
		}
		found, err := d.gather(v, true)
		if err != nil {
			return nil, err
		}
		names, missing = append(names, found...), missing && v.Kind() <= tree.Null
	}
	if missing {
		return nil, fmt.Errorf("%s is missing", d.from[0])
	}
	return names, nil
}

// ArgumentName returns how a condition spells the argument at a path of names, such as args.message.to.
func ArgumentName(path []string) string { return argument(path).String() }
