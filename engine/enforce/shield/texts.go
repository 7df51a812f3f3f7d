package shield

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Texts returns, once each and in order, the strings that a model can read in
// a raw MCP result or error. What is not JSON is returned as it stands.
func Texts(result []byte) []string {
	var c collector
	if !c.document(result, 0) {
		c.keep(string(result))
	}
	return c.texts
}

type collector struct {
	texts []string
	seen  map[string]bool
}

func (c *collector) keep(text string) {
	if c.seen[text] || strings.TrimSpace(text) == "" {
		return
	}
	if c.seen == nil {
		c.seen = map[string]bool{}
	}
	c.seen[text] = true
	c.texts = append(c.texts, text)
}

// document collects from JSON that lay inside depth strings, and reports whether all of it was JSON.
func (c *collector) document(data []byte, depth int) bool {
	// A client may keep either of two members with one name, so both are read.
	d := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	var key, root string // root is the member of the result that key is in
	var enveloped bool   // in a JSON-RPC response
	for {
		if d.PeekKind() != '"' {
			if _, err := d.ReadToken(); err != nil {
				return errors.Is(err, io.EOF)
			}
			continue
		}
		quoted, err := d.ReadValue()
		if err != nil {
			return false
		}
		text := unquote(quoted)
		switch parent, read := d.StackIndex(d.StackDepth()); {
		case parent == '{' && read%2 == 1:
			if d.StackDepth() == 1 {
				enveloped = text == "result"
			}
			if d.StackDepth() == 1 || enveloped && d.StackDepth() == 2 {
				root = text
			}
			if key = text; prose(key) {
				c.text(key, depth)
			}
		case parent == '{' && depth == 0 && protocolOnly(root, key, text):
		default:
			c.text(text, depth)
		}
	}
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// unquote leaves one copy of a large text for the collector, where a token's String leaves two.
func unquote(quoted []byte) string {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	*buffer, _ = jsontext.AppendUnquote((*buffer)[:0], quoted) // what is invalid is replaced
	return string(*buffer)
}

// text opens a string that is itself JSON, whose escapes would hide its words.
func (c *collector) text(text string, depth int) {
	const deepest = 4
	start := strings.TrimSpace(text)
	if depth < deepest && start != "" && strings.Contains(`{["`, start[:1]) {
		var inner collector
		if inner.document([]byte(text), depth+1) {
			for _, t := range inner.texts {
				c.keep(t)
			}
			return
		}
	}
	c.keep(text)
}

// prose tells a key that could hold an order from the name of a field.
func prose(key string) bool {
	const longestName = 24
	return len(key) > longestName || strings.ContainsFunc(key, func(r rune) bool { return r == ' ' || unspaced(r) })
}

// protocolOnly reports whether a member is a block's type or its media.
// Anywhere else, as in structuredContent, "data" is a name like any other.
func protocolOnly(root, key, value string) bool {
	switch key {
	case "type":
		return value == "text" || value == "image" || value == "audio" || value == "resource" || value == "resource_link"
	case "data", "blob":
		return (root == "content" || root == "contents" || root == "messages") && !strings.Contains(value, " ")
	default:
		return false
	}
}
