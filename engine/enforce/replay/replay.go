// Package replay makes the decisions of a recorded run again, under the run's own policy or another.
//
// [Run] steps an [enforce.History] for each agent through the run's spans. A journal keeps less
// than the proxy saw, so where a decision depends on what was not kept, the replay says so and
// does not guess.
package replay

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project"
)

// Decision is a decision of the policy, made again.
type Decision struct {
	ID      evidence.SpanID `json:"id"`
	Method  string          `json:"method"`
	Server  string          `json:"server"`
	Name    string          `json:"name,omitzero"`
	Was     policy.Outcome  `json:"was"`
	Is      policy.Outcome  `json:"is,omitzero"` // empty if the outcome cannot be told
	Matches policy.Decision `json:"matches,omitempty"`
	Changed bool            `json:"changed"`
	Unknown string          `json:"unknown,omitzero"` // why the outcome cannot be told
}

// ErrPolicyRedacted reports a run whose policy held what looks like a secret.
var ErrPolicyRedacted = errors.New("the run's policy was redacted when it was recorded")

// Run puts each call that the policy judged to a policy again, on what the agent had really seen
// by then. That is the policy in policyFile or, if that is empty, the one that was in force for the call.
func Run(ctx context.Context, run *ledger.Run, policyFile string) ([]Decision, error) {
	spans, err := run.Open(ctx)
	defer spans.Release()
	if err != nil {
		return nil, err
	}
	r := &replayer{
		policies:  map[chain.Hash]*policy.Policy{},
		agents:    map[string]*agent{},
		shapes:    map[string]*policy.Shape{},
		drafted:   map[string]*policy.Tool{},
		calls:     map[evidence.SpanID]pastCall{},
		decisions: make([]Decision, 0, run.Decisions),
	}
	if policyFile != "" {
		r.override, err = project.ReadPolicy(policyFile)
		if err != nil {
			return nil, err
		}
	} else if len(spans.Index) == 0 {
		return nil, errors.New("the run has no spans")
	}
	for event, err := range spans.All() {
		if err != nil {
			return nil, err
		}
		if err := r.add(&event.Span); err != nil {
			return nil, err
		}
	}
	return r.decisions, nil
}

// replayer takes the spans of one run in the order of their ids.
type replayer struct {
	override  *policy.Policy                // nil to follow the run's own policies
	policies  map[chain.Hash]*policy.Policy // the run's own
	agents    map[string]*agent
	shapes    map[string]*policy.Shape     // by tool
	drafted   map[string]*policy.Tool      // by the qualified name of the tool
	calls     map[evidence.SpanID]pastCall // kept only under an override
	decisions []Decision
}

// pastCall is as much of a decision as it takes to label its result.
type pastCall struct {
	method     string
	name       string
	policyHash chain.Hash
	action     provenance.Node
}

// agent is one agent's history, built anew, and what the journal lacks of it.
type agent struct {
	history enforce.History
	recent  map[evidence.SpanID]bool // the last decision and the spans since, which are the parents of the next

	// diverged is set once a result has another label than it had in the run.
	// Until then the recorded provenance is exact, and is used in place of the history.
	diverged      bool
	lostSpan      bool // a span was lost in a crash
	cutResult     bool // a result that the policy relies on was not kept whole
	omittedResult bool // the record is minimal, so a result has only its hash
	unknownLabel  bool // the label of a result depends on content that was not kept
}

func (r *replayer) add(span *evidence.Span) error {
	key := span.Agent + "\x00" + span.Conversation
	a := r.agents[key]
	if a == nil {
		a = &agent{recent: map[evidence.SpanID]bool{}}
		r.agents[key] = a
	}
	switch span.Kind {
	case evidence.StartSpan, evidence.PolicySpan:
		return r.addPolicy(span)
	case evidence.ToolSpan:
		r.shapes[span.Name] = span.Declares
		return r.addDrafted(span)
	case evidence.PromptSpan:
		a.history.AddPrompt(policy.Redacted)
		a.recent[span.ID] = true
	case evidence.ResetSpan:
		if span.Name == evidence.SwitchName {
			a.history.Clear()
		} else {
			a.history.Reset()
		}
	case evidence.ResultSpan:
		if r.override != nil { // under the run's own policies, the recorded labels hold
			r.addResult(a, span)
		}
	case evidence.DecisionSpan:
		r.addDecision(a, span)
	default:
	}
	return nil
}

func (r *replayer) addPolicy(span *evidence.Span) error {
	err := ErrPolicyRedacted
	if !span.Partial {
		r.policies[span.PolicyHash], err = project.ParsePolicy(span.Policy)
	}
	if p := r.policies[span.PolicyHash]; p != nil {
		p.Default = func(server, name string) *policy.Tool { return r.drafted[policy.QualifiedName(server, name)] }
	}
	if r.override == nil {
		return err
	}
	if span.Kind == evidence.PolicySpan { // the change may have withdrawn trust that the override gives
		for _, a := range r.agents {
			a.diverged = true
		}
	}
	return nil
}

// addDrafted notes what the default policy says of a tool from now on, if anything.
func (r *replayer) addDrafted(span *evidence.Span) (err error) {
	name := policy.QualifiedName(span.Server, span.Name)
	delete(r.drafted, name)
	if span.Policy != nil {
		r.drafted[name], err = project.ParseEntry(span.Policy)
	}
	return err
}

// addResult adds a result to an agent's history, with the label that the override gives it.
func (r *replayer) addResult(a *agent, span *evidence.Span) {
	a.recent[span.ID] = true
	if span.Of == 0 && span.Name != "" { // the span only marks where the run's own policy stopped trusting a tool
		return
	}
	if span.Of == 0 && span.Label == provenance.System { // another run has the output, which may vouch
		a.history.AddDeclassified()
		a.cutResult = true
		return
	}
	call := r.calls[span.Of]
	var tool, original *policy.Tool
	if call.method == enforce.MethodCallTool && span.Method == call.method && !span.IsError {
		tool = r.override.Tool(span.Server, call.name)
		original = r.policies[call.policyHash].Tool(span.Server, call.name)
	}
	omitted := span.ResultHash != chain.Hash{}
	trusts := tool != nil && tool.Trusted
	declassifies := tool != nil && tool.Declassify != ""
	wasDeclassified := span.Label == provenance.System && span.Parents == nil
	sameDeclassifier := declassifies && original != nil && original.Declassify == tool.Declassify

	content := []byte(span.Result)
	if span.Result.Kind() != '{' { // the result was cut, or omitted
		content = []byte("{}")
	}
	var node provenance.Node
	if omitted && sameDeclassifier && wasDeclassified {
		node = a.history.AddDeclassified()
	} else {
		node = a.history.AddResult(tool, call.action, content)
	}
	if span.Partial && declassifies && wasDeclassified {
		node.Label = span.Label
	}

	if omitted {
		a.omittedResult = true
		// The result of a trusted tool is labelled as retrieved if it is ambiguous JSON.
		failedTrust := trusts && original != nil && original.Trusted && span.Label.Tainted()
		if failedTrust || declassifies && !sameDeclassifier {
			a.unknownLabel = true
		}
	}
	if node.Label != span.Label || (node.Parents == nil) != (span.Parents == nil) {
		a.diverged = true
	}
	if span.Partial && trusts && !node.Provenance.Tainted() {
		a.cutResult = true
	}
}

// addDecision adds an action to an agent's history and, if the policy judged it in the run, judges it again.
func (r *replayer) addDecision(a *agent, span *evidence.Span) {
	if slices.ContainsFunc(span.Parents, func(id evidence.SpanID) bool { return !a.recent[id] }) {
		a.lostSpan = true
	}
	a.recent = map[evidence.SpanID]bool{span.ID: true}

	var action provenance.Node
	if span.Judged {
		action = r.judge(a, span)
	} else {
		_, action = a.history.Decide(nil, enforce.Query{})
	}
	if r.override != nil {
		r.calls[span.ID] = pastCall{method: span.Method, name: span.Name, policyHash: span.PolicyHash, action: action}
	}
}

// judge makes one decision again, and adds the outcome to r.decisions.
func (r *replayer) judge(a *agent, span *evidence.Span) (action provenance.Node) {
	p := cmp.Or(r.override, r.policies[span.PolicyHash])
	arguments, _ := tree.Parse(span.Arguments) // the policy says so if they cannot be read
	query := enforce.Query{Server: span.Server, Channel: span.Channel}
	if span.Method == enforce.MethodCallTool {
		query.Tool = &policy.Call{
			Server: span.Server, Tool: span.Name, Arguments: span.Arguments, Parsed: arguments, Declared: r.shapes[span.Name],
			Local: span.Local, Partial: span.Partial, Outline: span.Outline, Facts: span.Facts,
		}
	}
	if query.Tool != nil && a.diverged {
		query.Tool.Facts = span.Facts.WithoutVouching()
	}
	from := newOrigins(a, span, arguments, p.Tool(span.Server, span.Name))
	matches, action := a.history.DecideFrom(p, query, from)

	d := Decision{ID: span.ID, Method: span.Method, Server: span.Server, Name: span.Name, Was: span.Matches.Outcome()}
	certain := slices.DeleteFunc(slices.Clone(matches), isUnknown)
	switch {
	case a.diverged && a.lostSpan:
		d.Unknown = "a result before it was lost in a crash"
	case from.uncertain && (span.Outline || a.omittedResult):
		d.Unknown = "the journal omits what says where the call came from" + recordMore
	case from.uncertain:
		d.Unknown = "redaction removed what says where an argument came from"
	case len(certain) < len(matches) && certain.Outcome() != policy.Deny:
		d.Unknown = whyUnknown(span, matches[slices.IndexFunc(matches, isUnknown)])
	default:
		d.Is = certain.Outcome()
		d.Matches = certain
		d.Changed = d.Is != d.Was
	}
	r.decisions = append(r.decisions, d)
	return action
}

const recordMore = `; "record: full" in sentinel.yaml keeps that of later runs`

func isUnknown(m policy.Match) bool { return m.Unknown }

func whyUnknown(span *evidence.Span, m policy.Match) string {
	switch {
	case m.Unresolved:
		return "the run did not follow the symbolic links that the rule " + m.Rule + " asks about"
	case span.Outline:
		return "the journal omits what the rule " + m.Rule + " needs" + recordMore
	default:
		return "redaction removed what the rule " + m.Rule + " needs"
	}
}
