package enforce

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
)

// This file chooses what the span of a decision keeps of its call. No pattern recognises all private
// data, so by default that is only an outline. A call that the policy objects to keeps its
// redacted arguments, because a person will want to know why.

// leafLabels says which values of a call the user or a trusted tool vouches for.
type leafLabels map[*tree.Value]provenance.Labels

// vouchedLeaves returns nil if nothing vouches for any of the arguments.
func vouchedLeaves(h *History, arguments *tree.Value) leafLabels {
	var labels leafLabels
	for v := range arguments.All() {
		label := h.Vouch(v)
		if label == 0 {
			continue
		}
		if labels == nil {
			labels = leafLabels{}
		}
		labels[v] = label
	}
	return labels
}

// byPointer returns the labels by JSON pointer. The pointers may be too long to record: each repeats the keys above it.
func (labels leafLabels) byPointer(arguments *tree.Value) (_ map[string]provenance.Labels, fit bool) {
	if labels == nil {
		return nil, true
	}
	pointers := map[string]provenance.Labels{}
	size := 0
	for pointer, leaf := range arguments.Leaves() {
		if label := labels[leaf]; label != 0 {
			pointers[string(pointer)] = label
			size += len(pointer)
		}
	}
	return pointers, size <= maxArguments
}

// describeCall adds the call, and the rules that object to it, to the span of its decision.
// recordable is the parsed arguments, or nil if they are too many or cannot be read.
func (rec *recorder) describeCall(d *Decision, policyCall policy.Call, recordable *tree.Value, labels leafLabels) {
	call, span := &d.call, &d.span
	if call.Target != nil {
		span.Server = call.Target.Server
	}
	span.Method = call.Method
	span.Local = policyCall.Local
	span.Anonymous = call.Sources != nil
	span.TaintedBy = d.taint.span
	span.PolicyHash = call.Settings.policyHash
	span.LockHash = call.Settings.lockHash

	r := rec.newRedactor()
	// A completion is what the user is typing, and no rule reads it.
	explain := len(d.matches) > 0 && call.Method != MethodComplete
	if explain || call.Settings.recordFull {
		span.Name = rec.fullName(call)
		r.addArguments(span, call.Arguments, recordable, labels)
		d.secrets = r.found
	} else {
		span.Name = rec.outlineName(call)
		r.addOutline(span, policyCall, recordable, labels)
	}
	span.Facts = r.facts(policyCall.Reads.Facts)
	for _, m := range d.matches {
		m.Cause = rec.redact(m.Cause, d.secrets...)
		span.Matches = append(span.Matches, m)
	}
	if explain && d.taint.content != nil && slices.ContainsFunc(d.matches, mayFollowFromTaint) {
		// Unless a rule read the taint, or the result names an argument, the result explains nothing.
		passage, namesArgument := passageAbout(d.taint.content(), recordable)
		if namesArgument || slices.ContainsFunc(d.matches, readsTaint) {
			span.Excerpt = rec.redact(passage, d.secrets...)
		}
	}
}

func readsTaint(m policy.Match) bool {
	return m.FromTaint || m.Rule == policy.TaintedChannel || strings.Contains(m.Cause, "provenance")
}

// fullName returns the name or URI that the agent gave, redacted unless a person has approved it.
func (rec *recorder) fullName(call *Call) string {
	name := call.subject()
	if t := call.Target; t != nil && t.Name == name && t.Kind != surface.Resources {
		return name
	}
	return rec.redact(name)
}

// outlineName returns the name of what a call is for, without the data that a URI carries.
func (rec *recorder) outlineName(call *Call) string {
	name, t := call.subject(), call.Target
	switch {
	case name == "":
		return ""
	case t != nil && t.Kind != surface.Resources: // a tool, a prompt or a template
		return t.Name
	case call.Method == MethodCallTool, call.Method == MethodGetPrompt:
		return rec.redact(name)
	case t != nil && t.Item.Definition != nil: // a resource of the lock
		return rec.redact(t.Name)
	}
	u, err := url.Parse(name)
	switch {
	case err != nil, u.Scheme == "":
		return policy.Cut
	case u.Scheme == "http", u.Scheme == "https":
		return rec.redact(u.Scheme+"://"+u.Host+"/") + policy.Cut
	default: // other schemes put an id where the host would be
		return rec.redact(u.Scheme+":") + policy.Cut
	}
}

// addArguments adds all the arguments to a span, redacted.
func (r *redactor) addArguments(span *evidence.Span, raw jsontext.Value, parsed *tree.Value, labels leafLabels) {
	pointers, fit := labels.byPointer(parsed)
	if !fit {
		parsed = nil
	}
	span.Arguments = r.arguments(raw, parsed)
	span.Partial = r.changed
	// Arguments that became text have no pointers, and their keys may be secrets.
	if span.Arguments.Kind() == raw.Kind() {
		span.Vouched = pointers
	}
}

// addOutline adds the arguments to a span with a placeholder for each value, except
// the destinations and the values that a rule has read.
func (r *redactor) addOutline(span *evidence.Span, call policy.Call, parsed *tree.Value, labels leafLabels) {
	span.Outline = true
	if call.Arguments == nil {
		return
	}
	span.Partial = true
	reads := call.Reads
	reads.AddDestinations(call.Parsed)
	if !reads.IsEmpty() {
		r.findPrivate(call.Parsed, false)
		r.findSecretNames(call.Parsed, "")
	}
	outline := reads.Outline(parsed, call.Declared, func(key string, leaf *tree.Value, wasRead bool) *tree.Value {
		kept := policy.Placeholder(leaf)
		if wasRead || reads.Facts.IsRecipient(leaf.Text()) {
			kept = r.value(key, leaf, maxText)
		}
		if label := labels[leaf]; label != 0 {
			labels[kept] = label
		}
		return kept
	})
	span.Arguments = outline.Append(nil)
	pointers, fit := labels.byPointer(outline)
	if outline == nil || !fit || len(span.Arguments) > maxArguments {
		span.Arguments = quote(policy.OmittedArguments)
		return
	}
	span.Vouched = pointers
}

// facts redacts and bounds the values of facts, in place.
func (r *redactor) facts(facts policy.Facts) policy.Facts {
	const maxCount, maxLength = 100, 300
	for name, values := range facts {
		if len(values) > maxCount {
			values = append(values[:maxCount], policy.Cut)
		}
		if !policy.IsVerdict(name) {
			for i, value := range values {
				values[i] = r.factValue(value, maxLength)
			}
		}
		facts[name] = values
	}
	return facts
}

// factValue also redacts a piece of a secret: a fact is in lower case, and may be half of P@ssword.com.
func (r *redactor) factValue(value string, limit int) string {
	for _, secret := range r.found {
		if strings.Contains(strings.ToLower(secret), value) {
			return policy.Redacted
		}
	}
	return r.text("", value, limit)
}

// secretsIn returns the secrets among the arguments of a call, which its result may repeat.
func (rec *recorder) secretsIn(arguments jsontext.Value) []string {
	r := rec.newRedactor()
	r.arguments(arguments, parseArguments(arguments))
	return r.found
}

// holdForExcerpt keeps the start of the result that taints a conversation in memory, and returns the function
// that gives its redacted text. Only a denial or a question writes any of that text down.
func (rec *recorder) holdForExcerpt(result, arguments jsontext.Value) func() string {
	const maxLength = 32 << 10
	if result == nil {
		return nil
	}
	result = bytes.Clone(result[:min(len(result), 8*maxLength)]) // escapes take room, and a slice would keep all
	secrets := rec.secretsIn(arguments)
	return sync.OnceValue(func() string {
		return evidence.Span{Result: rec.newRedactor(secrets...).result(result, maxLength)}.ResultText()
	})
}

// passageAbout returns a few lines of a text: those around the longest argument that occurs in it, or else the first.
func passageAbout(text string, arguments *tree.Value) (passage string, namesArgument bool) {
	const length, minMatch = 400, 4
	at := 0
	longest := minMatch - 1
	for v := range arguments.All() {
		if i := strings.Index(text, v.Text()); i >= 0 && len(v.Text()) > longest {
			at = i
			longest = len(v.Text())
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
	return passage, longest >= minMatch
}
