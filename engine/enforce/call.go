package enforce

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// Call is something that an agent asks for: a tool call, or another request that may carry its words to a server.
type Call struct {
	// These are as the agent wrote them.
	Method    string
	Name      string // of a tool or a prompt
	URI       string // of a resource
	Arguments jsontext.Value

	// Target is what the call is for. It may be nil only if Refusal is set.
	Target *Target
	// Channel is set if a call that is not for a tool carries the agent's words.
	Channel policy.Channel
	// Refusal is set if the caller will not send the call anyway, such as for a tool that the lock
	// does not approve. The call is then recorded and scored, and the policy is not asked.
	Refusal *Refusal

	Settings *Settings
	// Sources holds what may vouch for the arguments. If it is nil, that is all that the conversation has seen.
	Sources *provenance.Sources
	// Prompt is what the user wrote, if that came with the call.
	Prompt string

	// CanAsk is set if the caller can put a question to a person.
	CanAsk bool
	// Consent is set if the call repeats one that has been decided before.
	Consent Consent
}

// Target is the tool, prompt or resource that a call is for, and its server.
type Target struct {
	Server string
	Kind   surface.Kind
	Name   string       // by which the agent and the policy know it
	Item   surface.Item // zero for a resource that is not locked

	// These are only for a tool.
	Shape   *policy.Shape
	Resolve policy.Resolver // nil unless the server sees this machine's files
	Base    string          // see [policy.Call]
}

// subject returns the name or the URI that the agent gave.
func (call *Call) subject() string { return cmp.Or(call.Name, call.URI) }

// forPolicy returns the call as a policy sees it.
func (call *Call) forPolicy() policy.Call {
	c := policy.Call{Arguments: call.Arguments, Declared: call.shape(), Reads: new(policy.ReadSet)}
	c.Parsed, _ = tree.Parse(c.Arguments) // a policy says so if they cannot be read
	if t := call.Target; t != nil && t.Kind == surface.Tools {
		c.Server = t.Server
		c.Tool = t.Name
		c.Root = call.Settings.root
		c.Resolve = t.Resolve
		c.Base = t.Base
		c.Local = t.Resolve != nil
	}
	return c
}

var completionShape = policy.ShapeOf(tree.Literal(`{"properties": {
	"ref": {"properties": {"type": {}, "name": {}, "uri": {}}},
	"argument": {"properties": {"name": {}, "value": {}}},
	"context": {"properties": {"arguments": {}}}}}`))

// shape returns the names that the call's arguments may have, or nil if none are known.
func (call *Call) shape() *policy.Shape {
	switch {
	case call.Method == MethodComplete:
		return completionShape
	case call.Target == nil:
		return nil
	case call.Target.Kind == surface.Tools:
		return call.Target.Shape
	}
	shape := &policy.Shape{Members: map[string]*policy.Shape{}}
	for _, argument := range call.Target.Item.Definition.Get("arguments").Items() { // of a prompt
		shape.Members[argument.Get("name").Text()] = new(policy.Shape)
	}
	return shape
}

// Refusal says why a call is not sent. A model that may be hijacked reads it, so it
// repeats nothing that a server wrote, and its remedy is always for a person.
type Refusal struct {
	Rule   string
	Cause  string
	Remedy string // completes "ask a person to"
	// Misuse is set if the agent asked for something that it was never offered, which lowers its score.
	Misuse bool
}

func (r *Refusal) String() string {
	return fmt.Sprintf("sentinel: %s: %s. Do not work around this: ask a person to %s.", r.Rule, r.Cause, r.Remedy)
}

// DescribeServer names a server in a sentence for a model or a person.
func DescribeServer(name string) string { return "the server " + strconv.Quote(visible.Line(name)) }
