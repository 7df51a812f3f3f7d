package conversation

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/sentinel/sentinel/engine/enforce/provenance"
)

// State is what is known of a conversation, besides its texts. It holds nothing private.
type State struct {
	ID    string `json:"-"`
	Taint *Taint `json:"taint,omitzero"`
	// HeardFrom names the last client whose hook has reported the conversation. It is empty if none has.
	HeardFrom string `json:"heardFrom,omitzero"`
	// Unheard is set once the conversation has been tainted for lack of such a report.
	Unheard bool `json:"unheard,omitzero"`

	// Relied lists the tools whose output the agent has been shown without taint.
	Relied []ReliedTool `json:"relied,omitempty"`
	// Distrusts rises when a policy stops trusting one. Trusted output from before vouches for nothing.
	Distrusts int `json:"distrusts,omitzero"`

	// Resets counts how often a person has cleared the taint. Prompts from before vouch for nothing.
	Resets      int    `json:"resets,omitzero"`
	ResetReason string `json:"resetReason,omitzero"`
}

// Taint is how untrusted content first reached the agent.
type Taint struct {
	// Source completes "Untrusted content came from". A model may be shown it.
	Source string `json:"source"`
	// Run and Span say where a journal has the content. They are zero if none has.
	Run  string        `json:"run,omitzero"`
	Span provenance.ID `json:"span,omitzero"`
	// Tool is set if the cause is that a policy no longer trusts that tool.
	Tool string `json:"tool,omitzero"`
}

// The taints of a conversation whose earlier turns may have held anything.
var (
	unknownHistory = &Taint{Source: "a history that Sentinel has no record of"}
	damagedRecord  = &Taint{Source: "a history whose record is damaged"}
)

// ReliedTool is a tool, and how far a policy trusted it when the agent was shown its output.
type ReliedTool struct {
	Server     string `json:"server"`
	Name       string `json:"name"`
	Trusted    bool   `json:"trusted,omitzero"`
	Declassify string `json:"declassify,omitzero"`
	// Resets is that of the State at the time. After a further reset, the output has left the agent's context.
	Resets int `json:"resets,omitzero"`
}

// Epoch names the conversation from one reset to the next.
func (s State) Epoch() string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendln(nil, s.ID, s.Resets)))
}

// AddTaint taints the conversation, unless something already has, or t is nil.
func (s *State) AddTaint(t *Taint) {
	if s.Taint == nil {
		s.Taint = t
	}
}

// Taints returns the change for [Log.Update] that does [State.AddTaint].
func Taints(t *Taint) func(*State) Texts {
	return func(s *State) Texts {
		s.AddTaint(t)
		return Texts{}
	}
}

// Rely notes that the agent is shown a tool's output without taint.
func (s *State) Rely(tool ReliedTool) {
	tool.Resets = s.Resets
	if !slices.Contains(s.Relied, tool) {
		s.Relied = append(s.Relied, tool)
	}
}

// Distrust ends the reliance on some tools. If the agent still has the output of one, that taints.
func (s *State) Distrust(isDistrusted func(ReliedTool) bool) {
	for _, tool := range s.Relied {
		if !isDistrusted(tool) {
			continue
		}
		s.Distrusts++
		if tool.Resets == s.Resets {
			source := fmt.Sprintf("the tool %q, which the policy no longer trusts", tool.Name)
			s.AddTaint(&Taint{Source: source, Tool: tool.Name})
		}
	}
	s.Relied = slices.DeleteFunc(s.Relied, isDistrusted)
}

// Reset clears the taint at a person's request.
func (s *State) Reset(reason string) {
	s.Taint = nil
	s.Resets++
	s.ResetReason = reason
}

// Texts are the private part of a conversation, which is stored sealed.
type Texts struct {
	Prompts []string // that the user wrote
	Trusted []string // the values in trusted output that arrived before any taint
	// Evidence is the arguments of the call that brought the taint, and the start of its result, both redacted.
	Evidence []string
}

// textKind names a member of [Texts] in a log.
type textKind string

const (
	promptText   textKind = "prompt"
	trustedText  textKind = "trusted"
	evidenceText textKind = "evidence"
)

func (t *Texts) byKind() map[textKind]*[]string {
	return map[textKind]*[]string{promptText: &t.Prompts, trustedText: &t.Trusted, evidenceText: &t.Evidence}
}

// generation returns the number that texts of a kind must have been stored with, if they are still to count.
func (s *State) generation(kind textKind) int {
	if kind == trustedText {
		return s.Distrusts
	}
	return s.Resets
}
