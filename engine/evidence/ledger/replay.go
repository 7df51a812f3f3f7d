package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project"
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
func (r *Run) Replay(policyFile string) ([]Replayed, error) {
	spans, err := r.Open(context.Background())
	defer spans.Release()
	if err != nil {
		return nil, err
	}
	replayer, err := newReplayer(policyFile)
	if err != nil {
		return nil, err
	}
	if len(spans.Index) == 0 && policyFile == "" {
		return nil, errors.New("the run has no spans")
	}
	all := make([]Replayed, 0, r.Decisions)
	for event, err := range spans.All() {
		if err != nil {
			return nil, err
		}
		replayed, err := replayer.add(&event)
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
	calls    map[evidence.SpanID]*pastCall
}

// pastCall is as much of a decision as it takes to label its result.
type pastCall struct {
	Method, Name string
	PolicyHash   chain.Hash
}

func newReplayer(policyFile string) (*replayer, error) {
	r := &replayer{
		policies: map[chain.Hash]*policy.Policy{},
		agents:   map[string]*history{},
		shapes:   map[string]*policy.Shape{},
		calls:    map[evidence.SpanID]*pastCall{},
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
		h.trace.AddPrompt(policy.Redacted)
		h.last[e.ID] = true
	case evidence.ResetSpan:
		h.trace.Reset()
		h.trace.ForgetPrompts()
	case evidence.ResultSpan:
		if r.override != nil { // under the run's own policies, the recorded labels hold
			r.relabel(h, e)
		}
	case evidence.DecisionSpan:
		h.missing = h.missing || slices.ContainsFunc(e.Parents, func(id evidence.SpanID) bool { return !h.last[id] })
		if e.Judged {
			replayed = new(h.judge(e, r.shapes[e.Name], cmp.Or(r.override, r.policies[e.PolicyHash])))
		}
		action := h.trace.AddAction()
		h.last = map[evidence.SpanID]bool{e.ID: true}
		if r.override != nil {
			r.calls[e.ID], h.actions[e.ID] = &pastCall{e.Method, e.Name, e.PolicyHash}, action
		}
	default:
	}
	return replayed, err
}

func (r *replayer) addPolicy(e *Event) error {
	err := ErrPolicyRedacted
	if !e.Partial {
		r.policies[e.PolicyHash], err = project.ParsePolicy(e.Policy)
	}
	if r.override == nil {
		return err
	}
	if e.Kind == evidence.PolicySpan { // the change may have withdrawn trust that the override gives
		for _, h := range r.agents {
			h.diverged = true
		}
	}
	return nil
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
	omitted  bool // the record is minimal, so a result has only its hash
	unsure   bool // the label of a result depends on content that was not kept
}

// relabel adds a result to a history, with the label that the override gives it.
func (r *replayer) relabel(h *history, e *Event) {
	h.last[e.ID] = true
	if e.Of == 0 && e.Name != "" { // it only marks where the run's own policy stopped trusting a tool
		return
	}
	var tool, original *policy.Tool
	if call := r.calls[e.Of]; call != nil && call.Method == "tools/call" && !e.IsError && e.Method == call.Method {
		tool, original = r.override.Tool(call.Name), r.policies[call.PolicyHash].Tool(call.Name)
	}
	omitted := e.ResultHash != chain.Hash{}
	wasDeclassified := e.Label == provenance.System && e.Parents == nil
	declassifies := tool != nil && tool.Declassify != ""
	sameCheck := declassifies && original != nil && original.Declassify == tool.Declassify

	result := []byte(e.Result)
	if e.Result.Kind() != '{' { // it was cut, or omitted
		result = []byte("{}")
	}
	var n provenance.Node
	if omitted && sameCheck && wasDeclassified {
		n = h.trace.AddDeclassified()
	} else {
		n = tool.LabelResult(&h.trace, h.actions[e.Of], result)
	}
	if e.Partial && declassifies && wasDeclassified {
		n.Label = e.Label
	}
	h.omitted = h.omitted || omitted
	// The result of a trusted tool is labelled as retrieved if it is ambiguous JSON.
	failedTrust := tool != nil && tool.Trusted && original != nil && original.Trusted && e.Label.Tainted()
	h.unsure = h.unsure || omitted && (declassifies && !sameCheck || failedTrust)
	h.diverged = h.diverged || n.Label != e.Label || (n.Parents == nil) != (e.Parents == nil)
	h.partial = h.partial || e.Partial && tool != nil && tool.Trusted && !n.Provenance.Tainted()
}

const recordMore = `; "record: full" in sentinel.yaml keeps that of later runs`

func (h *history) judge(e *Event, declared *policy.Shape, p *policy.Policy) Replayed {
	arguments, _ := tree.Parse(e.Arguments) // the policy says so if they cannot be read
	from := h.origins(e, arguments)
	from.moot = h.omitted && !from.whole.Tainted() && p.Tool(e.Name).AsksOnlyForTaint()
	var d policy.Decision
	if e.Method == "tools/call" {
		d = p.Decide(policy.Call{
			Tool: e.Name, Arguments: e.Arguments, Parsed: arguments, Declared: declared,
			Local: e.Local, Partial: e.Partial, Outline: e.Outline, Facts: e.Facts,
		}, from)
	} else if e.Channel != "" {
		d = p.DecideChannel(e.Server, e.Channel, from.Provenance())
	}
	r := Replayed{ID: e.ID, Method: e.Method, Server: e.Server, Name: e.Name, Was: e.Matches.Outcome()}
	known := slices.DeleteFunc(slices.Clone(d), func(m policy.Match) bool { return m.Unknown })
	switch {
	case h.diverged && h.missing:
		r.Unknown = "a result before it was lost in a crash"
	case from.doubt && (e.Outline || h.omitted):
		r.Unknown = "the journal omits what says where the call came from" + recordMore
	case from.doubt:
		r.Unknown = "redaction removed what says where an argument came from"
	case len(known) < len(d) && known.Outcome() != policy.Deny:
		r.Unknown = whyUnknown(e, d[slices.IndexFunc(d, func(m policy.Match) bool { return m.Unknown })])
	default:
		r.Is, r.Matches, r.Changed = known.Outcome(), known, known.Outcome() != r.Was
	}
	return r
}

func whyUnknown(e *Event, m policy.Match) string {
	switch {
	case m.Unresolved:
		return "the run did not follow the symbolic links that the rule " + m.Rule + " asks about"
	case e.Outline:
		return "the journal omits what the rule " + m.Rule + " needs" + recordMore
	default:
		return "redaction removed what the rule " + m.Rule + " needs"
	}
}

// origins is the provenance of one recorded call.
type origins struct {
	*history
	call    *Event
	whole   provenance.Labels
	vouched map[*tree.Value]provenance.Labels
	doubt   bool
	moot    bool // whatever vouches for an argument, the rules decide the same
}

func (h *history) origins(e *Event, arguments *tree.Value) *origins {
	o := &origins{history: h, call: e, whole: e.Provenance, vouched: map[*tree.Value]provenance.Labels{}}
	if h.diverged { // no policy changes whose prompts count
		o.whole = h.trace.Provenance()&^provenance.User | e.Provenance&provenance.User
	}
	if e.Channel == policy.Sampling { // the request itself would have brought it
		o.whole |= provenance.Retrieved
	}
	for at, label := range e.Vouched {
		o.vouched[arguments.At(tree.Pointer(at))] = label
	}
	return o
}

func (o *origins) Provenance() provenance.Labels {
	o.doubt = o.doubt || o.unsure
	return o.whole
}

func (o *origins) Of(v *tree.Value) provenance.Labels {
	return provenance.Of(v, o.Provenance(), func(leaf *tree.Value) provenance.Labels {
		recorded := o.vouched[leaf]
		if !o.diverged || o.moot || recorded == provenance.User {
			return recorded
		}
		label := o.trace.Vouch(leaf) & provenance.System
		switch {
		case label == 0 && o.partial, policy.IsIncomplete(leaf):
			o.doubt = true
		case o.call.Outline && policy.Omits(leaf) && o.trace.HasTrusted():
			o.doubt = true
		case o.call.Anonymous && label != 0 && recorded == 0: // the source may be another client's
			o.doubt = true
		}
		return label
	})
}
