package enforce

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/enforce/trust"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/internal/visible"
)

// Conversation is one agent, and as far as its taint reaches: all that use one credential, or
// none. A session id would not do as the boundary, since a client can ask for a new one.
type Conversation struct {
	enforcer   *Enforcer
	recorder   *recorder
	credential string
	agent      string
	account    *trust.Account
	belowFull  atomic.Bool // the trust score was not full when it was last read

	mu       sync.Mutex
	history  History
	taint    taintSource // zero if there is no taint
	store    TaintStore  // nil until Attach
	habits   trust.Habits
	settings *Settings             // of the latest decision
	relied   map[string]reliedTool // by the tool's qualified name
}

// taintSource is how untrusted content first reached the agent.
type taintSource struct {
	span        evidence.SpanID
	description string         // holds no text that a person has not approved
	arguments   jsontext.Value // of the call that fetched the content
	content     func() string  // redacted, for a denial to quote; nil if the journal has it, or there is none
}

// forPerson adds the arguments to the description. The model wrote those, so no model is shown them.
func (s taintSource) forPerson() string {
	const maxLength = 500
	if s.arguments == nil {
		return s.description
	}
	return s.description + ", called with " + visible.Clip(visible.Line(string(s.arguments)), maxLength)
}

// reliedTool is a tool whose output the agent was shown without taint.
type reliedTool struct {
	server, name string
	tool         *policy.Tool // as the policy had it then
	inContext    bool         // no reset has followed
}

// A TaintStore keeps the taint of one of a client's conversations, which may be resumed in another
// process. Two stores are of the same conversation if they are equal, so its type must be comparable.
type TaintStore interface {
	// Taint describes what has tainted the conversation, or returns "" if nothing has.
	Taint() string
	// SetTaint replaces that description.
	SetTaint(description string) error
}

func newConversation(e *Enforcer, credential, agent string, account *trust.Account) *Conversation {
	c := &Conversation{
		enforcer: e, recorder: e.recorder, credential: credential, agent: agent, account: account,
		relied: map[string]reliedTool{},
	}
	c.history.trace.Next = e.recorder.nextID // so the id of a node is that of its span
	return c
}

// ID names the conversation of the moment. It is fit to be the name of a file.
func (c *Conversation) ID() string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(c.enforcer.Run()+" "+c.credential)))
}

// Credential returns the name of the agent's token, or "" if it has none.
func (c *Conversation) Credential() string { return c.credential }

// Agent returns the name under which the agent is recorded and scored.
func (c *Conversation) Agent() string { return c.agent }

// Taint describes what has tainted the conversation, or returns "" if nothing has.
func (c *Conversation) Taint() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.taint.description
}

// WouldDeny reports whether the policy denies the use of a server's channel, given the taint so far.
// It decides and records nothing.
func (c *Conversation) WouldDeny(s *Settings, server string, channel policy.Channel) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return s.policy.DecideChannel(server, channel, c.history.Provenance()) != nil
}

// Prompt adds what the user wrote to the given sources or, if those are nil, to the conversation's own.
func (c *Conversation) Prompt(text string, sources *provenance.Sources) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.history.trace.UseSources(sources)
	defer c.history.trace.UseSources(nil)
	c.addPrompt(text)
}

// Attach makes the conversation and a store share their taint from now on.
// If the client has moved on from another store, the prompts of that conversation stop vouching.
func (c *Conversation) Attach(store TaintStore) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.store != nil && c.store != store {
		c.history.trace.ForgetPrompts()
	}
	c.store = store
	stored := store.Taint()
	switch {
	case stored == "" && c.isTainted():
		c.saveTaint()
	case stored != "" && !c.isTainted():
		c.addEarlierTaint(stored+", earlier in this conversation", "")
	}
}

// Reset clears the taint at a person's request, provided that this can be recorded.
func (c *Conversation) Reset(reason string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	span := evidence.Span{Kind: evidence.ResetSpan, Agent: c.agent, TaintedBy: c.taint.span, Text: reason}
	if err := c.recorder.write(span); err != nil {
		return fmt.Errorf("failed to record the reset, so the taint stays: %w", err)
	}
	c.history.Reset()
	for name, relied := range c.relied {
		relied.inContext = false
		c.relied[name] = relied
	}
	c.taint = taintSource{}
	c.saveTaint()
	c.recorder.log.Info("a person has reset the taint: {reason}", "reason", c.recorder.redact(reason))
	return nil
}

// newSpan returns the span for a node of the history.
func (c *Conversation) newSpan(kind chain.Kind, n provenance.Node) evidence.Span {
	return evidence.Span{
		ID: n.ID, Kind: kind, Agent: c.agent, Label: n.Label, Parents: n.Parents, Provenance: n.Provenance,
	}
}

// The methods below need c.mu held.

func (c *Conversation) isTainted() bool { return c.history.Provenance().Tainted() }

func (c *Conversation) addPrompt(text string) {
	node, added := c.history.AddPrompt(text)
	if added {
		c.recorder.tryWrite(c.newSpan(evidence.PromptSpan, node))
	}
}

// addEarlierTaint taints the conversation for something that the agent has read earlier.
// tool is set if the cause is that the policy no longer trusts that tool.
func (c *Conversation) addEarlierTaint(description, tool string) {
	span := c.newSpan(evidence.ResultSpan, c.history.AddResult(nil, provenance.Node{}, nil))
	span.Text = description
	span.Name = tool
	c.taint = taintSource{span: span.ID, description: description}
	c.recorder.tryWrite(span)
}

// saveTaint keeps the taint, or its absence, for when the conversation is resumed.
func (c *Conversation) saveTaint() {
	if c.store == nil {
		return
	}
	if err := c.store.SetTaint(c.taint.description); err != nil {
		c.recorder.log.Error("failed to save the taint for when this conversation is resumed", "error", err)
	}
}

// adoptSettings moves the conversation to the policy of its next decision. If that policy no longer
// trusts a tool whose output the agent has read, the output counts as untrusted from now on. It taints
// the conversation, and no trusted output vouches any more, since the tool may have chosen what was fetched.
func (c *Conversation) adoptSettings(s *Settings) {
	changed := c.settings != nil && c.settings.policyHash != s.policyHash
	c.settings = s
	if !changed {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(c.relied)) {
		relied := c.relied[key]
		if s.policy.Tool(relied.server, relied.name).TrustsAsMuch(relied.tool) {
			continue
		}
		delete(c.relied, key)
		c.history.trace.ForgetTrusted()
		if relied.inContext && !c.isTainted() {
			c.addEarlierTaint(fmt.Sprintf("the tool %q, which the policy no longer trusts", relied.name), relied.name)
			c.saveTaint()
		}
	}
}
