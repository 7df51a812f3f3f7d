package proxy

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/enforce/trust"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/hook"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/state"
)

// scope is one agent, and as far as its taint reaches: the process on stdio, and a
// credential on HTTP. A session id would not do, since the caller can ask for a new one.
type scope struct {
	state   state.Dir
	agent   string
	rec     *recorder
	account *trust.Account
	wanting atomic.Bool // the score was not full when it was last read

	mu           sync.Mutex
	trace        provenance.Trace
	source       source // of the taint, if there is any
	conversation hook.Conversation
	habits       trust.Habits
	settings     *settings           // of the latest decision
	relied       map[string]reliance // by tool
}

// source is how something reached the agent.
type source struct {
	span      evidence.SpanID
	what      string         // holds no text that a person has not approved
	arguments jsontext.Value // of the call that fetched it
	content   func() string  // redacted, for a denial to quote; nil if the journal has it, or there is none
}

func (s source) forPerson() string {
	const longest = 500
	if s.arguments == nil {
		return s.what
	}
	return s.what + ", called with " + visible.Clip(visible.Line(string(s.arguments)), longest)
}

// scopeOf takes the name of a credential, which is empty where there is none.
func (p *Proxy) scopeOf(agent string) *scope {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.scopes[agent] == nil {
		sc := &scope{state: p.opts.State, agent: agent, rec: p.rec, relied: map[string]reliance{}}
		if agent == "" {
			sc.agent = p.opts.Agent
		}
		sc.account, sc.trace.Next = trust.Open(p.opts.State, p.root, sc.agent, p.tokens[agent]), p.rec.nextID
		p.scopes[agent] = sc
	}
	return p.scopes[agent]
}

func (sc *scope) tainted() bool { return sc.trace.Provenance().Tainted() }

// taint returns the source of the taint, which is zero if there is none.
func (sc *scope) taint() source {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	return sc.source
}

func (sc *scope) span(kind chain.Kind, n provenance.Node) evidence.Span {
	return evidence.Span{ID: n.ID, Kind: kind, Agent: sc.agent, Label: n.Label, Parents: n.Parents, Provenance: n.Provenance}
}

// see labels something, which the agent must not be sent before this returns.
// It reports whether that has brought the taint.
func (sc *scope) see(label func(*provenance.Trace) provenance.Node, from func() source) (_ evidence.Span, brought bool) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	was, n := sc.tainted(), label(&sc.trace)
	span := sc.span(evidence.ResultSpan, n)
	if brought = !was && sc.tainted(); brought {
		sc.source = from()
		sc.source.span, span.Text = n.ID, sc.source.what
		sc.remember()
	}
	return span, brought
}

// overhear labels what a server says besides its answers. Once there is taint, that adds nothing.
func (sc *scope) overhear(what, from string, raw jsontext.Value) {
	full := sc.rec.full.Load()
	span, brought := sc.see(func(t *provenance.Trace) (n provenance.Node) {
		if !t.Provenance().Tainted() {
			n = t.AddRetrieved(n)
		}
		return n
	}, func() source {
		return source{what: what + " from " + server(from), content: sc.rec.hold(raw, full, nil)}
	})
	if span.Server = from; brought {
		sc.rec.result(span, raw, full, true)
	}
}

// hear adds what the user wrote to the sources of one client or, if that is nil, to those of the scope.
func (sc *scope) hear(prompt string, sources *provenance.Sources) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	sc.trace.UseSources(sources)
	defer sc.trace.UseSources(nil)
	sc.addPrompt(prompt)
}

// addPrompt needs sc.mu held.
func (sc *scope) addPrompt(prompt string) {
	if n, added := sc.trace.AddPrompt(prompt); added {
		sc.rec.note(sc.span(evidence.PromptSpan, n))
	}
}

// join makes the scope and a conversation share their taint.
func (sc *scope) join(c hook.Conversation) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if sc.conversation != "" && sc.conversation != c {
		sc.trace.ForgetPrompts()
	}
	sc.conversation = c
	switch earlier := c.Taint(sc.state); {
	case earlier == "" && sc.tainted():
		sc.remember()
	case earlier != "" && !sc.tainted():
		sc.taintBy(earlier+", earlier in this conversation", "")
	}
}

// taintBy taints the scope for something that the agent has read earlier. tool is set
// if the cause is that the policy no longer trusts that tool. The caller holds sc.mu.
func (sc *scope) taintBy(what, tool string) {
	span := sc.span(evidence.ResultSpan, sc.trace.AddRetrieved(provenance.Node{}))
	span.Text, span.Name = what, tool
	sc.source = source{span: span.ID, what: what}
	sc.rec.note(span)
}

// remember keeps the taint, or its absence, for when the conversation is resumed.
func (sc *scope) remember() {
	if sc.conversation == "" {
		return
	}
	if err := sc.conversation.SetTaint(sc.state, sc.source.what); err != nil {
		sc.rec.log.Error("the taint of this conversation cannot be kept for when it is resumed", "error", err)
	}
}

// reset clears the taint, if that can be recorded.
func (sc *scope) reset(reason string) error {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if err := sc.rec.emit(evidence.Span{Kind: evidence.ResetSpan, Agent: sc.agent, TaintedBy: sc.source.span, Text: reason}); err != nil {
		return fmt.Errorf("the reset cannot be recorded, so the taint stays: %w", err)
	}
	sc.trace.Reset()
	sc.trace.ForgetPrompts()
	for name, relied := range sc.relied {
		sc.relied[name] = reliance{tool: relied.tool}
	}
	sc.source = source{}
	sc.remember()
	sc.rec.log.Info("a person has reset the taint: {reason}", "reason", sc.rec.text(reason))
	return nil
}
