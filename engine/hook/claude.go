package hook

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// claudeInput is the part of an input that only Claude Code has.
type claudeInput struct {
	ToolInput map[string]jsontext.Value `json:"tool_input"`
	Crons     []struct {
		Prompt string `json:"prompt"`
	} `json:"session_crons"`
	Tasks []backgroundTask `json:"background_tasks"`
}

type backgroundTask struct {
	Type string `json:"type"`
}

// mayCallTools is false for a task that is only a command, such as a development server.
func (t backgroundTask) mayCallTools() bool { return t.Type != "shell" && t.Type != "monitor" }

// pastedContent reaches from the first paste to the end of the last, since a paste could forge an end.
var pastedContent = lazyregexp.New(`(?s)<pasted_content\b(?:.*</pasted_content[^>]*>|.*)`)

func readClaude(in input) Event {
	switch in.Name {
	case "SessionStart":
		return in.start()
	case "UserPromptSubmit":
		return Event{kind: continued, prompt: in.Prompt, typed: typedInClaude(in)}
	case "PreToolUse":
		e := Event{kind: scheduling}
		for _, name := range []string{"prompt", "message", "condition"} {
			// The text is read as it will be in a prompt, where what is not valid Unicode is replaced.
			var text string
			_ = json.Unmarshal(in.ToolInput[name], &text, jsontext.AllowInvalidUTF8(true)) // only a text comes back
			e.scheduled = append(e.scheduled, text)
		}
		return e
	case "Stop":
		e := Event{kind: turnEnded, working: slices.ContainsFunc(in.Tasks, backgroundTask.mayCallTools)}
		for _, cron := range in.Crons {
			e.scheduled = append(e.scheduled, cron.Prompt)
		}
		return e
	default:
		return Event{}
	}
}

func typedInClaude(in input) string {
	text := pastedContent.ReplaceAllString(withoutPipedInput(in.Prompt, in.args), "\n")
	isPerson := in.Source == "user" || in.Source == "sdk" || in.Source == "" && !machineWritten.MatchString(text)
	if !isPerson || in.Subagent != "" {
		return ""
	}
	return text
}
