package shield

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Texts returns, once each and in order, the strings that a model can read in
// a raw MCP result or error. What is not JSON is returned as it stands.
func Texts(result []byte) []string {
	var c collector
	isJSON := c.addJSON(result, 0)
	if !isJSON {
		c.add(string(result))
	}
	return c.texts
}

// collector gathers distinct texts in order.
type collector struct {
	texts []string
	seen  map[string]bool
}

func (c *collector) add(text string) {
	if c.seen[text] || strings.TrimSpace(text) == "" {
		return
	}
	if c.seen == nil {
		c.seen = map[string]bool{}
	}
	c.seen[text] = true
	c.texts = append(c.texts, text)
}

// addJSON adds the strings in data, and reports whether all of data was JSON.
// nesting counts the JSON strings that data was itself encoded in.
func (c *collector) addJSON(data []byte, nesting int) bool {
	// A client may keep either of two members with one name, so both are read.
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	var (
		key        string // the latest member name
		section    string // the member of the MCP result that key lies in
		inResponse bool   // the result is wrapped in a JSON-RPC response
	)
	for {
		if dec.PeekKind() != '"' {
			if _, err := dec.ReadToken(); err != nil {
				return errors.Is(err, io.EOF)
			}
			continue
		}
		quoted, err := dec.ReadValue()
		if err != nil {
			return false
		}
		text := unquote(quoted)
		depth := dec.StackDepth()
		parent, tokensRead := dec.StackIndex(depth)
		isKey := parent == '{' && tokensRead%2 == 1
		if !isKey {
			isProtocol := parent == '{' && nesting == 0 && isProtocolValue(section, key, text)
			if !isProtocol {
				c.addString(text, nesting)
			}
			continue
		}
		key = text
		if depth == 1 {
			inResponse = key == "result"
		}
		if depth == 1 || (inResponse && depth == 2) {
			section = key
		}
		if mayBeProse(key) {
			c.addString(key, nesting)
		}
	}
}

// addString adds a JSON string. One that is itself JSON is taken apart, since its escapes would hide its words.
func (c *collector) addString(text string, nesting int) {
	const maxNesting = 4
	trimmed := strings.TrimSpace(text)
	mayBeJSON := trimmed != "" && strings.Contains(`{["`, trimmed[:1])
	if !mayBeJSON || nesting >= maxNesting {
		c.add(text)
		return
	}
	var inner collector
	isJSON := inner.addJSON([]byte(text), nesting+1)
	if !isJSON {
		c.add(text)
		return
	}
	for _, innerText := range inner.texts {
		c.add(innerText)
	}
}

var unquoteBuffers = sync.Pool{New: func() any { return new([]byte) }}

// unquote decodes a JSON string. It allocates one copy of a large text, where a token's String allocates two.
func unquote(quoted []byte) string {
	buffer := unquoteBuffers.Get().(*[]byte)
	defer unquoteBuffers.Put(buffer)
	*buffer, _ = jsontext.AppendUnquote((*buffer)[:0], quoted) // what is invalid is replaced
	return string(*buffer)
}

// mayBeProse tells a key that could hold an instruction from the name of a field.
func mayBeProse(key string) bool {
	const maxFieldName = 24
	return len(key) > maxFieldName || strings.Contains(key, " ") || strings.ContainsFunc(key, isUnspacedScript)
}

// isProtocolValue reports whether a member is a content block's type or its encoded media, which no model reads as
// text. Anywhere else, as in structuredContent, "data" is a name like any other.
func isProtocolValue(section, key, value string) bool {
	switch key {
	case "type":
		return slices.Contains([]string{"text", "image", "audio", "resource", "resource_link"}, value)
	case "data", "blob":
		holdsBlocks := section == "content" || section == "contents" || section == "messages"
		return holdsBlocks && !strings.Contains(value, " ")
	default:
		return false
	}
}
