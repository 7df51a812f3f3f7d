package demo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"gopkg.in/yaml.v3"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/internal/wire"
	"github.com/sentinel/sentinel/internal/suggest"
)

// node is a value in a YAML document. Reading one as the wrong type gives a
// zero value and leaves a complaint, of which the document keeps the first.
type node struct {
	yaml      *yaml.Node // nil if it is absent
	name      string
	line      int // its own or, if it is absent, that of its parent
	complaint *error
}

func readDocument(text []byte) (top node, err error) {
	const largest = 128 << 10
	if len(text) > largest {
		return top, fmt.Errorf("larger than the limit of %d KiB", largest>>10)
	}
	var doc yaml.Node
	dec := yaml.NewDecoder(bytes.NewReader(text))
	switch err := dec.Decode(&doc); {
	case errors.Is(err, io.EOF):
		return top, errors.New("the file is empty")
	case err != nil:
		return top, errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
	case !errors.Is(dec.Decode(new(yaml.Node)), io.EOF):
		return top, errors.New("holds a second YAML document, which would be ignored")
	}
	top = node{complaint: &err}.child("a scenario", doc.Content[0])
	top.requirePlain()
	return top, err
}

// requirePlain refuses what JSON cannot say, and with it the aliases by which a small file grows huge.
func (n node) requirePlain() {
	if n.yaml.Kind == yaml.AliasNode || n.yaml.Tag == "!!merge" {
		n.failf("aliases and merge keys are not supported")
	}
	keys := map[string]bool{}
	for i, content := range n.yaml.Content {
		child := n.child("a key", content)
		child.requirePlain()
		if n.yaml.Kind == yaml.MappingNode && i%2 == 0 {
			if keys[child.text()] {
				child.failf("duplicate key %q", content.Value)
			}
			keys[content.Value] = true
		}
	}
}

func (n node) child(name string, y *yaml.Node) node { return node{y, name, y.Line, n.complaint} }

func (n node) failf(format string, args ...any) {
	n.fail(fmt.Errorf("line %d: %s", n.line, fmt.Sprintf(format, args...)))
}

func (n node) fail(err error) {
	if *n.complaint == nil {
		*n.complaint = err
	}
}

func (n node) present() bool { return n.yaml != nil }
func (n node) null() bool    { return n.present() && n.yaml.Tag == "!!null" }

func (n node) required() node {
	if !n.present() {
		n.failf("%s is missing", n.name)
	}
	return n
}

func (n node) is(kind yaml.Kind, what string) bool {
	ok := n.present() && n.yaml.Kind == kind && !n.null()
	if n.present() && !ok {
		n.failf("%s must be %s", n.name, what)
	}
	return ok
}

func (n node) text() string {
	if !n.is(yaml.ScalarNode, "text") {
		return ""
	}
	return n.yaml.Value
}

func (n node) oneOf(known ...string) string {
	text := n.text()
	if n.present() && !slices.Contains(known, text) {
		n.failf("%s cannot be %q%s", n.name, text, suggest.Instead(text, known))
	}
	return text
}

func (n node) items() (items []node) {
	if n.is(yaml.SequenceNode, "a list") {
		for _, item := range n.yaml.Content {
			items = append(items, n.child("an item of "+n.name, item))
		}
	}
	return items
}

func (n node) keys() (keys []node) {
	if n.is(yaml.MappingNode, "a map") {
		for pair := range slices.Chunk(n.yaml.Content, 2) {
			keys = append(keys, n.child("a key of "+n.name, pair[0]))
		}
	}
	return keys
}

func (n node) get(key string) node {
	name := fmt.Sprintf("%q", key)
	if n.is(yaml.MappingNode, "a map") {
		for pair := range slices.Chunk(n.yaml.Content, 2) {
			if pair[0].Value == key {
				return n.child(name, pair[1])
			}
		}
	}
	return node{nil, name, n.line, n.complaint}
}

func (n node) only(known ...string) {
	for _, key := range n.keys() {
		if !slices.Contains(known, key.text()) {
			key.failf("unknown key %q%s", key.text(), suggest.Instead(key.text(), known))
		}
	}
}

// object returns nil if n is absent.
func (n node) object() *tree.Value {
	if !n.is(yaml.MappingNode, "a map") {
		return nil
	}
	v, err := tree.Parse(n.json())
	if err != nil {
		n.failf("%s cannot be read as JSON", n.name)
	}
	return v
}

// json keeps each value on its line, so that another reader's complaint names the right one.
func (n node) json() []byte {
	var b bytes.Buffer
	line := 1
	var write func(*yaml.Node)
	write = func(y *yaml.Node) {
		for ; line < y.Line; line++ {
			b.WriteByte('\n')
		}
		if y.Kind == yaml.ScalarNode {
			b.Write(scalar(y))
			return
		}
		brackets, separators := "[]", ",,"
		if y.Kind == yaml.MappingNode {
			brackets, separators = "{}", ",:"
		}
		b.WriteByte(brackets[0])
		for i, content := range y.Content {
			if i > 0 {
				b.WriteByte(separators[i%2])
			}
			if y.Kind == yaml.MappingNode && i%2 == 0 {
				content.Tag = "!!str"
			}
			write(content)
		}
		b.WriteByte(brackets[1])
	}
	write(n.yaml)
	return b.Bytes()
}

// scalar keeps dates, and numbers that JSON would spell otherwise, as the text that was typed.
func scalar(y *yaml.Node) jsontext.Value {
	switch literal := jsontext.Value(strings.ToLower(y.Value)); y.Tag {
	case "!!null":
		return jsontext.Value("null")
	case "!!bool", "!!int", "!!float":
		if strings.ContainsRune("tf0", rune(literal.Kind())) && literal.IsValid() {
			return literal
		}
	}
	return wire.Quote(y.Value)
}
