package wire

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Object is a JSON object whose members' values stay the bytes that were sent.
// The zero Object is an absent one. Any other kind of value is held whole, and has no members.
type Object struct {
	raw     jsontext.Value // nil once it is edited
	members []member
	edited  bool
}

type member struct {
	name   string
	quoted []byte
	value  jsontext.Value
}

// allowSplitSurrogates accepts a string that was cut inside a surrogate pair, which JavaScript servers send.
// Whatever is fingerprinted is parsed again, strictly.
var allowSplitSurrogates = jsontext.AllowInvalidUTF8(true)

// ObjectOf splits a value into its members. The value must be valid JSON, such as part of a decoded message.
func ObjectOf(value []byte) Object {
	if value == nil {
		return Object{}
	}
	dec := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(dec)
	dec.Reset(bytes.NewBuffer(value), allowSplitSurrogates)
	o, _ := readObject(dec, value)
	return o
}

// Marshal encodes one of Sentinel's own types. It panics if v cannot be encoded.
func Marshal[T any](v T) Object {
	text, err := json.Marshal(v, allowSplitSurrogates, json.Deterministic(true))
	if err != nil {
		panic("wire: " + err.Error())
	}
	return ObjectOf(text)
}

// Quote returns text as a JSON string.
func Quote(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text) // fails only on invalid UTF-8, which it replaces
	return quoted
}

// Unquote returns the content of a JSON string, and "" for any other value.
func Unquote(value []byte) string {
	if len(value) < 2 || value[0] != '"' {
		return ""
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	text, _ := jsontext.AppendUnquote(nil, value) // fails only on invalid UTF-8, which it replaces
	return string(text)
}

// readValue returns the next value as a slice of data, the text that dec is reading, so that it stays valid.
func readValue(dec *jsontext.Decoder, data []byte) (jsontext.Value, error) {
	value, err := dec.ReadValue()
	end := int(dec.InputOffset())
	return data[end-len(value) : end : end], err
}

func readObject(dec *jsontext.Decoder, data []byte) (o Object, err error) {
	if dec.PeekKind() != '{' {
		o.raw, err = readValue(dec, data)
		return o, err
	}
	_, _ = dec.ReadToken() // the brace
	start := dec.InputOffset() - 1
	const usualMembers = 4
	o.members = make([]member, 0, usualMembers)
	for dec.PeekKind() != '}' {
		var m member
		if m.quoted, err = readValue(dec, data); err != nil {
			return Object{}, err
		}
		if m.value, err = readValue(dec, data); err != nil {
			return Object{}, err
		}
		m.name = Unquote(m.quoted)
		o.members = append(o.members, m)
	}
	_, err = dec.ReadToken()
	o.raw = data[start:dec.InputOffset():dec.InputOffset()]
	return o, err
}

// Present reports whether there is any value.
func (o Object) Present() bool { return o.edited || o.raw != nil }

// IsObject reports whether the value is indeed an object.
func (o Object) IsObject() bool { return o.edited || o.raw.Kind() == '{' }

func (o Object) index(name string) int {
	return slices.IndexFunc(o.members, func(m member) bool { return m.name == name })
}

// Get returns the value of a member, or nil.
func (o Object) Get(name string) jsontext.Value {
	if i := o.index(name); i >= 0 {
		return o.members[i].value
	}
	return nil
}

// Has reports whether a member is there and not null.
func (o Object) Has(name string) bool {
	value := o.Get(name)
	return value != nil && value.Kind() != 'n'
}

// Text returns the content of a member that is a string, and otherwise "".
func (o Object) Text(name string) string { return Unquote(o.Get(name)) }

// Object returns the value of a member as an Object.
func (o Object) Object(name string) Object { return ObjectOf(o.Get(name)) }

// All yields the members in their order.
func (o Object) All() iter.Seq2[string, jsontext.Value] {
	return func(yield func(string, jsontext.Value) bool) {
		for _, m := range o.members {
			if !yield(m.name, m.value) {
				return
			}
		}
	}
}

// Len returns the number of members.
func (o Object) Len() int { return len(o.members) }

// With returns o with a member set to value, or removed if that is nil.
func (o Object) With(name string, value jsontext.Value) Object {
	i := o.index(name)
	if bytes.Equal(o.Get(name), value) {
		return o
	}
	members := append(make([]member, 0, len(o.members)+1), o.members...)
	switch {
	case value == nil:
		members = slices.Delete(members, i, i+1)
	case i < 0:
		members = append(members, member{name: name, quoted: Quote(name), value: value})
	default:
		members[i].value = value
	}
	return Object{members: members, edited: true}
}

// Without returns o with the named members removed.
func (o Object) Without(names ...string) Object {
	for _, name := range names {
		o = o.With(name, nil)
	}
	return o
}

// Bytes returns the value as it was sent. After an edit, the members that were not edited keep their bytes.
// Bytes returns nil for an absent value.
func (o Object) Bytes() jsontext.Value {
	if !o.edited {
		return o.raw
	}
	return o.append(make([]byte, 0, o.size()))
}

func (o Object) size() int {
	if !o.edited {
		return len(o.raw)
	}
	n := len("{}")
	for _, m := range o.members {
		n += len(m.quoted) + len(m.value) + len(":,")
	}
	return n
}

func (o Object) append(b []byte) []byte {
	if !o.edited {
		return append(b, o.raw...)
	}
	b = append(b, '{')
	for i, m := range o.members {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(append(append(b, m.quoted...), ':'), m.value...)
	}
	return append(b, '}')
}

// CheckLookalikes returns an error if a lenient reader would take one of the members for a known one.
func (o Object) CheckLookalikes(known ...string) error {
	for _, m := range o.members {
		if err := lookalike(m.name, known); err != nil {
			return err
		}
	}
	return nil
}

func lookalike(name string, known []string) error {
	if slices.Contains(known, name) {
		return nil
	}
	folded := tree.FoldName(name)
	if i := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, folded) }); i >= 0 {
		return fmt.Errorf("a message has the key %q, which differs from %q only by case", name, known[i])
	}
	return nil
}
