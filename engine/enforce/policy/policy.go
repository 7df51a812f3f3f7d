package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// Policy is the tools that may be called, by the names that the agent sees or by their [QualifiedName].
// The nil Policy allows everything.
type Policy struct {
	Tools map[string]*Tool
	// Default, if set, gives the entry of a tool that Tools does not name, or nil. Most tools of a lock are never
	// called, so the default policy drafts each entry only when it is needed.
	Default func(server, name string) *Tool
	// AllowTainted gives the channels of each server that a tainted conversation may use. Those under [EveryServer]
	// count for all servers.
	AllowTainted map[string][]Channel
	// Source is the parts of sentinel.yaml that the policy was compiled from.
	Source *tree.Value
}

// Tool is what a policy says of one tool.
type Tool struct {
	Trusted    bool         // no outsider can write to its output
	Declassify Declassifier // empty if there is none
	Rules      []Rule
	Line       int // in sentinel.yaml
	// Drafted is the entry as JSON, if it comes from [Policy.Default] and so is not in the policy's Source.
	Drafted []byte
}

// AsksOnlyForTaint reports whether no rule looks for another label than
// RETRIEVED_CONTENT in the provenance of an argument. The tool may be nil.
func (t *Tool) AsksOnlyForTaint() bool {
	if t == nil {
		return true
	}
	return !slices.ContainsFunc(t.Rules, func(r Rule) bool { return r.If.argumentLabels&^provenance.Retrieved != 0 })
}

// ConfigNames returns the names of the values from "config" that the tool's rules use. A nil Tool uses none.
func (t *Tool) ConfigNames() []string {
	if t == nil {
		return nil
	}
	var names []string
	for _, rule := range t.Rules {
		names = slices.AppendSeq(names, maps.Keys(rule.If.usedConfig))
	}
	return names
}

// Rule denies a call that meets its condition.
type Rule struct {
	ID   string
	If   Condition
	Ask  bool // a person may approve one call in spite of it
	Line int  // in sentinel.yaml
	// IfTainted is set for a rule under "ask_if_tainted". It applies only in a tainted conversation, and a person may
	// overrule it even if it cannot be evaluated.
	IfTainted bool
}

// QualifiedName returns the name by which a policy tells a server's tool from another server's of the same name.
func QualifiedName(server, tool string) string { return server + "/" + tool }

// Tool returns what the policy says of a server's tool, or nil if the policy does not name the tool.
// An entry under the qualified name wins over one under the bare name.
func (p *Policy) Tool(server, name string) *Tool {
	if p == nil {
		return nil
	}
	if tool := p.Tools[QualifiedName(server, name)]; tool != nil {
		return tool
	}
	if tool := p.Tools[name]; tool != nil || p.Default == nil {
		return tool
	}
	return p.Default(server, name)
}

// Call is what an agent asks of a tool.
type Call struct {
	Server    string
	Tool      string
	Arguments []byte // a JSON object, or nil
	Declared  *Shape // nil if the tool's schema is not known

	// Parsed is Arguments, if the caller has parsed them. Origins and Reads are then given values from this very
	// tree, so the caller can recognise them by their addresses.
	Parsed *tree.Value
	// Root is the project's directory. It is empty in a replay.
	Root string
	// Base, if set, is a directory in which the server may start a relative path, in place of where it runs.
	Base string
	// Local is set if the server sees this machine's files, so that under() must allow for symbolic links.
	Local bool
	// Resolve follows those links. It is nil in a replay.
	Resolve Resolver
	// Reads, if set, collects what the rules read.
	Reads *ReadSet

	// These describe a call that is replayed from a record.
	Partial bool  // something was taken out of the arguments
	Outline bool  // the arguments are an outline
	Facts   Facts // what was derived from the real arguments
}

// Origins says where a call and its arguments came from. A [provenance.Trace] is one.
type Origins interface {
	// Provenance returns the labels of the call as a whole.
	Provenance() provenance.Labels
	// Of returns the labels of one argument.
	Of(argument *tree.Value) provenance.Labels
	// Mentions reports whether the user or trusted output has named a destination.
	Mentions(name string) bool
	// Says reports whether the user has written a word, other than as a noun.
	Says(word string) bool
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
	// Values are the values for which the rule objects. There are none if it objects to the call as a whole.
	Values []Value `json:"-"`
	// FromTaint is set if the rule applies only in a tainted conversation.
	FromTaint bool `json:"-"`
	// Unknown is set if a record lacks what the rule needs.
	Unknown bool `json:"-"`
	// Unresolved is set if what the record lacks is where symbolic links led.
	Unresolved bool `json:"-"`
}

// Value is a value in a call for which a rule objects. The model wrote it, so it is hostile text.
type Value struct {
	Argument string // where the call has it, such as "to" or "message.cc"
	Text     string
	// Destination is set if the value says where the call leads, as a recipient, a host or a repository does. A person
	// may then allow it for this tool for good. Its Text is in a normal form, so equal destinations have equal texts.
	Destination bool
}

// Decision is every rule that objects to a call, in the policy's order.
type Decision []Match

// Outcome returns Allow if no rule matched, Ask if a person may overrule every match, and otherwise Deny.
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

// Decisive returns the first match that nobody can overrule, or else the first. d must not be empty.
func (d Decision) Decisive() Match {
	for _, m := range d {
		if !m.Ask {
			return m
		}
	}
	return d[0]
}

// The rules that every policy has.
const (
	UnnamedTool        = "unnamed-tool"
	UndeclaredArgument = "undeclared-argument"
	TaintedChannel     = "tainted-channel"
)

// Decide applies the policy to a call. It evaluates every rule, and does not stop at the first match: a rule that
// a person may overrule must not hide a later one that nobody may.
func (p *Policy) Decide(call Call, origins Origins) Decision {
	if p == nil {
		return nil
	}
	tool := p.Tool(call.Server, call.Tool)
	if tool == nil {
		return Decision{{Rule: UnnamedTool, Cause: "the policy does not name this tool"}}
	}
	if len(tool.Rules) == 0 {
		return nil
	}
	onlyAsks := !slices.ContainsFunc(tool.Rules, func(r Rule) bool { return !r.IfTainted })
	if onlyAsks && !origins.Provenance().Tainted() {
		return nil
	}
	var decision Decision
	args, err := call.parsedArguments()
	if err == nil {
		err = call.Declared.checkArguments(args)
	}
	if err != nil {
		unknown := errors.Is(err, errIncomplete)
		decision = Decision{{Rule: UndeclaredArgument, Cause: err.Error(), Ask: onlyAsks, Unknown: unknown}}
		if !onlyAsks || args == nil {
			return decision
		}
	}
	e := env{call: &call, args: args, origins: origins}
	for _, rule := range tool.Rules {
		if match, objects := rule.apply(e); objects {
			decision = append(decision, match)
		}
	}
	return decision
}

// apply returns the rule's objection to a call, if it has one.
func (r Rule) apply(e env) (_ Match, objects bool) {
	if r.IfTainted && !e.origins.Provenance().Tainted() {
		return Match{}, false
	}
	holds, err := r.If.eval(e)
	if err != nil { // fail closed
		return Match{
			Rule:       r.ID,
			Cause:      fmt.Sprintf("`%s` cannot be evaluated: %v", r.If, err),
			Ask:        r.IfTainted,
			FromTaint:  r.IfTainted,
			Unknown:    errors.Is(err, errIncomplete),
			Unresolved: errors.Is(err, errUnresolved),
		}, true
	}
	if !holds {
		return Match{}, false
	}
	m := Match{Rule: r.ID, Cause: r.cause(), Ask: r.Ask, FromTaint: r.IfTainted}
	if e.call.Reads != nil { // only a live call is put to a person
		m.Values = r.If.offendingValues(e)
	}
	return m, true
}

// parsedArguments returns the arguments, which are nil if the call has none.
func (c *Call) parsedArguments() (*tree.Value, error) {
	args := c.Parsed
	if args == nil && c.Arguments != nil {
		var err error
		args, err = tree.Parse(c.Arguments)
		if err != nil {
			return nil, errors.New("the arguments are ambiguous JSON, or nested too deeply")
		}
	}
	if c.Partial && args.Kind() == tree.String { // a placeholder for all of the arguments
		return nil, errIncomplete
	}
	return args, nil
}
