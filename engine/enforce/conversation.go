package enforce

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/conversation"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/enforce/trust"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/internal/visible"
)

// Conversation is one agent, and as far as its taint reaches. Other processes may serve the same conversation,
// so what it has seen is stored (stored.go).
type Conversation struct {
	enforcer  *Enforcer
	recorder  *recorder
	party     Party
	agent     string
	account   *trust.Account
	belowFull atomic.Bool            // the trust score was not full when it was last read
	id        atomic.Pointer[string] // as of the latest look at the log

	mu          sync.Mutex
	history     History
	taint       taintSource // zero if there is no taint
	log         *conversation.Log
	seen        conversation.State // as much of the log as the history reflects
	missingHook MissingHook
	habits      trust.Habits
	settings    *Settings // of the latest decision
	reliedOK    bool      // settings trust the tools in seen.Relied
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

func newConversation(e *Enforcer, party Party) *Conversation {
	agent := cmp.Or(party.Credential, e.opts.Agent)
	c := &Conversation{
		enforcer: e, recorder: e.recorder, party: party, agent: agent,
		account: trust.Open(e.opts.State, e.opts.Project, agent, party.Token),
		log:     e.stored.Log(party.Conversation),
	}
	c.id.Store(new(string))
	c.history.trace.Next = e.recorder.nextID // so the id of a node is that of its span
	return c
}

// ID names the conversation as of its latest decision, in all processes alike. A reset gives it a new name.
// It is fit to be the name of a file.
func (c *Conversation) ID() string { return *c.id.Load() }

// MissingHook is what to assume if a hook is expected and none is heard. The zero value expects none.
type MissingHook struct {
	Source  string // of the taint: it completes "Untrusted content came from", and says what a person can do
	Session string // the name that the hook would probably have reported, if that is known
}

// ExpectHook has the conversation count as tainted if, by its next decision, no hook has reported it:
// it may have been resumed.
func (c *Conversation) ExpectHook(missing MissingHook) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.missingHook = missing
}

// WouldDeny reports whether the policy denies the use of a server's channel, given the taint so far.
// It decides nothing.
func (c *Conversation) WouldDeny(s *Settings, server string, channel policy.Channel) bool {
	err := c.prepare(s)
	c.mu.Lock()
	defer c.mu.Unlock()
	return err != nil || s.policy.DecideChannel(server, channel, c.history.Provenance()) != nil
}

// Prompt adds what the user wrote to the given sources or, if those are nil, to the conversation's own.
func (c *Conversation) Prompt(text string, sources *provenance.Sources) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.catchUp(); err != nil {
		return // the next decision fails for the same reason
	}
	c.history.trace.UseSources(sources)
	added := c.addPrompt(text)
	c.history.trace.UseSources(nil)
	if added && sources == nil {
		c.share(func(*conversation.State) conversation.Texts { return conversation.Texts{Prompts: []string{text}} })
	}
}

// newSpan returns the span for a node of the history.
func (c *Conversation) newSpan(kind chain.Kind, n provenance.Node) evidence.Span {
	return evidence.Span{
		ID: n.ID, Kind: kind, Agent: c.agent, Conversation: c.party.Label,
		Label: n.Label, Parents: n.Parents, Provenance: n.Provenance,
	}
}

// The methods below need c.mu held.

func (c *Conversation) isTainted() bool { return c.history.Provenance().Tainted() }

func (c *Conversation) addPrompt(text string) (added bool) {
	node, added := c.history.AddPrompt(text)
	if added {
		c.recorder.tryWrite(c.newSpan(evidence.PromptSpan, node))
	}
	return added
}
