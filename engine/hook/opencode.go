package hook

import (
	"strings"

	"github.com/sentinel/sentinel/engine/conversation"
)

// opencodeInput is the part of an input that only Sentinel's plugin for opencode has.
// The plugin names a subagent's session by that of its first ancestor.
type opencodeInput struct {
	IsNew   bool `json:"new"`   // the session has no earlier turns
	IsChild bool `json:"child"` // the event is a subagent's
	// Overlaps is set if another session is at work in the same process. No MCP call says whose it is.
	Overlaps bool `json:"overlaps"`
	Parts    []struct {
		Type      string `json:"type"`
		Text      string `json:"text"`
		Synthetic bool   `json:"synthetic"`
	} `json:"parts"`
}

func readOpencode(in input) Event {
	if in.Name != "chat.message" && in.Name != "tool.execute.before" {
		return Event{}
	}
	e := Event{kind: continued, arrival: conversation.Resumed}
	if in.IsNew {
		e.kind = started
		e.arrival = conversation.Started
	}
	if in.Overlaps {
		e.taint = &conversation.Taint{Source: "another session that was at work in opencode at the same time"}
	}
	var typed []string
	for _, part := range in.Parts {
		if part.Type == "text" && !part.Synthetic && !in.IsChild && !machineWritten.MatchString(part.Text) {
			typed = append(typed, withoutPipedInput(part.Text, in.args))
		}
	}
	e.typed = strings.Join(typed, "\n")
	e.prompt = e.typed
	return e
}
