// Package tree holds JSON from outside as an immutable tree that loses nothing a reader could tell apart: unknown
// members stay, large integers are exact, and absent, null and {} are three things.
//
// [Parse] returns a [Value]. A nil *Value is an absent one and every method accepts it, so a look-up such as
// v.Get("a").Get("b").Text() needs no checks. A [Pointer] names a place in a value.
package tree

import (
	"iter"
	"slices"
	"strings"
)

// Kind is the JSON type of a value.
type Kind uint8

// The kinds. Absent is the kind of a nil *Value.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

// Value is one JSON value. A nil *Value is an absent one, and every method
// accepts it, so look-ups chain without checks.
type Value struct {
	kind    Kind
	text    string // the content of a string, or the normal spelling of another scalar
	items   []*Value
	members []Member
}

// Member is one name and value of an object.
type Member struct {
	Name  string
	Value *Value
}

// NewString returns a JSON string.
func NewString(s string) *Value { return &Value{kind: String, text: s} }

// NewArray returns a JSON array.
func NewArray(items ...*Value) *Value { return &Value{kind: Array, items: items} }

// NewObject returns a JSON object of the members whose value is not absent.
// Their names must differ.
func NewObject(members ...Member) *Value {
	members = slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return m.Value == nil })
	return sortedObject(members)
}

func sortedObject(members []Member) *Value {
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	return &Value{kind: Object, members: members}
}

// Kind returns the type of v.
func (v *Value) Kind() Kind {
	if v == nil {
		return Absent
	}
	return v.kind
}

// Text returns the content of a string, and "" for any other kind.
func (v *Value) Text() string {
	if v.Kind() != String {
		return ""
	}
	return v.text
}

// Bool returns the value of a boolean, or otherwise for any other kind.
func (v *Value) Bool(otherwise bool) bool {
	if v.Kind() != Bool {
		return otherwise
	}
	return v.text == "true"
}

// Items returns the elements of an array. The caller must not change them.
func (v *Value) Items() []*Value {
	if v == nil {
		return nil
	}
	return v.items
}

// Members returns the members of an object, sorted by name. The caller must
// not change them.
func (v *Value) Members() []Member {
	if v == nil {
		return nil
	}
	return v.members
}

// Get returns the named member of an object.
func (v *Value) Get(name string) *Value {
	i, ok := slices.BinarySearchFunc(v.Members(), name, func(m Member, name string) int {
		return strings.Compare(m.Name, name)
	})
	if !ok {
		return nil
	}
	return v.members[i].Value
}

// With returns a copy of an object in which the named member is value; an
// absent value removes it. Any other kind is returned as it is.
func (v *Value) With(name string, value *Value) *Value {
	if v.Kind() != Object {
		return v
	}
	others := slices.DeleteFunc(slices.Clone(v.members), func(m Member) bool { return m.Name == name })
	return NewObject(append(others, Member{name, value})...)
}

// Equal reports whether v and w are the same JSON value, however spelled.
func (v *Value) Equal(w *Value) bool {
	if v == w || v == nil || w == nil {
		return v == w
	}
	return v.kind == w.kind && v.text == w.text &&
		slices.EqualFunc(v.items, w.items, (*Value).Equal) &&
		slices.EqualFunc(v.members, w.members, func(a, b Member) bool {
			return a.Name == b.Name && a.Value.Equal(b.Value)
		})
}

// All yields v and every value inside it, parents first.
func (v *Value) All() iter.Seq[*Value] {
	return func(yield func(*Value) bool) { v.walk(yield) }
}

func (v *Value) walk(yield func(*Value) bool) bool {
	if v == nil {
		return true
	}
	if !yield(v) {
		return false
	}
	for _, item := range v.items {
		if !item.walk(yield) {
			return false
		}
	}
	for _, m := range v.members {
		if !m.Value.walk(yield) {
			return false
		}
	}
	return true
}

// MapStrings returns a copy of v with f applied to every string value.
func (v *Value) MapStrings(f func(string) string) *Value {
	return v.mapText(func(name string) string { return name }, f)
}

// MapText returns a copy of v with f applied to every string value and member
// name. No member is lost: a new name that is taken gains apostrophes.
func (v *Value) MapText(f func(string) string) *Value { return v.mapText(f, f) }

// mapText returns a copy of v with rename applied to every member name, and f to every string value.
func (v *Value) mapText(rename, f func(string) string) *Value {
	switch v.Kind() {
	case String:
		return NewString(f(v.text))
	case Array:
		items := make([]*Value, len(v.items))
		for i, item := range v.items {
			items[i] = item.mapText(rename, f)
		}
		return NewArray(items...)
	case Object:
		members := make([]Member, len(v.members))
		taken := map[string]bool{}
		for i, m := range v.members {
			name := rename(m.Name)
			if name != m.Name {
				for taken[name] || v.Get(name) != nil {
					name += "'"
				}
				taken[name] = true
			}
			members[i] = Member{name, m.Value.mapText(rename, f)}
		}
		return sortedObject(members)
	default:
		return v
	}
}

// FoldName returns one form for all the member names that a lenient JSON reader takes for the same name:
// Go's reader ignores case, and readers in C stop at a NUL.
func FoldName(name string) string {
	name, _, _ = strings.Cut(name, "\x00")
	return strings.ToLower(strings.ToUpper(name))
}
