// Package hook learns from the client application what MCP does not carry:
// what the user wrote, and which conversation a proxy serves.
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
	HasHistory   bool   // it opens with a history
}

// maxEvent is the size of the largest event that is read.
const maxEvent = 16 << 20

// Claude Code submits a background task's report, or another agent's message,
// as a prompt too. Releases that do not say so wrap such text in a tag.
var wrapped = regexp.MustCompile(`^\s*<[a-z]|</?(?:task-notification|system-reminder|channel|[a-z-]+-message)\b`)

// ReadEvent reads a hook's input.
func ReadEvent(r io.Reader) (Event, error) {
	var in struct {
		Name     string `json:"hook_event_name"`
		Session  string `json:"session_id"`
		Source   string `json:"source"`
		Prompt   string `json:"prompt"`
		Subagent string `json:"agent_id"`
	}
	text := io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxEvent)
	if json.UnmarshalRead(text, &in, jsontext.AllowInvalidUTF8(true)) != nil { // its message might quote the prompt
		return Event{}, fmt.Errorf("the input is not the JSON of a Claude Code hook, of at most %d MiB", maxEvent>>20)
	}
	if in.Session == "" {
		return Event{}, errors.New(`the input has no "session_id"`)
	}
	e := Event{Conversation: conversationOf(in.Session)}
	switch in.Name {
	case "SessionStart":
		e.IsStart, e.HasHistory = true, in.Source == "resume" || in.Source == "fork"
	case "UserPromptSubmit":
		if in.Subagent == "" && (in.Source == "user" || in.Source == "sdk" || in.Source == "" && !wrapped.MatchString(in.Prompt)) {
			e.Prompt = in.Prompt
		}
	default:
		return Event{}, fmt.Errorf("the hook is for UserPromptSubmit and SessionStart, not for %q", in.Name)
	}
	return e, nil
}
