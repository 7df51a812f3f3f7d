package wire

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// ParamHeaders describes the HTTP headers that repeat some of a request's params, as the modern era requires.
// Gateways route by these headers, so they must agree with the body.
type ParamHeaders []paramHeader

// paramHeader is a header's name, and the path to its value in the request's params.
type paramHeader struct {
	name string
	path []string
}

// NameHeaders returns the header that names the tool, prompt or resource of a request, if its method has one.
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

var headerToken = lazyregexp.New("^[\\w!#$%&'*+.^`|~-]+$")

// ArgumentHeaders returns the headers that a tool's input schema asks for with x-mcp-header.
func ArgumentHeaders(schema *tree.Value) ParamHeaders {
	return headersBelow(schema, []string{"arguments"})
}

func headersBelow(schema *tree.Value, path []string) ParamHeaders {
	var headers ParamHeaders
	for _, property := range schema.Get("properties").Members() {
		path := append(slices.Clip(path), property.Name)
		if name := property.Value.Get("x-mcp-header").Text(); headerToken.MatchString(name) {
			headers = append(headers, paramHeader{http.CanonicalHeaderKey("Mcp-Param-" + name), path})
		}
		headers = append(headers, headersBelow(property.Value, path)...)
	}
	return headers
}

// value returns the string, number or boolean that the header repeats, or nil if params has none.
func (h paramHeader) value(params Object) jsontext.Value {
	last := len(h.path) - 1
	for _, name := range h.path[:last] {
		params = params.Object(name)
	}
	if value := params.Get(h.path[last]); strings.ContainsRune(`"0tf`, rune(value.Kind())) {
		return value
	}
	return nil
}

const base64Prefix, base64Suffix = "=?base64?", "?="

// Header returns the headers of a request with these params.
func (headers ParamHeaders) Header(params Object) http.Header {
	var header http.Header
	for _, h := range headers {
		value := h.value(params)
		if value == nil {
			continue
		}
		text := headerText(value)
		if needsBase64(text) {
			text = base64Prefix + base64.StdEncoding.EncodeToString([]byte(text)) + base64Suffix
		}
		if header == nil {
			header = http.Header{}
		}
		header.Set(h.name, text)
	}
	return header
}

// Check returns an error if a header disagrees with params. A missing header is an error only if required is set.
func (headers ParamHeaders) Check(header http.Header, params Object, required bool) *Error {
	for _, h := range headers {
		sent := header.Values(h.name)
		value := h.value(params)
		if len(sent) == 0 {
			if required && value != nil {
				return Errorf(HeaderMismatch, "the %s header is missing", h.name)
			}
			continue
		}
		if len(sent) > 1 || value == nil || !headerMatches(sent[0], value) {
			return Errorf(HeaderMismatch, "the %s header disagrees with the body", h.name)
		}
	}
	return nil
}

// headerMatches reports whether the text of a header stands for value.
func headerMatches(sent string, value jsontext.Value) bool {
	if encoded, wrapped := cutBase64(sent); wrapped {
		decoded, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return false
		}
		sent = string(decoded)
	}
	if value.Kind() == '0' && jsontext.Value(sent).Kind() == '0' {
		sent = headerText(jsontext.Value(sent))
	}
	return sent == headerText(value)
}

// needsBase64 reports whether text would not survive as a plain header value, or would be taken for base64.
func needsBase64(text string) bool {
	_, wrapped := cutBase64(text)
	unprintable := strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' })
	return wrapped || unprintable || text != strings.TrimSpace(text)
}

// cutBase64 removes the markers around a base64 header value, and reports whether both were there.
func cutBase64(text string) (encoded string, wrapped bool) {
	encoded, starts := strings.CutPrefix(text, base64Prefix)
	encoded, ends := strings.CutSuffix(encoded, base64Suffix)
	return encoded, starts && ends
}

// headerText returns a scalar as a header spells it: 42.0 is 42.
func headerText(value jsontext.Value) string {
	if value.Kind() == '"' {
		return Unquote(value)
	}
	if v, err := tree.Parse(value); err == nil && v.Kind() == tree.Number {
		return v.String()
	}
	return string(value)
}
