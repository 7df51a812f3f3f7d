package tree

import (
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Pointer is a JSON pointer (RFC 6901). The empty pointer is the root.
type Pointer string

var (
	escapeToken   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeToken = strings.NewReplacer("~1", "/", "~0", "~")
)

// Child returns the pointer to the named member of p.
func (p Pointer) Child(name string) Pointer { return p + "/" + Pointer(escapeToken.Replace(name)) }

// Index returns the pointer to element i of p.
func (p Pointer) Index(i int) Pointer { return p + "/" + Pointer(strconv.Itoa(i)) }

// Parent returns the pointer to the value that holds p. The root is its own parent.
func (p Pointer) Parent() Pointer { return p[:max(0, strings.LastIndexByte(string(p), '/'))] }

// Last returns the final name or index of p.
func (p Pointer) Last() string {
	return unescapeToken.Replace(string(p[strings.LastIndexByte(string(p), '/')+1:]))
}

// Tokens returns the names and indexes that p passes through.
func (p Pointer) Tokens() []string {
	tokens := strings.Split(string(p), "/")[1:]
	for i, t := range tokens {
		tokens[i] = unescapeToken.Replace(t)
	}
	return tokens
}

// Contains reports whether q is p or lies inside it.
func (p Pointer) Contains(q Pointer) bool {
	rest, ok := strings.CutPrefix(string(q), string(p))
	return ok && (rest == "" || rest[0] == '/')
}

// At returns the value that p points to.
func (v *Value) At(p Pointer) *Value {
	for _, token := range p.Tokens() {
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(v.Items()) {
			v = v.items[i]
		} else {
			v = v.Get(token)
		}
	}
	return v
}

// Put returns a copy of v with another value at p. If nothing is at p, it returns v.
func (v *Value) Put(p Pointer, value *Value) *Value {
	if v.At(p) == nil {
		return v
	}
	// Each value on the way up to the root is copied, with its new child in place.
	for p != "" {
		parent := v.At(p.Parent())
		if i, err := strconv.Atoi(p.Last()); err == nil && parent.Kind() == Array {
			items := slices.Clone(parent.items)
			items[i] = value
			value = NewArray(items...)
		} else {
			value = parent.With(p.Last(), value)
		}
		p = p.Parent()
	}
	return value
}

// Leaves yields each value in v that is no array or object, with its place.
func (v *Value) Leaves() iter.Seq2[Pointer, *Value] {
	return func(yield func(Pointer, *Value) bool) { v.leaves("", yield) }
}

func (v *Value) leaves(at Pointer, yield func(Pointer, *Value) bool) bool {
	for i, item := range v.Items() {
		if !item.leaves(at.Index(i), yield) {
			return false
		}
	}
	for _, m := range v.Members() {
		if !m.Value.leaves(at.Child(m.Name), yield) {
			return false
		}
	}
	if v.Kind() == Absent || v.Kind() == Array || v.Kind() == Object {
		return true
	}
	return yield(at, v)
}
