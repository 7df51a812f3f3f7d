package evidence

import (
	"encoding/hex"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/evidence/chain"
)

// encode appends to b the same JSON that [chain.Encode] returns, as a test checks. Members of type [jsontext.Value]
// must already be compact.
//
// It is written by hand because every tool call waits for its spans to be written. json.Marshal is about six times
// as slow: 5 µs against 0.9 µs for a small decision. It also parses the raw members again, which for 64 KB of
// arguments takes 420 µs against 60 µs.
func (s *Span) encode(b []byte) ([]byte, error) {
	o := objectWriter{b: strconv.AppendUint(append(b, `{"id":`...), uint64(s.ID), 10)}
	o.text("kind", string(s.Kind))
	o.text("agent", s.Agent)
	o.text("conversation", s.Conversation)
	o.id("of", s.Of)
	o.text("label", s.Label.String())
	o.ids("parents", s.Parents)
	o.text("provenance", s.Provenance.String())
	o.id("taintedBy", s.TaintedBy)
	o.text("method", s.Method)
	o.text("server", s.Server)
	o.text("name", s.Name)
	o.raw("arguments", s.Arguments)
	byReflection(&o, "vouched", s.Vouched, len(s.Vouched) > 0)
	o.boolean("outline", s.Outline)
	o.lists("facts", s.Facts)
	o.boolean("local", s.Local)
	o.boolean("anonymous", s.Anonymous)
	o.text("channel", string(s.Channel))
	byReflection(&o, "declares", s.Declares, s.Declares != nil)
	o.text("outcome", string(s.Outcome))
	o.text("rule", s.Rule)
	byReflection(&o, "matches", s.Matches, len(s.Matches) > 0)
	o.boolean("judged", s.Judged)
	o.text("person", s.Person)
	o.boolean("monitor", s.Monitor)
	o.text("excerpt", s.Excerpt)
	o.raw("result", s.Result)
	o.hash("resultHash", s.ResultHash)
	o.number("bytes", s.Bytes)
	o.boolean("isError", s.IsError)
	o.boolean("partial", s.Partial)
	o.text("detector", s.Detector)
	o.text("screened", string(s.Screened))
	byReflection(&o, "flags", s.Flags, len(s.Flags) > 0)
	byReflection(&o, "score", s.Score, s.Score != nil)
	o.number("change", s.Change)
	o.boolean("quarantined", s.Quarantined)
	o.text("text", s.Text)
	o.hash("policyHash", s.PolicyHash)
	o.hash("lockHash", s.LockHash)
	o.raw("policy", s.Policy)
	o.text("project", s.Project)
	o.text("version", s.Version)
	o.number("pid", s.PID)
	return chain.InASCII(append(o.b, '}')), o.err
}

// objectWriter appends members to a JSON object that already has one. It leaves out those whose value is zero.
type objectWriter struct {
	b   []byte
	err error
}

// withName returns the object with the name of a new member, to which the caller appends the value.
func (o *objectWriter) withName(name string) []byte {
	b := append(o.b, `,"`...)
	b = append(b, name...)
	return append(b, `":`...)
}

func (o *objectWriter) text(name, value string) {
	if value != "" {
		o.b, _ = jsontext.AppendQuote(o.withName(name), value) // invalid UTF-8 is replaced
	}
}

func (o *objectWriter) raw(name string, value jsontext.Value) {
	if len(value) > 0 {
		o.b = append(o.withName(name), value...)
	}
}

func (o *objectWriter) boolean(name string, value bool) {
	if value {
		o.b = append(o.withName(name), "true"...)
	}
}

func (o *objectWriter) number(name string, value int) {
	if value != 0 {
		o.b = strconv.AppendInt(o.withName(name), int64(value), 10)
	}
}

func (o *objectWriter) id(name string, value SpanID) {
	if value != 0 {
		o.b = strconv.AppendUint(o.withName(name), uint64(value), 10)
	}
}

func (o *objectWriter) ids(name string, values []SpanID) {
	if len(values) == 0 {
		return
	}
	o.b = append(o.withName(name), '[')
	for _, id := range values {
		o.b = append(strconv.AppendUint(o.b, uint64(id), 10), ',')
	}
	o.b[len(o.b)-1] = ']'
}

func (o *objectWriter) lists(name string, lists map[string][]string) {
	if len(lists) == 0 {
		return
	}
	o.b = append(o.withName(name), '{')
	for _, key := range slices.Sorted(maps.Keys(lists)) {
		o.b, _ = jsontext.AppendQuote(o.b, key) // invalid UTF-8 is replaced
		o.b = append(o.b, ":["...)
		for i, value := range lists[key] {
			if i > 0 {
				o.b = append(o.b, ',')
			}
			o.b, _ = jsontext.AppendQuote(o.b, value)
		}
		o.b = append(o.b, "],"...)
	}
	o.b[len(o.b)-1] = '}'
}

func (o *objectWriter) hash(name string, value chain.Hash) {
	if value != (chain.Hash{}) {
		o.b = append(hex.AppendEncode(append(o.withName(name), '"'), value[:]), '"')
	}
}

// byReflection writes a member that too few spans have to be worth writing by hand.
func byReflection[T any](o *objectWriter, name string, value T, present bool) {
	if present && o.err == nil {
		var text []byte
		text, o.err = chain.Encode(value)
		o.raw(name, text)
	}
}
