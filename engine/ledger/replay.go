package ledger

import (
	"cmp"
	"errors"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/chain"
	"github.com/sentinel/sentinel/engine/internal/evidence"
	"github.com/sentinel/sentinel/engine/internal/policy"
	"github.com/sentinel/sentinel/engine/internal/project"
	"github.com/sentinel/sentinel/engine/internal/provenance"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Replayed is a decision of the policy, made again.
type Replayed struct {
	ID      evidence.SpanID `json:"id"`
	Method  string          `json:"method"`
	Server  string          `json:"server"`
	Name    string          `json:"name,omitzero"`
	Was     policy.Outcome  `json:"was"`
	Is      policy.Outcome  `json:"is,omitzero"` // empty if it cannot be told
	Matches policy.Decision `json:"matches,omitempty"`
	Changed bool            `json:"changed"`
	Unknown string          `json:"unknown,omitzero"` // why it cannot be told
}

// ErrPolicyRedacted reports a run whose policy held what looks like a secret.
var ErrPolicyRedacted = errors.New("the run's policy was redacted when it was recorded")

// Replay puts each call that the policy judged to a policy again, on what the agent had really
// seen by then. That is the policy in a file, or else the one that was in force for the call.
func Replay(events []Event, policyFile string) ([]Replayed, error) {
	r, err := newReplayer(policyFile)
	if err != nil {
		return nil, err
	}
	if len(events) == 0 && policyFile == "" {
		return nil, errors.New("the run has no spans")
	}
	var all []Replayed
	for i := range events {
		replayed, err := r.add(&events[i])
		if err != nil {
			return nil, err
		}
		if replayed != nil {
			all = append(all, *replayed)
		}
	}
	return all, nil
}

// replayer takes the spans of one run in the order of their ids.
type replayer struct {
	override *policy.Policy                // nil to follow the run's own policies
	policies map[chain.Hash]*policy.Policy // the run's own
	agents   map[string]*history
	shapes   map[string]*policy.Shape
	calls    map[evidence.SpanID]*Event
}

func newReplayer(policyFile string) (*replayer, error) {
	r := &replayer{
		policies: map[chain.Hash]*policy.Policy{},
		agents:   map[string]*history{},
		shapes:   map[string]*policy.Shape{},
		calls:    map[evidence.SpanID]*Event{},
	}
	if policyFile == "" {
		return r, nil
	}
	var err error
	r.override, err = project.ReadPolicy(policyFile)
	return r, err
}

// add takes the next span. It returns nil unless the span is a decision of the policy.
func (r *replayer) add(e *Event) (replayed *Replayed, err error) {
	h := r.agents[e.Agent]
	if h == nil {
		h = &history{actions: map[evidence.SpanID]provenance.Node{}, last: map[evidence.SpanID]bool{}}
		r.agents[e.Agent] = h
	}
	switch e.Kind {
	case evidence.StartSpan, evidence.PolicySpan:
		err = r.addPolicy(e)
	case evidence.ToolSpan:
		r.shapes[e.Name] = e.Declares
	case evidence.PromptSpan:
		h.trace.Hear(policy.Redacted)
		h.last[e.ID] = true
	case evidence.ResetSpan:
		h.trace.Reset()
		h.trace.ForgetPrompts()
	case evidence.ResultSpan:
		if r.override != nil { // under the run's own policies, the recorded labels hold
			h.see(e, r.calls[e.Of], r.override)
		}
	case evidence.DecisionSpan:
		h.missing = h.missing || slices.ContainsFunc(e.Parents, func(id evidence.SpanID) bool { return !h.last[id] })
		if e.Judged {
			replayed = new(h.judge(e, r.shapes[e.Name], cmp.Or(r.override, r.policies[e.PolicyHash])))
		}
		r.calls[e.ID], h.actions[e.ID], h.last = e, h.trace.Act(), map[evidence.SpanID]bool{e.ID: true}
	default:
	}
	return replayed, err
}

func (r *replayer) addPolicy(e *Event) error {
	if r.override != nil {
		return nil
	}
	if e.Partial {
		return ErrPolicyRedacted
	}
	var err error
	r.policies[e.PolicyHash], err = project.ParsePolicy(e.Policy)
	return err
}

// history is one agent's trace, built anew. Until a result gets another label
// than it had, the recorded provenance is exact, and is used instead.
type history struct {
	trace    provenance.Trace
	actions  map[evidence.SpanID]provenance.Node
	last     map[evidence.SpanID]bool // the spans since the last decision
	diverged bool
	missing  bool // a span was lost in a crash
	partial  bool // a result that the policy relies on was not kept whole
}

func (h *history) see(e, call *Event, p *policy.Policy) {
	var tool *policy.Tool
	if call != nil && call.Method == "tools/call" && !e.IsError && e.Method == call.Method {
		tool = p.Tool(call.Name)
	}
	result := []byte(e.Result)
	if e.Result.Kind() != '{' { // it was cut
		result = []byte("{}")
	}
	n := tool.Label(&h.trace, h.actions[e.Of], result)
	if e.Partial && tool != nil && tool.Declassify != "" && e.Label == provenance.System && e.Parents == nil {
		n.Label = e.Label
	}
	h.diverged = h.diverged || n.Label != e.Label || (n.Parents == nil) != (e.Parents == nil)
	h.partial, h.last[e.ID] = h.partial || e.Partial && tool != nil && tool.Trusted && !n.Provenance.Tainted(), true
}

func (h *history) judge(e *Event, declared *policy.Shape, p *policy.Policy) Replayed {
	from := h.origins(e)
	d := p.Decide(policy.Call{Tool: e.Name, Arguments: e.Arguments, Declared: declared, Partial: e.Partial}, from)
	if e.Method != "tools/call" {
		if d = nil; e.Channel != "" {
			d = p.DecideChannel(e.Server, e.Channel, from.Provenance())
		}
	}
	r := Replayed{ID: e.ID, Method: e.Method, Server: e.Server, Name: e.Name, Was: e.Matches.Outcome()}
	known := slices.DeleteFunc(slices.Clone(d), func(m policy.Match) bool { return m.Unknown })
	switch {
	case h.diverged && h.missing:
		r.Unknown = "a result before it was lost in a crash"
	case from.doubt:
		r.Unknown = "redaction removed what says where an argument came from"
	case len(known) < len(d) && known.Outcome() != policy.Deny:
		unknown := d[slices.IndexFunc(d, func(m policy.Match) bool { return m.Unknown })]
		r.Unknown = "redaction removed what the rule " + unknown.Rule + " needs"
	default:
		r.Is, r.Matches, r.Changed = known.Outcome(), known, known.Outcome() != r.Was
	}
	return r
}

// origins is the provenance of one recorded call.
type origins struct {
	*history
	whole   provenance.Labels
	vouched map[string][]provenance.Labels // by each value as it was recorded, which may stand for several
	doubt   bool
}

func (h *history) origins(e *Event) *origins {
	o := &origins{history: h, whole: e.Provenance, vouched: map[string][]provenance.Labels{}}
	if h.diverged {
		o.whole = h.trace.Provenance()
	}
	if e.Channel == policy.Sampling { // the request itself would have brought it
		o.whole |= provenance.Retrieved
	}
	arguments, _ := tree.Parse(e.Arguments) // the policy says so if it cannot be read
	for at, v := range arguments.Leaves() {
		if label := e.Vouched[string(at)]; !slices.Contains(o.vouched[v.String()], label) {
			o.vouched[v.String()] = append(o.vouched[v.String()], label)
		}
	}
	return o
}

func (o *origins) Provenance() provenance.Labels { return o.whole }

func (o *origins) Of(v *tree.Value) provenance.Labels {
	return provenance.Of(v, o.whole, func(leaf *tree.Value) provenance.Labels {
		labels := o.vouched[leaf.String()]
		if len(labels) != 1 {
			o.doubt = true
			return 0
		}
		if !o.diverged || labels[0] == provenance.User {
			return labels[0]
		}
		label := o.trace.Vouch(leaf) & provenance.System
		o.doubt = o.doubt || policy.Lost(leaf) || label == 0 && o.partial
		return label
	})
}
