package policy

import (
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// LabelResult adds the result of an action to a trace. The result taints the trace unless the tool is trusted, or
// its declassifier accepts the result. An error always taints: it often quotes a third party. The tool may be nil.
func (t *Tool) LabelResult(trace *provenance.Trace, action provenance.Node, result []byte) provenance.Node {
	if t.alwaysTaints() || (!t.Trusted && len(result) > maxDeclassified) {
		return trace.AddRetrieved(action)
	}
	v, err := tree.Parse(result)
	switch {
	case err != nil, isErrorResult(v):
		return trace.AddRetrieved(action)
	case t.Trusted:
		return trace.AddTrusted(action, resultTexts(v))
	case t.Declassify.acceptsResult(v):
		return trace.AddDeclassified()
	default:
		return trace.AddRetrieved(action)
	}
}

func (t *Tool) alwaysTaints() bool { return t == nil || (!t.Trusted && t.Declassify == "") }

// isErrorResult reports whether a result's isError is anything but false, null or absent.
func isErrorResult(result *tree.Value) bool {
	flag := result.Get("isError")
	return isPresent(flag) && flag.Bool(true)
}

// TrustsAsMuch reports whether t leaves untainted every result that other does. Either may be nil.
func (t *Tool) TrustsAsMuch(other *Tool) bool {
	switch {
	case other.alwaysTaints():
		return true
	case t == nil:
		return false
	case t.Trusted:
		return true
	default:
		return !other.Trusted && t.Declassify == other.Declassify
	}
}

// resultTexts returns the strings, numbers and keys in a result. A text that is itself JSON is taken apart, so that
// its syntax hides no value.
func resultTexts(result *tree.Value) []string {
	values := []*tree.Value{result.Get("structuredContent")}
	for _, block := range result.Get("content").Items() {
		values = append(values, parseIfJSON(block.Get("text")), parseIfJSON(block.Get("resource").Get("text")))
	}
	var texts []string
	for v := range tree.NewArray(values...).All() {
		switch v.Kind() {
		case tree.String:
			texts = append(texts, v.Text())
		case tree.Number:
			texts = append(texts, v.String())
		default:
			for _, m := range v.Members() {
				texts = append(texts, m.Name)
			}
		}
	}
	return texts
}

// parseIfJSON returns the array or object that a string spells, or else the string.
func parseIfJSON(text *tree.Value) *tree.Value {
	parsed, err := tree.Parse([]byte(text.Text()))
	if err == nil && (parsed.Kind() == tree.Array || parsed.Kind() == tree.Object) {
		return parsed
	}
	return text
}
