package policy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/internal/visible"
)

// operand is what a test is about: a constant, an argument or a fact.
type operand interface {
	eval(env) (*tree.Value, error)
	// kind returns the kind of the value, or tree.Absent if only a call can tell.
	kind() tree.Kind
}

// constant is a literal, or a value from the config.
type constant struct{ value *tree.Value }

func (c constant) eval(env) (*tree.Value, error) { return c.value, nil }
func (c constant) kind() tree.Kind               { return c.value.Kind() }

// argument is the path to an argument: the names that follow "args".
type argument []string

// ArgumentName returns how a condition spells the argument at a path of names, such as args.message.to.
func ArgumentName(path []string) string { return argument(path).String() }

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

// eval returns the argument's value, and counts it as read. An absent or null argument is an error.
func (a argument) eval(e env) (*tree.Value, error) {
	v, err := e.lookup(a)
	e.call.Reads.addValue(v)
	switch {
	case err != nil:
		return nil, err
	case !isPresent(v):
		return nil, fmt.Errorf("%s is missing", a)
	case e.isIncomplete(v):
		return nil, errIncomplete
	default:
		return v, nil
	}
}

// find returns the argument in args, or nil if it is absent. A path that leads through a list finds a list, of
// what it finds in each item.
func (a argument) find(args *tree.Value) (*tree.Value, error) { return a.findFrom(0, args) }

// findFrom follows the rest of the path from v, which is what the first depth names led to.
func (a argument) findFrom(depth int, v *tree.Value) (*tree.Value, error) {
	if depth == len(a) || !isPresent(v) {
		return v, nil
	}
	switch v.Kind() {
	case tree.Object:
		member := v.Get(a[depth])
		// At the top level, the proxy lets two spellings through only if the schema declares both.
		mayBeAmbiguous := member == nil || depth > 0
		if mayBeAmbiguous && hasOtherSpelling(v, a[depth]) {
			return nil, fmt.Errorf("%s is spelled in another case, which a server may take for it", a[:depth+1])
		}
		return a.findFrom(depth+1, member)
	case tree.Array:
		return a.findInItems(depth, v.Items())
	default:
		return nil, fmt.Errorf("%s is not an object", a[:depth])
	}
}

// findInItems follows the rest of the path from each item of a list. The argument is absent if no item has it.
func (a argument) findInItems(depth int, items []*tree.Value) (*tree.Value, error) {
	var found []*tree.Value
	for _, item := range items {
		inner, err := a.findFrom(depth, item)
		if err != nil {
			return nil, err
		}
		found = append(found, asList(inner)...)
	}
	if len(found) > 0 && !slices.ContainsFunc(found, isPresent) {
		return nil, nil //nolint:nilnil // an absent value
	}
	return tree.NewArray(found...), nil
}

// hasOtherSpelling reports whether an object has another member that a lenient server would take for the named one.
func hasOtherSpelling(object *tree.Value, name string) bool {
	return slices.ContainsFunc(object.Members(), func(m tree.Member) bool {
		return m.Name != name && tree.FoldName(m.Name) == tree.FoldName(name)
	})
}

// factOperand is a use of a fact, such as url_host or link_host(args.body). Its value is a list of texts.
type factOperand struct {
	name      string
	extractor *extractor
	arguments []argument // to derive it from; nil for all the arguments that it applies to
}

func isFact(o operand) bool {
	_, ok := o.(factOperand)
	return ok
}

// String returns the operand as a condition spells it, which is also its key in [Facts].
func (f factOperand) String() string {
	if f.arguments == nil {
		return f.name
	}
	names := make([]string, len(f.arguments))
	for i, a := range f.arguments {
		names[i] = a.String()
	}
	return f.name + "(" + strings.Join(names, ", ") + ")"
}

func (f factOperand) kind() tree.Kind { return tree.Array }

// isDestination reports whether the operand stands for all the recipients or URLs of a call.
func (f factOperand) isDestination() bool { return f.arguments == nil && !f.extractor.readsAllText() }

func (f factOperand) eval(e env) (*tree.Value, error) {
	texts, err := f.fromRecord(e.call)
	if errors.Is(err, errNotRecorded) {
		texts, err = f.derive(e)
	}
	if err != nil {
		return nil, err
	}
	if len(texts) == 0 && f.isDestination() { // the destination may be in an argument that is not recognised
		return nil, fmt.Errorf("the call has no %s", f.extractor.noun)
	}
	e.call.Reads.addFact(f.String(), texts)
	values := make([]*tree.Value, len(texts))
	for i, text := range texts {
		values[i] = tree.NewString(text)
	}
	return tree.NewArray(values...), nil
}

// derive extracts the fact from the call's arguments. Of those that the operand names, one must be present.
func (f factOperand) derive(e env) ([]string, error) {
	if f.needsRemovedText(e) {
		return nil, errIncomplete
	}
	if f.arguments == nil {
		return f.extractor.extract(e.args, false)
	}
	var texts []string
	anyPresent := false
	for _, arg := range f.arguments {
		v, err := e.lookup(arg)
		if err != nil {
			return nil, err
		}
		found, err := f.extractor.extract(v, true)
		if err != nil {
			return nil, err
		}
		texts = append(texts, found...)
		anyPresent = anyPresent || isPresent(v)
	}
	if !anyPresent {
		return nil, fmt.Errorf("%s is missing", f.arguments[0])
	}
	return texts, nil
}
