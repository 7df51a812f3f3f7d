// Package policy decides whether an agent may make a call, given where what it
// has read came from. Rules only deny. The package does no I/O, so the proxy,
// tests of a policy and replays cannot disagree.
package policy

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Policy is the tools that may be called, by the names that the agent sees.
// The nil Policy allows everything.
type Policy struct {
	Tools map[string]*Tool
	// AllowTainted gives the channels of each server that a tainted session may use.
	AllowTainted map[string][]Channel
	// Source is the parts of sentinel.yaml that it was compiled from.
	Source *tree.Value
}

// Tool is what a policy says of one tool.
type Tool struct {
	Trusted    bool         // no outsider can write to its output
	Declassify Declassifier // empty if there is none
	Rules      []Rule
	Line       int
}

// AsksOnlyForTaint reports whether no rule looks for another label than
// RETRIEVED_CONTENT in the provenance of an argument. The tool may be nil.
func (t *Tool) AsksOnlyForTaint() bool {
	return t == nil || !slices.ContainsFunc(t.Rules, func(r Rule) bool { return r.If.asked&^provenance.Retrieved != 0 })
}

// Rule denies a call that meets its condition.
type Rule struct {
	ID   string
	If   Condition
	Ask  bool // a person may approve one call in spite of it
	Line int
}

// Tool returns nil for a tool that the policy does not name.
func (p *Policy) Tool(name string) *Tool {
	if p == nil {
		return nil
	}
	return p.Tools[name]
}

// Call is what an agent asks of a tool.
type Call struct {
	Tool      string
	Arguments []byte // a JSON object, or nil
	Declared  *Shape // nil if the tool's schema is not known

	// Parsed is Arguments, if the caller has parsed them. Origins and Reading are given its very values.
	Parsed *tree.Value
	// Local is set if the server sees this machine's files. Resolve then follows links, except in a replay.
	Local   bool
	Resolve Resolver
	// Reading, if set, collects what the rules read.
	Reads *ReadSet

	// These describe a call that comes from a record.
	Partial bool // its arguments are not whole
	Outline bool // its arguments are an outline
	Facts   Facts
}

// Origins says where a call and its arguments came from.
type Origins interface {
	Provenance() provenance.Labels
	Of(argument *tree.Value) provenance.Labels
}

// Outcome is what becomes of a call.
type Outcome string

// The outcomes.
const (
	Allow Outcome = "allow"
	Ask   Outcome = "ask" // deny, unless a person approves
	Deny  Outcome = "deny"
)

// Match is a rule that objects to a call.
type Match struct {
	Rule  string `json:"rule"`
	Cause string `json:"cause"` // repeats no value of an argument
	Ask   bool   `json:"ask,omitzero"`
	// Unknown is set if a record lacks what the rule needs.
	Unknown bool `json:"-"`
	// Unresolved is set if what it lacks is where symbolic links led.
	Unresolved bool `json:"-"`
}

// Decision is every rule that objects to a call, in the policy's order.
type Decision []Match

// Outcome is Ask only if a person may overrule every match.
func (d Decision) Outcome() Outcome {
	switch {
	case len(d) == 0:
		return Allow
	case d.Decisive().Ask:
		return Ask
	default:
		return Deny
	}
}

// Decisive returns the first match that nobody can overrule, or else the first.
func (d Decision) Decisive() Match {
	return d[max(0, slices.IndexFunc(d, func(m Match) bool { return !m.Ask }))]
}

// The rules that every policy has.
const (
	UnnamedTool        = "unnamed-tool"
	UndeclaredArgument = "undeclared-argument"
	TaintedChannel     = "tainted-channel"
)

// Decide applies the policy to a call.
func (p *Policy) Decide(call Call, from Origins) (d Decision) {
	tool := p.Tool(call.Tool)
	switch {
	case p == nil:
		return nil
	case tool == nil:
		return Decision{{Rule: UnnamedTool, Cause: "the policy does not name this tool"}}
	case len(tool.Rules) == 0:
		return nil
	}
	args, err := call.Declared.read(call.Arguments, call.Parsed)
	if call.Partial && args.Kind() == tree.String {
		return Decision{{Rule: UndeclaredArgument, Cause: errLost.Error(), Unknown: true}}
	}
	if err != nil {
		return Decision{{Rule: UndeclaredArgument, Cause: err.Error()}}
	}
	for _, rule := range tool.Rules {
		switch holds, err := rule.If.holds(scene{args, from, &call}, call.Declared); {
		case err != nil:
			d = append(d, Match{
				Rule: rule.ID, Cause: fmt.Sprintf("`%s` cannot be evaluated: %v", rule.If, err),
				Unknown: errors.Is(err, errLost), Unresolved: errors.Is(err, errUnresolved),
			})
		case holds:
			d = append(d, Match{Rule: rule.ID, Cause: fmt.Sprintf("`%s` holds", rule.If), Ask: rule.Ask})
		}
	}
	return d
}

// Channel is a way besides a tool call by which the agent's words reach a server.
type Channel string

// The channels.
const (
	Resources   Channel = "resources" // a URI that the server has not listed
	Prompts     Channel = "prompts"   // the arguments of a prompt
	Completions Channel = "completions"
	Sampling    Channel = "sampling"
)

// Channels are all of them.
var Channels = []Channel{Resources, Prompts, Completions, Sampling}

var carries = map[Channel]string{
	Resources: "a resource URI that it has not listed", Prompts: "the arguments of a prompt",
	Completions: "text to complete", Sampling: "a reply from the model",
}

// DecideChannel applies the policy to the use of a server's channel.
func (p *Policy) DecideChannel(server string, channel Channel, from provenance.Labels) Decision {
	if p == nil || !from.Tainted() || slices.Contains(p.AllowTainted[server], channel) {
		return nil
	}
	return Decision{{Rule: TaintedChannel, Cause: fmt.Sprintf(`a tainted session may not send a server %s, unless its "allow_tainted" has %s`, carries[channel], channel)}}
}
