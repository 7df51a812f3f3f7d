package wire

import (
	"encoding/base64"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// ParamHeaders is the headers that repeat parts of a request's body in the modern era.
type ParamHeaders []reflection

// reflection is a header, and the path to its value in the request's params.
type reflection struct {
	header string
	path   []string
}

// NameHeaders returns the mirror of what a request of this method is about.
func NameHeaders(method string) ParamHeaders {
	switch method {
	case "tools/call", "prompts/get":
		return ParamHeaders{{"Mcp-Name", []string{"name"}}}
	case "resources/read":
		return ParamHeaders{{"Mcp-Name", []string{"uri"}}}
	default:
		return nil
	}
}

var headerToken = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

// ArgumentHeaders returns the mirror that a tool's input schema asks for with x-mcp-header.
func ArgumentHeaders(schema *tree.Value) ParamHeaders {
	return mirrorBelow(schema, []string{"arguments"})
}

func mirrorBelow(schema *tree.Value, path []string) (mirror ParamHeaders) {
	for _, property := range schema.Get("properties").Members() {
		path := append(slices.Clip(path), property.Name)
		if name := property.Value.Get("x-mcp-header").Text(); headerToken.MatchString(name) {
			mirror = append(mirror, reflection{http.CanonicalHeaderKey("Mcp-Param-" + name), path})
		}
		mirror = append(mirror, mirrorBelow(property.Value, path)...)
	}
	return mirror
}

// in returns the value that the header repeats, or nil if it is to be left out.
func (r reflection) in(params Object) jsontext.Value {
	last := len(r.path) - 1
	for _, name := range r.path[:last] {
		params = params.Object(name)
	}
	if value := params.Get(r.path[last]); strings.ContainsRune(`"0tf`, rune(value.Kind())) {
		return value
	}
	return nil
}

const wrapStart, wrapEnd = "=?base64?", "?="

// Header returns the headers of a request with these params.
func (m ParamHeaders) Header(params Object) (header http.Header) {
	for _, r := range m {
		value := r.in(params)
		if value == nil {
			continue
		}
		text := plain(value)
		_, wrapped := cutWrapping(text)
		if wrapped || text != strings.TrimSpace(text) || strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' }) {
			text = wrapStart + base64.StdEncoding.EncodeToString([]byte(text)) + wrapEnd
		}
		if header == nil {
			header = http.Header{}
		}
		header.Set(r.header, text)
	}
	return header
}

// Check refuses headers that disagree with params. Unless they are required, it lets them be left out.
func (m ParamHeaders) Check(header http.Header, params Object, required bool) *Error {
	for _, r := range m {
		switch sent, value := header.Values(r.header), r.in(params); {
		case len(sent) == 0 && (value == nil || !required):
		case len(sent) == 0:
			return Errorf(HeaderMismatch, "the %s header is missing", r.header)
		case len(sent) > 1 || value == nil || !repeats(sent[0], value):
			return Errorf(HeaderMismatch, "the %s header disagrees with the body", r.header)
		}
	}
	return nil
}

func repeats(sent string, value jsontext.Value) bool {
	if encoded, wrapped := cutWrapping(sent); wrapped {
		decoded, err := base64.StdEncoding.DecodeString(encoded)
		if sent = string(decoded); err != nil {
			return false
		}
	}
	if value.Kind() == '0' && jsontext.Value(sent).Kind() == '0' {
		sent = plain(jsontext.Value(sent))
	}
	return sent == plain(value)
}

func cutWrapping(text string) (encoded string, wrapped bool) {
	encoded, starts := strings.CutPrefix(text, wrapStart)
	encoded, ends := strings.CutSuffix(encoded, wrapEnd)
	return encoded, starts && ends
}

// plain returns a scalar as a header spells it: 42.0 is 42.
func plain(value jsontext.Value) string {
	if value.Kind() == '"' {
		return Unquote(value)
	}
	if v, err := tree.Parse(value); err == nil && v.Kind() == tree.Number {
		return v.String()
	}
	return string(value)
}
