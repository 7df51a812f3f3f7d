package enforce

import (
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/internal/tree"
)

// The methods that enforcement tells apart. A journal names them as MCP does, however the call arrived.
const (
	MethodCallTool     = "tools/call"
	MethodGetPrompt    = "prompts/get"
	MethodReadResource = "resources/read"
	MethodComplete     = "completion/complete"
	MethodSample       = "sampling/createMessage"
)

// Query is what a policy is asked about: a tool call, or the use of another channel to a server.
// No policy objects to the zero Query.
type Query struct {
	Tool *policy.Call // nil unless a tool is called

	Server  string
	Channel policy.Channel // empty unless the agent's words reach Server through one
}

// History is what an agent has read and done. It is the part of a [Conversation] that does no I/O,
// so a replay and a policy's tests step through the very code that a live call does.
//
// The zero History is empty and ready to use. It is not safe for concurrent use.
type History struct {
	trace provenance.Trace
}

// Decide applies a policy to the agent's next action, and adds that action whatever the outcome.
func (h *History) Decide(p *policy.Policy, q Query) (_ policy.Decision, action provenance.Node) {
	return h.DecideFrom(p, q, &h.trace)
}

// DecideFrom is like [History.Decide], for a caller that knows better where the action came from.
// A replay does: the journal records which arguments were vouched for, and not the texts that vouched.
func (h *History) DecideFrom(
	p *policy.Policy, q Query, origins policy.Origins,
) (matches policy.Decision, action provenance.Node) {
	switch {
	case q.Tool != nil:
		matches = p.Decide(*q.Tool, origins)
	case q.Channel == policy.Sampling: // the server's request would itself bring the taint
		matches = p.DecideChannel(q.Server, q.Channel, origins.Provenance()|provenance.Retrieved)
	case q.Channel != "":
		matches = p.DecideChannel(q.Server, q.Channel, origins.Provenance())
	}
	return matches, h.trace.AddAction()
}

// AddResult adds the result of an action. The result taints the history, unless the policy
// trusts the tool or declassifies the result. tool is nil for anything but a tool that the policy names.
func (h *History) AddResult(tool *policy.Tool, action provenance.Node, result []byte) provenance.Node {
	return tool.LabelResult(&h.trace, action, result)
}

// AddDeclassified adds a result whose content is gone, but is known to have been declassified.
func (h *History) AddDeclassified() provenance.Node { return h.trace.AddDeclassified() }

// AddPrompt adds what the user wrote, unless that is already known.
func (h *History) AddPrompt(text string) (_ provenance.Node, added bool) {
	return h.trace.AddPrompt(text)
}

// Reset clears the taint, and ends the vouching of what the user has written so far.
func (h *History) Reset() {
	h.trace.Reset()
	h.trace.ForgetPrompts()
}

// Clear forgets all, for another conversation.
func (h *History) Clear() {
	h.Reset()
	h.trace.ForgetTrusted()
}

// Provenance returns the labels that the next action will have.
func (h *History) Provenance() provenance.Labels { return h.trace.Provenance() }

// Vouch returns the label of the prompt or trusted output in which a value occurs, or none.
func (h *History) Vouch(v *tree.Value) provenance.Labels { return h.trace.Vouch(v) }

// HasTrusted reports whether any trusted output may vouch for a value.
func (h *History) HasTrusted() bool { return h.trace.HasTrusted() }
