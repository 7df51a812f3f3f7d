package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Config is the values that conditions may name.
type Config map[string]*tree.Value

var (
	keywords = []string{"and", "or", "not", "in", "true", "false"}
	builtins = slices.Concat(
		[]string{"args", "effective_provenance", "provenance", "has", "under"},
		slices.Sorted(maps.Keys(facts)),
		slices.Sorted(maps.Keys(screens)),
		provenance.Names,
	)
)

// isReserved reports whether the policy language gives a name a meaning of its own.
func isReserved(name string) bool {
	return slices.Contains(keywords, name) || slices.Contains(builtins, name)
}

// Define adds a value. It refuses a name or a type that no condition could use.
func (c Config) Define(name string, v *tree.Value) error {
	switch {
	case isReserved(name) && screens[name] == nil: // a policy that is older than the screens may use their names
		return fmt.Errorf("%q is a word of the policy language; choose another name", name)
	case !plainName.MatchString(name):
		return fmt.Errorf("%q is not a name that a condition can use; write letters, digits and _", name)
	case !areScalarsOfOneKind(asList(v)):
		return fmt.Errorf("%q must be text, a number, true or false, or a list of one of these", name)
	}
	c[name] = v
	return nil
}

func areScalarsOfOneKind(values []*tree.Value) bool {
	if len(values) == 0 {
		return true
	}
	kind := values[0].Kind()
	isScalar := kind == tree.String || kind == tree.Number || kind == tree.Bool
	return isScalar && allOfKind(values, kind)
}

func allOfKind(values []*tree.Value, kind tree.Kind) bool {
	return !slices.ContainsFunc(values, func(v *tree.Value) bool { return v.Kind() != kind })
}

// The limits of one condition.
const (
	MaxCondition = 16 << 10 // bytes
	maxNesting   = 50       // parentheses
)

// SyntaxError is a mistake in the text of a condition.
type SyntaxError struct {
	Offset  int // in bytes
	Problem string
}

func (e *SyntaxError) Error() string { return e.Problem }

// Compile parses a condition, and checks its names and types. Its error is a [*SyntaxError].
func Compile(text string, config Config) (Condition, error) {
	if len(text) > MaxCondition {
		problem := fmt.Sprintf("a condition is longer than the limit of %d KiB", MaxCondition>>10)
		return Condition{}, &SyntaxError{Problem: problem}
	}
	tokens, err := tokenize(text)
	if err != nil {
		return Condition{}, err
	}
	p := &parser{tokens: tokens, config: config, usedConfig: Config{}}
	root := p.parseOr(true)
	if !p.peek().isEnd() {
		p.failf(p.peek(), `unexpected %s; join tests with "and" or "or"`, p.peek())
	}
	if p.err != nil {
		return Condition{}, p.err
	}
	return Condition{
		text:           strings.Join(strings.Fields(text), " "),
		root:           root,
		arguments:      p.arguments,
		usedConfig:     p.usedConfig,
		argumentLabels: p.argumentLabels,
	}, nil
}
