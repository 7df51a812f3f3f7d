package policy

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// An outline is the arguments of a call without their content. These stand for what it leaves out.
const (
	omittedText    = "[text]"
	omittedNumber  = "[number]"
	omittedBoolean = "[boolean]"
	omittedKey     = "[key " // a number and "]" follow
	// OmittedArguments stands for arguments that are too large, or too ambiguous, to outline.
	OmittedArguments = "[arguments]"
)

// Placeholder returns what stands for a string, a number or a boolean in an outline.
func Placeholder(leaf *tree.Value) *tree.Value {
	switch leaf.Kind() {
	case tree.Number:
		return tree.NewString(omittedNumber)
	case tree.Bool:
		return tree.NewString(omittedBoolean)
	default:
		return tree.NewString(omittedText)
	}
}

// Outline returns the structure of some arguments. Keys can be data, so a key stays only if the
// schema declares it or a rule looked for it. Each string, number and boolean is replaced by the
// result of replace, which is told whether a rule read it.
func (r *ReadSet) Outline(args *tree.Value, declared *Shape, replace LeafReplacer) *tree.Value {
	o := outliner{read: r.values, replace: replace}
	outline := o.value("", args, declared, r.lookups, false)
	if o.omittedKeys {
		// Record the paths that rules looked up, so that a replay can tell whether each was present.
		for _, lookup := range r.lookups {
			r.addFact(lookup.String(), nil)
		}
	}
	return outline
}

// LeafReplacer returns what an outline holds in place of a leaf. key is the nearest one above the leaf.
type LeafReplacer func(key string, leaf *tree.Value, read bool) *tree.Value

// outliner builds one outline.
type outliner struct {
	read        []*tree.Value // the values that a rule read
	replace     LeafReplacer
	omittedKeys bool // some key has been replaced
}

// value outlines v, which lies below key. lookups holds the rest of each path that a rule looked up through v, and read
// says whether a rule read a value that holds v.
func (o *outliner) value(key string, v *tree.Value, declared *Shape, lookups []argument, read bool) *tree.Value {
	read = read || slices.Contains(o.read, v)
	switch v.Kind() {
	case tree.Absent, tree.Null:
		return v
	case tree.Array:
		items := make([]*tree.Value, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = o.value(key, item, declared, lookups, read)
		}
		return tree.NewArray(items...)
	case tree.Object:
		return o.object(v, declared, lookups, read)
	default:
		return o.replace(key, v, read)
	}
}

// object outlines an object. Its parameters are as for value.
func (o *outliner) object(v *tree.Value, declared *Shape, lookups []argument, read bool) *tree.Value {
	members := make([]tree.Member, len(v.Members()))
	for i, m := range v.Members() {
		var inner *Shape
		if !declared.allowsAnyMember() {
			inner = declared.member(m.Name)
		}
		var below []argument
		for _, lookup := range lookups {
			if len(lookup) > 0 && tree.FoldName(lookup[0]) == tree.FoldName(m.Name) {
				below = append(below, lookup[1:])
			}
		}
		name := m.Name
		isDeclared := inner != nil && !declared.Keyed
		isLookedUp := below != nil
		// A real key that looks like a placeholder is replaced too, so that a replay can trust the placeholders.
		if (!isDeclared && !isLookedUp) || isOmittedKey(m) {
			name = omittedKey + strconv.Itoa(i+1) + "]"
			o.omittedKeys = true
		}
		members[i] = tree.Member{Name: name, Value: o.value(m.Name, m.Value, inner, below, read)}
	}
	return tree.NewObject(members...)
}

func isOmittedKey(m tree.Member) bool { return strings.HasPrefix(m.Name, omittedKey) }

// HasPlaceholder reports whether v holds a placeholder for a value or a key, such as [text].
func HasPlaceholder(v *tree.Value) bool {
	for inner := range v.All() {
		text := inner.Text()
		if text == omittedText || text == omittedNumber || text == omittedBoolean {
			return true
		}
		if slices.ContainsFunc(inner.Members(), isOmittedKey) {
			return true
		}
	}
	return false
}

// passesOmittedKey reports whether the way to an argument leads through an object with an omitted key.
func (a argument) passesOmittedKey(v *tree.Value) bool {
	if len(a) == 0 || v == nil {
		return false
	}
	return slices.ContainsFunc(v.Members(), isOmittedKey) ||
		slices.ContainsFunc(v.Items(), a.passesOmittedKey) ||
		a[1:].passesOmittedKey(v.Get(a[0]))
}
