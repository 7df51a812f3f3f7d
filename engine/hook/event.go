// Package hook learns from the client application what MCP does not carry: what the user wrote, and which
// conversation a proxy serves.
//
// Claude Code runs "sentinel hook" when a conversation starts and at each prompt. That command is [Forward]: it reads
// the [Event], finds the [Client] process that ran it, and passes the event to that client's proxies over their
// control sockets. It also records the [Conversation] in the state directory. So a proxy that starts later knows
// which conversation it serves, and taint survives when a conversation is resumed.
package hook

import (
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Event is what a hook of Claude Code reports.
type Event struct {
	Conversation Conversation
	Prompt       string // empty unless the user wrote it
	IsStart      bool   // the client has opened the conversation
	HasHistory   bool   // the conversation opens with earlier turns
}

// maxEvent is the size of the largest event that is read.
const maxEvent = 16 << 20

// Claude Code submits a background task's report, or another agent's message,
// as a prompt too. Releases that do not say so wrap such text in a tag.
var machineWritten = regexp.MustCompile(`^\s*<[a-z]|</?(?:task-notification|system-reminder|channel|[a-z-]+-message)\b`)

// hookInput is the JSON that Claude Code gives a hook.
type hookInput struct {
	Name     string `json:"hook_event_name"`
	Session  string `json:"session_id"`
	Source   string `json:"source"`
	Prompt   string `json:"prompt"`
	Subagent string `json:"agent_id"`
}

// ReadEvent reads a hook's input.
func ReadEvent(r io.Reader) (Event, error) {
	var in hookInput
	text := io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxEvent)
	if err := json.UnmarshalRead(text, &in, jsontext.AllowInvalidUTF8(true)); err != nil {
		// err is left out, since it might quote the prompt.
		return Event{}, fmt.Errorf("the input is not the JSON of a Claude Code hook, of at most %d MiB", maxEvent>>20)
	}
	if in.Session == "" {
		return Event{}, errors.New(`the input has no "session_id"`)
	}
	event := Event{Conversation: conversationOf(in.Session)}
	switch in.Name {
	case "SessionStart":
		event.IsStart = true
		event.HasHistory = in.Source == "resume" || in.Source == "fork"
	case "UserPromptSubmit":
		if in.isFromUser() {
			event.Prompt = in.Prompt
		}
	default:
		return Event{}, fmt.Errorf("the hook is for UserPromptSubmit and SessionStart, not for %q", in.Name)
	}
	return event, nil
}

// isFromUser reports whether the user wrote the prompt. Only such a prompt may vouch for arguments.
func (in hookInput) isFromUser() bool {
	if in.Subagent != "" {
		return false
	}
	if in.Source == "" {
		return !machineWritten.MatchString(in.Prompt)
	}
	return in.Source == "user" || in.Source == "sdk"
}
