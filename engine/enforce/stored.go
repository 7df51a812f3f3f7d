package enforce

import (
	"fmt"
	"slices"

	"github.com/sentinel/sentinel/engine/conversation"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/evidence"
)

// This file keeps a conversation's history in step with its log, which other proxies and hooks write too.
// What another process has stored gets a span in this run, so that the journal explains its decisions alone.

// Unstored is the refusal for a call, or in place of content, while the conversation's log cannot be used.
var Unstored = &Refusal{
	Rule:   RuleUnrecorded,
	Cause:  "what this conversation has read cannot be stored or looked up, so nothing was passed on",
	Remedy: "see the proxy's log, and mend its state directory",
}

// prepare readies the conversation for a decision under some settings.
func (c *Conversation) prepare(s *Settings) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.settings == nil || c.settings.policyHash != s.policyHash {
		c.reliedOK = false
	}
	c.settings = s
	if err := c.catchUp(); err != nil {
		return err
	}
	if err := c.checkHook(); err != nil {
		return err
	}
	return c.checkRelied()
}

// rest releases the conversation's file, and the texts in memory. Its next use reads them from the log again.
func (c *Conversation) rest() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.log.Close()
	c.history.trace.ReleaseSources()
	c.taint.content = nil // a denial does without its excerpt
}

// The methods below need c.mu held.

// catchUp adds to the history what other processes have stored.
func (c *Conversation) catchUp() error {
	changed, err := c.log.Refresh()
	if changed && err == nil {
		c.adoptLog()
	}
	return c.logFailure(err)
}

// update changes the log, and then the history to match.
func (c *Conversation) update(change func(*conversation.State) conversation.Texts) error {
	err := c.log.Update(change)
	if err == nil {
		c.adoptLog()
	}
	return c.logFailure(err)
}

// share stores texts that the history already has, unless the client has moved on since.
// A text that cannot be stored only makes other proxies stricter.
func (c *Conversation) share(change func(*conversation.State) conversation.Texts) {
	_ = c.update(func(s *conversation.State) conversation.Texts {
		if s.ID != c.seen.ID {
			return conversation.Texts{}
		}
		return change(s)
	})
}

func (c *Conversation) logFailure(err error) error {
	if err != nil {
		c.recorder.log.Error("calls are refused while their conversation cannot be stored", "error", err)
	}
	return err
}

// adoptLog makes the history match the log as it was last read.
func (c *Conversation) adoptLog() {
	was, now := c.seen, c.log.State()
	c.seen = now
	switch {
	case was.ID == "":
	case now.ID != was.ID:
		c.history.Clear()
		c.recordReset(evidence.SwitchName, "the client has gone on to another conversation")
	case now.Resets > was.Resets:
		c.history.Reset()
		c.recordReset("", now.ResetReason)
		c.recorder.log.Info("a person has reset the taint: {reason}", "reason", c.recorder.redact(now.ResetReason))
	}
	if now.Distrusts != was.Distrusts {
		c.history.trace.ForgetTrusted()
	}
	if !slices.Equal(now.Relied, was.Relied) {
		c.reliedOK = false
	}
	id := now.Epoch()
	c.id.Store(&id)

	texts := c.log.TakeTexts()
	for _, prompt := range texts.Prompts {
		c.addPrompt(prompt)
	}
	if node, added := c.history.trace.AddEarlierTrusted(texts.Trusted); added {
		span := c.newSpan(evidence.ResultSpan, node)
		span.Text = "trusted output that another run has passed on"
		c.recorder.tryWrite(span)
	}
	if now.Taint != nil && !c.isTainted() {
		c.adoptTaint(now.Taint, texts.Evidence)
	}
}

func (c *Conversation) recordReset(name, reason string) {
	span := c.newSpan(evidence.ResetSpan, provenance.Node{})
	span.TaintedBy = c.taint.span
	span.Name = name
	span.Text = reason
	c.recorder.tryWrite(span)
	c.taint = taintSource{}
}

// adoptTaint taints the history for something that the agent has not read through this run.
func (c *Conversation) adoptTaint(t *conversation.Taint, evidenceTexts []string) {
	span := c.newSpan(evidence.ResultSpan, c.history.AddResult(nil, provenance.Node{}, nil))
	span.Name = t.Tool
	span.Text = t.Source
	c.taint = taintSource{span: span.ID, description: t.Source}
	if t.Run != "" {
		c.taint.description += ", earlier in this conversation"
		span.Text = fmt.Sprintf("%s, which is #%d of the run %s", t.Source, t.Span, t.Run)
	}
	if len(evidenceTexts) == 2 {
		if arguments := evidenceTexts[0]; arguments != "" {
			c.taint.arguments = []byte(arguments)
		}
		if content := evidenceTexts[1]; content != "" {
			c.taint.content = func() string { return content }
		}
	}
	c.recorder.tryWrite(span)
}

// storeTaint stores the taint of the history, unless the log has one. content gives the start of what brought it.
func (c *Conversation) storeTaint(content func() string) error {
	if c.seen.Taint != nil {
		return nil
	}
	taint := &conversation.Taint{Source: c.taint.description, Run: c.enforcer.Run(), Span: c.taint.span}
	evidenceTexts := []string{"", ""}
	if arguments := c.taint.arguments; arguments != nil {
		evidenceTexts[0] = string(c.recorder.newRedactor().arguments(arguments, parseArguments(arguments)))
	}
	if content != nil {
		evidenceTexts[1] = content()
	}
	return c.update(func(s *conversation.State) conversation.Texts {
		if s.Taint != nil {
			return conversation.Texts{}
		}
		s.Taint = taint
		return conversation.Texts{Evidence: evidenceTexts}
	})
}

// taintOther taints another conversation, in which the agent may be.
func (c *Conversation) taintOther(id string, taint *conversation.Taint) error {
	other := c.enforcer.stored.Log(conversation.Ref{ID: id})
	defer other.Close()
	return c.logFailure(other.Update(conversation.Taints(taint)))
}

// storeTrusted stores that the agent is shown a tool's output without taint, and the new texts in that output.
// It writes nothing if the log has both already.
func (c *Conversation) storeTrusted(target *Target, tool *policy.Tool, texts []string) error {
	relied := conversation.ReliedTool{
		Server: target.Server, Name: target.Name,
		Trusted: tool.Trusted, Declassify: string(tool.Declassify), Resets: c.seen.Resets,
	}
	if len(texts) == 0 && slices.Contains(c.seen.Relied, relied) {
		return nil
	}
	return c.update(func(s *conversation.State) conversation.Texts {
		s.Rely(relied)
		if s.ID != c.seen.ID || s.Distrusts != c.seen.Distrusts {
			return conversation.Texts{}
		}
		return conversation.Texts{Trusted: texts}
	})
}

// checkHook taints the conversation if a hook should have reported it, and has not.
// It does so once, or a reset would be of no use.
func (c *Conversation) checkHook() error {
	missing := c.missingHook
	if missing.Source == "" || c.seen.HeardFrom != "" || c.seen.Unheard {
		return nil
	}
	c.recorder.notices.Warn("this conversation counts as tainted by {source}", "source", missing.Source)
	if missing.Session != "" { // it may be resumed later where the hooks do run
		taint := &conversation.Taint{Source: "turns in which the client did not run Sentinel's hooks"}
		if err := c.taintOther(conversation.Named(missing.Session).ID, taint); err != nil {
			return err
		}
	}
	return c.update(func(s *conversation.State) conversation.Texts {
		if !s.Unheard {
			s.Unheard = true
			s.AddTaint(&conversation.Taint{Source: missing.Source})
		}
		return conversation.Texts{}
	})
}

// checkRelied looks for tools whose output the agent has read, and which the policy no longer trusts. That
// output taints the conversation, and no trusted output vouches any more: the tool may have chosen what was fetched.
func (c *Conversation) checkRelied() error {
	if c.reliedOK {
		return nil
	}
	isDistrusted := func(t conversation.ReliedTool) bool {
		then := &policy.Tool{Trusted: t.Trusted, Declassify: policy.Declassifier(t.Declassify)}
		return !c.settings.policy.Tool(t.Server, t.Name).TrustsAsMuch(then)
	}
	if slices.ContainsFunc(c.seen.Relied, isDistrusted) {
		err := c.update(func(s *conversation.State) conversation.Texts {
			s.Distrust(isDistrusted)
			return conversation.Texts{}
		})
		if err != nil {
			return err
		}
	}
	c.reliedOK = true
	return nil
}
