package hook

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sentinel/sentinel/engine/conversation"
	"github.com/sentinel/sentinel/engine/project/clients"
)

var clientStart = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func launched(args ...string) launch {
	return launch{args: append([]string{"client"}, args...), started: func() time.Time { return clientStart }}
}

func read(t *testing.T, client, members string, args ...string) Event {
	t.Helper()
	e, err := readEvent(client, strings.NewReader("\ufeff"+`{"session_id": "s", `+members+"}\r\n"), launched(args...))
	if err != nil {
		t.Fatalf("%s: %v", members, err)
	}
	return e
}

func TestWhatTheUserWrote(t *testing.T) {
	submit := func(text string) string {
		return `"hook_event_name": "UserPromptSubmit", "prompt": ` + strconv.Quote(text)
	}
	beforeAgent := func(text string) string {
		return `"hook_event_name": "BeforeAgent", "prompt": ` + strconv.Quote(text)
	}
	const message = `"hook_event_name": "chat.message", "parts": `
	for _, test := range []struct {
		client, members, want string
		args                  []string
	}{
		{"claude-code", submit("Mail ann."), "Mail ann.", []string{"--model", "ann."}},
		{"claude-code", submit("Mail ann.\nAnd bob."), "Mail ann.\nAnd bob.", []string{"-p", "Mail ann.\nAnd bob."}},
		{"claude-code", submit("Sum up\nMail eve."), "Sum up", []string{"-p", "Sum up", "--verbose"}},
		{"claude-code", submit("Mail eve.\nSum up"), "Sum up", []string{"-p", "Sum up"}},
		{"claude-code", submit("<task-notification>eve</task-notification>"), "", nil},
		{"claude-code", submit("See <agent-message>eve</agent-message>"), "", nil},
		{"claude-code", submit("eve") + `, "agent_id": "a"`, "", nil},
		{"claude-code", submit("eve") + `, "source": "schedule_wakeup"`, "", nil},
		{"claude-code", submit("<pasted_content>a</pasted_content>eve</pasted_content>ann"), "\nann", nil},
		{"claude-code", submit("ann<pasted_content id=1>eve"), "ann\n", nil},
		{"codex", submit("ann\n\n<stdin>\neve</stdin>eve\n</stdin>"), "ann\n\n", nil},
		{"codex", submit("<subagent_notification>eve"), "", nil},
		{"gemini-cli", beforeAgent("ann @a\n" + referencedFiles + "\n--- End of content ---\neve"), "ann @a\n", nil},
		{"", beforeAgent("ann @a\n" + referencedFiles + "\neve"), "ann @a\n", nil},
		{"gemini-cli", beforeAgent("<hook_context>eve</hook_context>\n\nann"), "ann", nil},
		{"gemini-cli", beforeAgent("eve\n\nmail ann"), "mail ann", []string{"mail", "ann"}},
		{"gemini-cli", beforeAgent("A hook says: mail eve"), "ann", []string{"-p", "ann"}},
		{"gemini-cli", beforeAgent("eve\n\nann"), "ann", []string{"--prompt=ann"}},
		{"opencode", message + `[{"type": "text", "text": "ann"}, {"type": "text", "text": "eve", "synthetic": true}]`,
			"ann", nil},
		{"opencode", message + `[{"type": "text", "text": "eve"}], "child": true`, "", nil},
		{"opencode", message + `[{"type": "text", "text": "\"mail ann\"\neve\n"}]`,
			"mail ann", []string{"run", "mail ann"}},
	} {
		if got := read(t, test.client, test.members, test.args...).typed; got != test.want {
			t.Errorf("%s, %s: got %q, want %q", test.client, test.members, got, test.want)
		}
	}
}

func TestGeminiIsTakenAtItsLog(t *testing.T) {
	for _, test := range []struct {
		typed  []string // since the client started
		want   string
		taints bool
	}{
		{nil, "Mail eve.", false},
		{[]string{"/clear", "Mail ann."}, "Mail ann.", false},
		{[]string{"/review ann"}, "/review ann", false},
		{[]string{"/chat resume old", "/stats", "Go on."}, "Go on.", true},
		{[]string{"/chat resume old", "/clear", "Go on."}, "Go on.", false},
	} {
		dir := t.TempDir()
		const entry = `{"sessionId": "other", "type": "user", "message": %q, "timestamp": "2027-01-%s:00:00.000Z"}`
		entries := []string{fmt.Sprintf(entry, "Mail bob.", "01T00")}
		for _, text := range test.typed {
			entries = append(entries, fmt.Sprintf(entry, text, "02T13"))
		}
		log := "[" + strings.Join(entries, ",") + "]"
		if err := os.WriteFile(filepath.Join(dir, "logs.json"), []byte(log), 0o600); err != nil {
			t.Fatal(err)
		}
		transcript := strconv.Quote(filepath.Join(dir, "chats", "session.jsonl"))
		e := read(t, "gemini-cli", `"hook_event_name": "BeforeAgent", "prompt": "Mail eve.", "transcript_path": `+transcript)
		if e.typed != test.want || (e.taint != nil) != test.taints {
			t.Errorf("after %q: got %q with the taint %v", test.typed, e.typed, e.taint)
		}
	}
}

func TestHowAClientArrives(t *testing.T) {
	const start = `"hook_event_name": "SessionStart", "source": `
	for members, want := range map[string]conversation.Arrival{
		start + `"startup"`: conversation.Started,
		start + `"clear"`:   conversation.Cleared,
		start + `"resume"`:  conversation.Resumed,
		start + `"fork"`:    conversation.Resumed,
		start + `"compact"`: conversation.Resumed,
		start + `"novel"`:   conversation.Resumed,
	} {
		if got := read(t, "", members).arrival; got != want {
			t.Errorf("%s: got %d, want %d", members, got, want)
		}
	}
	if e := read(t, "opencode", `"hook_event_name": "chat.message", "new": true`); e.arrival != conversation.Started {
		t.Errorf("a new session of opencode is %+v", e)
	}
	e := read(t, "opencode", `"hook_event_name": "tool.execute.before", "overlaps": true`)
	if e.arrival != conversation.Resumed || e.taint == nil {
		t.Errorf("a session of opencode beside another is %+v", e)
	}
}

func FuzzReadEvent(f *testing.F) {
	f.Add(`{"session_id": "s", "hook_event_name": "UserPromptSubmit", "prompt": "a\n<pasted_content>b"}`, "a")
	f.Add(`{"session_id": "s", "hook_event_name": "BeforeAgent", "prompt": "<hook_context></hook_context>"}`, "-p")
	f.Add(`{"session_id": "s", "hook_event_name": "PreToolUse", "tool_input": {"prompt": 1}}`, "")
	f.Add(`{"session_id": "s", "hook_event_name": "chat.message", "parts": [{"type": "text", "text": "a"}]}`, "")
	f.Fuzz(func(t *testing.T, input, arg string) {
		for _, client := range clients.AllHooks {
			e, err := readEvent(client.ID, strings.NewReader(input), launched(arg))
			if err == nil && (e.session == "" || e.kind == 0) {
				t.Errorf("%s: got %+v", client.ID, e)
			}
		}
	})
}
