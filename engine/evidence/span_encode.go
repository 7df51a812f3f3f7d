package evidence

import (
	"encoding/hex"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/evidence/chain"
)

// encode is the general encode, into b. Every call waits for its decision to be
// written, and reflection over a Span took longer than the write. Raw members must be compact.
func (s *Span) encode(b []byte) ([]byte, error) {
	o := object{b: strconv.AppendUint(append(b, `{"id":`...), uint64(s.ID), 10)}
	o.text("kind", string(s.Kind))
	o.text("agent", s.Agent)
	o.id("of", s.Of)
	o.text("label", s.Label.String())
	o.ids("parents", s.Parents)
	o.text("provenance", s.Provenance.String())
	o.id("taintedBy", s.TaintedBy)
	o.text("method", s.Method)
	o.text("server", s.Server)
	o.text("name", s.Name)
	o.raw("arguments", s.Arguments)
	rare(&o, "vouched", s.Vouched, len(s.Vouched) > 0)
	o.flag("outline", s.Outline)
	o.lists("facts", s.Facts)
	o.flag("local", s.Local)
	o.flag("anonymous", s.Anonymous)
	o.text("channel", string(s.Channel))
	rare(&o, "declares", s.Declares, s.Declares != nil)
	o.text("outcome", string(s.Outcome))
	o.text("rule", s.Rule)
	rare(&o, "matches", s.Matches, len(s.Matches) > 0)
	o.flag("judged", s.Judged)
	o.text("person", s.Person)
	o.flag("monitor", s.Monitor)
	o.text("excerpt", s.Excerpt)
	o.raw("result", s.Result)
	o.hash("resultHash", s.ResultHash)
	o.number("bytes", s.Bytes)
	o.flag("isError", s.IsError)
	o.flag("partial", s.Partial)
	o.text("detector", s.Detector)
	o.text("screened", string(s.Screened))
	rare(&o, "flags", s.Flags, len(s.Flags) > 0)
	rare(&o, "score", s.Score, s.Score != nil)
	o.number("change", s.Change)
	o.flag("quarantined", s.Quarantined)
	o.text("text", s.Text)
	o.hash("policyHash", s.PolicyHash)
	o.hash("lockHash", s.LockHash)
	o.raw("policy", s.Policy)
	o.text("project", s.Project)
	o.text("version", s.Version)
	o.number("pid", s.PID)
	return chain.InASCII(append(o.b, '}')), o.err
}

// object is JSON that takes further members, and leaves out those that are zero.
type object struct {
	b   []byte
	err error
}

func (o *object) name(name string) []byte {
	return append(append(append(o.b, `,"`...), name...), `":`...)
}

func (o *object) text(name, value string) {
	if value != "" {
		o.b, _ = jsontext.AppendQuote(o.name(name), value) // what is invalid is replaced
	}
}

func (o *object) raw(name string, value jsontext.Value) {
	if len(value) > 0 {
		o.b = append(o.name(name), value...)
	}
}

func (o *object) flag(name string, value bool) {
	if value {
		o.b = append(o.name(name), "true"...)
	}
}

func (o *object) number(name string, value int) {
	if value != 0 {
		o.b = strconv.AppendInt(o.name(name), int64(value), 10)
	}
}

func (o *object) id(name string, value SpanID) {
	if value != 0 {
		o.b = strconv.AppendUint(o.name(name), uint64(value), 10)
	}
}

func (o *object) ids(name string, values []SpanID) {
	if len(values) == 0 {
		return
	}
	o.b = append(o.name(name), '[')
	for _, id := range values {
		o.b = append(strconv.AppendUint(o.b, uint64(id), 10), ',')
	}
	o.b[len(o.b)-1] = ']'
}

func (o *object) lists(name string, lists map[string][]string) {
	if len(lists) == 0 {
		return
	}
	o.b = append(o.name(name), '{')
	for _, key := range slices.Sorted(maps.Keys(lists)) {
		o.b, _ = jsontext.AppendQuote(o.b, key) // what is invalid is replaced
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

func (o *object) hash(name string, value chain.Hash) {
	if value != (chain.Hash{}) {
		o.b = append(hex.AppendEncode(append(o.name(name), '"'), value[:]), '"')
	}
}

func rare[T any](o *object, name string, value T, present bool) {
	if present && o.err == nil {
		var text []byte
		text, o.err = chain.Encode(value)
		o.raw(name, text)
	}
}
