package hook

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sentinel/sentinel/engine/conversation"
	"github.com/sentinel/sentinel/engine/health"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/hint"
)

// Event is what a hook reports, whichever the client.
type Event struct {
	Client *clients.Hooks

	kind    eventKind
	session string
	arrival conversation.Arrival
	taint   *conversation.Taint // that the event itself brings

	prompt    string   // as the model gets it
	typed     string   // the part of the prompt that the user wrote, unless it was scheduled
	scheduled []string // texts of a model that may come back as prompts
	working   bool     // agents go on in the background
}

type eventKind uint8

const (
	started    eventKind = iota + 1
	continued            // by a prompt, or by a call
	scheduling           // the model is about to use a tool that makes a prompt
	turnEnded
)

// Notice returns what the user has yet to be told of the problems of the client's proxies, or "". There is none at
// the start of a conversation, when the proxies may not have looked yet, or at a tool, where no client shows it.
func (e Event) Notice(stateDir state.Dir) string {
	if e.prompt == "" && e.kind != turnEnded {
		return ""
	}
	return health.Open(stateDir, projectRoot()).Untold(e.Client.ID, e.session)
}

// IsStart reports whether the client has just opened the conversation.
func (e Event) IsStart() bool { return e.kind == started }

// IsScheduling reports whether the client waits to run a tool that makes a prompt.
func (e Event) IsScheduling() bool { return e.kind == scheduling }

// input is the JSON that a client gives a hook. The clients share the members that they have in common.
type input struct {
	Name       string `json:"hook_event_name"`
	Session    string `json:"session_id"`
	Source     string `json:"source"`
	Prompt     string `json:"prompt"`
	Subagent   string `json:"agent_id"`
	Transcript string `json:"transcript_path"`
	Turn       string `json:"turn_id"`   // only Codex has it
	Timestamp  string `json:"timestamp"` // only Gemini CLI has it

	claudeInput
	opencodeInput

	launch `json:"-"`
}

// launch is how and when the client was started.
type launch struct {
	args    []string
	started func() time.Time
}

// readers turn a client's input into an event, which has no kind if the hook is not for that input.
var readers = map[*clients.Hooks]func(input) Event{
	clients.ClaudeCodeHooks: readClaude,
	clients.CodexHooks:      readCodex,
	clients.GeminiHooks:     readGemini,
	clients.OpencodeHooks:   readOpencode,
}

// maxEvent is the size of the largest event that is read.
const maxEvent = 16 << 20

func readEvent(clientID string, r io.Reader, clientLaunch launch) (Event, error) {
	client := clients.HooksByID(clientID)
	if client == nil && clientID != "" {
		return Event{}, hint.New(fmt.Sprintf("there is no client %q", clientID),
			"name claude-code, codex, gemini-cli or opencode")
	}
	var in input
	text := io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxEvent)
	if err := json.UnmarshalRead(text, &in, jsontext.AllowInvalidUTF8(true)); err != nil {
		// err is left out, since it might quote the prompt.
		return Event{}, fmt.Errorf("the input is not the JSON of a client's hook, of at most %d MiB", maxEvent>>20)
	}
	if in.Session == "" {
		return Event{}, errors.New(`the input has no "session_id"`)
	}
	if client == nil {
		client = in.guessClient()
	}
	in.launch = clientLaunch
	event := readers[client](in)
	if event.kind == 0 {
		return Event{}, fmt.Errorf("the hook is not for the event %q of %s", in.Name, client.Name)
	}
	event.Client = client
	event.session = in.Session
	return event, nil
}

func (in input) guessClient() *clients.Hooks {
	switch {
	case in.Name == "BeforeAgent", in.Timestamp != "":
		return clients.GeminiHooks
	case in.Turn != "", strings.HasPrefix(filepath.Base(in.Transcript), "rollout-"):
		return clients.CodexHooks
	default:
		return clients.ClaudeCodeHooks
	}
}

// start reads SessionStart. Any source but a new conversation, such as a resume, a fork or a compaction, has a history.
func (in input) start() Event {
	switch in.Source {
	case "startup", "":
		return Event{kind: started, arrival: conversation.Started}
	case "clear":
		return Event{kind: started, arrival: conversation.Cleared}
	default:
		return Event{kind: started, arrival: conversation.Resumed}
	}
}
