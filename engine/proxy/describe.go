package proxy

import (
	"bytes"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// This file decides what a decision's span keeps of its request. No pattern recognises all private
// data, so by default that is only an outline. A request that the policy objects to keeps its
// redacted arguments, because a person will want to know why.

const completeMethod = "completion/complete"

// leafLabels says which values of a call the user or a trusted tool vouches for.
type leafLabels map[*tree.Value]provenance.Labels

func vouched(t *provenance.Trace, arguments *tree.Value) (labels leafLabels) {
	for v := range arguments.All() {
		if label := t.Vouch(v); label != 0 {
			if labels == nil {
				labels = leafLabels{}
			}
			labels[v] = label
		}
	}
	return labels
}

// byPointer reports false if the pointers are too long to record: each repeats the keys above it.
func (labels leafLabels) byPointer(arguments *tree.Value) (_ map[string]provenance.Labels, fit bool) {
	if labels == nil {
		return nil, true
	}
	pointers, size := map[string]provenance.Labels{}, 0
	for at, leaf := range arguments.Leaves() {
		if label := labels[leaf]; label != 0 {
			pointers[string(at)] = label
			size += len(at)
		}
	}
	return pointers, size <= maxArguments
}

// describe adds the request to its span. recordable is nil if the arguments are too many, or cannot be read.
func (rec *recorder) describe(x *errand, call policy.Call, recordable *tree.Value, labels leafLabels) {
	span, kept := &x.span, rec.excerpt()
	// A completion is what the user is typing, and no rule reads it.
	explain := len(x.decision) > 0 && x.asked.method != completeMethod
	if explain || x.settings.recordFull {
		span.Name = x.asked.name
		if x.entry == nil || x.name != span.Name || x.kind == surface.Resources { // no person has approved the name
			span.Name = rec.text(span.Name)
		}
		kept.addArguments(span, call.Arguments, recordable, labels)
		x.secrets = kept.named
	} else {
		span.Name = rec.outlineName(x)
		kept.addOutline(span, call, recordable, labels)
	}
	span.Facts = kept.facts(call.Reads.Facts)
	for _, m := range x.decision {
		m.Cause = rec.text(m.Cause, x.secrets...)
		span.Matches = append(span.Matches, m)
	}
	if explain && x.taint.content != nil && slices.ContainsFunc(x.decision, mayFollowFromTaint) {
		// Unless a rule read the taint, or the result names an argument, the result explains nothing.
		passage, namesArgument := passageAbout(x.taint.content(), recordable)
		if namesArgument || slices.ContainsFunc(x.decision, readsTaint) {
			span.Excerpt = rec.text(passage, x.secrets...)
		}
	}
}

func readsTaint(m policy.Match) bool {
	return m.Rule == policy.TaintedChannel || strings.Contains(m.Cause, "provenance")
}

func mayFollowFromTaint(m policy.Match) bool {
	return m.Rule != policy.UnnamedTool && m.Rule != policy.UndeclaredArgument
}

func (x *excerpt) addArguments(span *evidence.Span, raw jsontext.Value, parsed *tree.Value, labels leafLabels) {
	pointers, fit := labels.byPointer(parsed)
	if !fit {
		parsed = nil
	}
	span.Arguments = x.arguments(raw, parsed)
	span.Partial = x.partial
	// Arguments that became text have no pointers, and their keys may be secrets.
	if span.Arguments.Kind() == raw.Kind() {
		span.Vouched = pointers
	}
}

func (x *excerpt) addOutline(span *evidence.Span, call policy.Call, parsed *tree.Value, labels leafLabels) {
	span.Outline = true
	if call.Arguments == nil {
		return
	}
	span.Partial = true
	reading := call.Reads
	reading.AddDestinations(call.Parsed)
	if !reading.IsEmpty() {
		x.findPrivate(call.Parsed, false)
		x.findSecretNames(call.Parsed, "")
	}
	outline := reading.Outline(parsed, call.Declared, func(key string, leaf *tree.Value, read bool) *tree.Value {
		kept := policy.Placeholder(leaf)
		if read || reading.Facts.IsRecipient(leaf.Text()) {
			kept = x.value(key, leaf, maxText)
		}
		if label := labels[leaf]; label != 0 {
			labels[kept] = label
		}
		return kept
	})
	span.Arguments = outline.Append(nil)
	pointers, fit := labels.byPointer(outline)
	if outline == nil || !fit || len(span.Arguments) > maxArguments {
		span.Arguments = wire.Quote(policy.OmittedArguments)
		return
	}
	span.Vouched = pointers
}

// facts redacts and bounds the values of facts, in place.
func (x *excerpt) facts(facts policy.Facts) policy.Facts {
	const mostValues, longestValue = 100, 300
	for name, values := range facts {
		if len(values) > mostValues {
			values = append(values[:mostValues], policy.Cut)
		}
		for i, value := range values {
			if !policy.IsContainmentFact(name) {
				values[i] = x.factValue(value, longestValue)
			}
		}
		facts[name] = values
	}
	return facts
}

// factValue also redacts a piece of a secret: a fact is in lower case, and may be half of P@ssword.com.
func (x *excerpt) factValue(value string, limit int) string {
	for _, secret := range x.named {
		if strings.Contains(strings.ToLower(secret), value) {
			return policy.Redacted
		}
	}
	return x.text("", value, limit)
}

// outlineName returns the name of what a request is for, without the data that a URI carries.
func (rec *recorder) outlineName(x *errand) string {
	switch {
	case x.asked.name == "":
		return ""
	case x.entry != nil && x.kind != surface.Resources: // a tool, a prompt or a template
		return x.name
	case x.asked.method == "tools/call", x.asked.method == "prompts/get":
		return rec.text(x.asked.name)
	case x.entry != nil && x.item.Definition != nil: // a resource of the lock
		return rec.text(x.name)
	}
	u, err := url.Parse(x.asked.name)
	switch {
	case err != nil, u.Scheme == "":
		return policy.Cut
	case u.Scheme == "http", u.Scheme == "https":
		return rec.text(u.Scheme+"://"+u.Host+"/") + policy.Cut
	default: // other schemes put an id where the host would be
		return rec.text(u.Scheme+":") + policy.Cut
	}
}

var completionShape = policy.ShapeOf(tree.Literal(`{"properties": {
	"ref": {"properties": {"type": {}, "name": {}, "uri": {}}},
	"argument": {"properties": {"name": {}, "value": {}}},
	"context": {"properties": {"arguments": {}}}}}`))

// declared returns the names that the request's arguments may have, or nil if none are known.
func (x *errand) declared() *policy.Shape {
	switch {
	case x.asked.method == completeMethod:
		return completionShape
	case x.entry == nil:
		return nil
	case x.kind == surface.Tools:
		return x.shape()
	}
	shape := &policy.Shape{Members: map[string]*policy.Shape{}}
	for _, argument := range x.item.Definition.Get("arguments").Items() { // of a prompt
		shape.Members[argument.Get("name").Text()] = new(policy.Shape)
	}
	return shape
}

// excerptAfter returns an excerpt that knows the secrets among the arguments of a call, which its result may repeat.
func (rec *recorder) excerptAfter(arguments jsontext.Value) *excerpt {
	x := rec.excerpt()
	x.arguments(arguments, parseArguments(arguments))
	return rec.excerpt(x.named...)
}

// hold keeps the start of the result that taints a session in memory, and returns the function that gives
// its redacted text. Only a denial or a question writes any of that down. A full record needs none.
func (rec *recorder) hold(result jsontext.Value, full bool, arguments jsontext.Value) func() string {
	const longest = 32 << 10
	if full || result == nil {
		return nil
	}
	result = bytes.Clone(result[:min(len(result), 8*longest)]) // escapes take room, and a slice would keep all
	secrets := rec.excerptAfter(arguments).named
	return sync.OnceValue(func() string {
		return evidence.Span{Result: rec.excerpt(secrets...).result(result, longest)}.ResultText()
	})
}

// passageAbout returns a few lines of a text: those around the longest argument that stands in it, or else the first.
func passageAbout(text string, arguments *tree.Value) (passage string, namesArgument bool) {
	const length, shortestClue = 400, 4
	at, longest := 0, shortestClue-1
	for v := range arguments.All() {
		if i := strings.Index(text, v.Text()); i >= 0 && len(v.Text()) > longest {
			at, longest = i, len(v.Text())
		}
	}
	start := max(0, min(at-length/2, len(text)-length))
	end := min(len(text), start+length)
	passage = strings.ToValidUTF8(text[start:end], "")
	if start > 0 {
		passage = policy.Cut + passage
	}
	if end < len(text) {
		passage += policy.Cut
	}
	return passage, longest >= shortestClue
}
