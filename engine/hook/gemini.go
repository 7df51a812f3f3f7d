package hook

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/conversation"
	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

// Gemini CLI raises BeforeAgent for all that it gives the model as a prompt: with files, piped input, the
// output of a custom command's shell or another hook's context in it, and also when a hook has the agent go on.
// What the user wrote is therefore taken from the command line or from the client's log, where either has it.

func readGemini(in input) Event {
	switch in.Name {
	case "SessionStart":
		return in.start()
	case "BeforeAgent":
		// The browser of sessions resumes one without SessionStart.
		e := Event{kind: continued, arrival: conversation.Resumed, prompt: in.Prompt}
		given, isHeadless := promptFlag(in.args)
		logged := loggedInput(in)
		switch {
		case isHeadless:
			e.typed = given
		case len(logged) > 0:
			e.typed = logged[len(logged)-1]
			e.taint = loadedChat(logged)
		default:
			e.typed = before(withoutPipedInput(afterHookContext(in.Prompt), in.args), referencedFiles)
		}
		return e
	default:
		return Event{}
	}
}

const referencedFiles = "--- Content from referenced files ---"

func afterHookContext(prompt string) string {
	const end = "</hook_context>"
	if i := strings.LastIndex(prompt, end); i >= 0 && strings.HasPrefix(prompt, "<hook_context>") {
		return prompt[i+len(end):]
	}
	return prompt
}

// promptFlag returns the prompt of a headless run, which has only that one.
func promptFlag(args []string) (_ string, found bool) {
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, "--prompt="); ok {
			return value, true
		}
		if (arg == "-p" || arg == "--prompt") && i+1 < len(args) {
			return args[i+1], true
		}
	}
	return "", false
}

// loggedInput returns what the user has typed in the terminal, oldest first.
// The client logs each input before it acts on it, in a file beside its folder of transcripts.
// After /clear it goes on logging under the first session's id, so the time of an entry counts too.
func loggedInput(in input) []string {
	if !filepath.IsAbs(in.Transcript) {
		return nil
	}
	content, _ := os.ReadFile(filepath.Join(in.Transcript, "..", "..", "logs.json")) // a headless run has none
	var entries []struct {
		Session string    `json:"sessionId"`
		Time    time.Time `json:"timestamp"`
		Type    string    `json:"type"`
		Message string    `json:"message"`
	}
	_ = json.Unmarshal(content, &entries, jsontext.AllowInvalidUTF8(true)) // likewise
	var typed []string
	started := in.started()
	for _, entry := range entries {
		if entry.Type == "user" && (entry.Session == in.Session || entry.Time.After(started)) {
			typed = append(typed, entry.Message)
		}
	}
	return typed
}

// loadsChat matches the commands that put a saved chat into the session, which raises no event.
var loadsChat = lazyregexp.New(`^/(?:(?:chat|resume) +(?:checkpoints +)?(?:resume|load)|restore) +\S`)

// loadedChat returns the taint for a saved chat that has been loaded since the prompt before this one, or nil.
func loadedChat(logged []string) *conversation.Taint {
	for i := len(logged) - 2; i >= 0 && strings.HasPrefix(logged[i], "/"); i-- {
		if logged[i] == "/clear" || logged[i] == "/new" {
			return nil
		}
		if loadsChat.MatchString(logged[i]) {
			return &conversation.Taint{Source: "a saved chat that Sentinel has no record of"}
		}
	}
	return nil
}
