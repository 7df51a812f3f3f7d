package clients

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/document"
)

// Hooks describes how one client is made to run "sentinel hook".
type Hooks struct {
	ID      string // as in "sentinel hook --client ID"
	Name    string // for people
	MCPName string // what the client calls itself in MCP's clientInfo
	File    string // where wrap installs the hooks, relative to the project's root
	Events  []HookEvent
	// Plugin is the whole content of File, for a client that runs no commands and so has no Events.
	Plugin string
	// Advice is what a person must do before the client runs hooks that are installed.
	Advice string

	localFile string // a person's own settings, whose hooks the client runs as well
	timeout   string // ten seconds, in the client's unit
}

// HookEvent is an event at which a client runs the hook.
type HookEvent struct {
	Name    string
	Matcher string // the tools that raise the event, or "" for all
	Blocks  bool   // the client refuses the tool if the hook fails
}

//go:embed opencode_plugin.js
var opencodePlugin string

// The clients that have hooks.
var (
	ClaudeCodeHooks = &Hooks{
		ID:      "claude-code",
		Name:    "Claude Code",
		MCPName: "claude-code",
		File:    ".claude/settings.json",
		Events: []HookEvent{
			{Name: "SessionStart"},
			{Name: "UserPromptSubmit"},
			{Name: "PreToolUse", Matcher: "CronCreate|ScheduleWakeup|SendMessage|ProposeGoal", Blocks: true},
			{Name: "Stop"},
		},
		Advice:    "start Claude Code in the project's root, since it loads no hooks in a subdirectory",
		localFile: ".claude/settings.local.json",
		timeout:   "10",
	}
	CodexHooks = &Hooks{
		ID:      "codex",
		Name:    "Codex",
		MCPName: "codex-mcp-client",
		File:    ".codex/hooks.json",
		Events:  []HookEvent{{Name: "SessionStart"}, {Name: "UserPromptSubmit"}},
		Advice:  `start "codex" here and trust each hook when it asks, since "codex exec" silently skips an untrusted one`,
		timeout: "10",
	}
	GeminiHooks = &Hooks{
		ID:      "gemini-cli",
		Name:    "Gemini CLI",
		MCPName: "gemini-cli-mcp-client",
		File:    ".gemini/settings.json",
		Events:  []HookEvent{{Name: "SessionStart"}, {Name: "BeforeAgent"}},
		Advice:  "start Gemini CLI in the project's root, and trust the folder when it asks",
		timeout: "10000",
	}
	OpencodeHooks = &Hooks{
		ID:      "opencode",
		Name:    "opencode",
		MCPName: "opencode",
		File:    ".opencode/plugins/sentinel.js",
		Plugin:  opencodePlugin,
		Advice:  "restart opencode, which loads its plugins when it starts",
	}

	AllHooks = []*Hooks{ClaudeCodeHooks, CodexHooks, GeminiHooks, OpencodeHooks}
)

// HooksByID returns the hooks of the client with this ID, or nil.
func HooksByID(id string) *Hooks { return findHooks(func(h *Hooks) bool { return h.ID == id }) }

// HooksByMCPName returns the hooks of the client that gives this name in clientInfo, or nil.
func HooksByMCPName(name string) *Hooks {
	return findHooks(func(h *Hooks) bool { return h.MCPName == name })
}

// HooksByConfig returns the hooks of the client that a project's config file belongs to, or nil.
func HooksByConfig(file string) *Hooks {
	name := ForFile(file).Name
	return findHooks(func(h *Hooks) bool { return h.Name == name })
}

func findHooks(matches func(*Hooks) bool) *Hooks {
	if i := slices.IndexFunc(AllHooks, matches); i >= 0 {
		return AllHooks[i]
	}
	return nil
}

// Command returns the command that the client runs at each event.
func (h *Hooks) Command() string { return "sentinel hook --client " + h.ID }

// Group returns what wrap adds to the list of an event.
func (h *Hooks) Group(event HookEvent) *tree.Value {
	hook := tree.Literal(`{"type": "command", "timeout": `+h.timeout+`}`).With("command", tree.NewString(h.Command()))
	if event.Blocks {
		hook = hook.With("onFailure", tree.NewString("block"))
	}
	group := tree.NewObject().With("hooks", tree.NewArray(hook))
	if event.Matcher != "" {
		group = group.With("matcher", tree.NewString(event.Matcher))
	}
	return group
}

// hookCommand matches "sentinel hook", also with a path before it or a client after it.
var hookCommand = lazyregexp.New(`(?:^|["'/\\])sentinel(?:\.exe)?["']? +hook(?: +--client[ =][a-z-]+)?$`)

// RunsIn reports whether the "hooks" of a client's settings run Sentinel's hook whenever the event needs it.
// A hook counts even if a person has given it a path, a timeout or neighbours.
func (e HookEvent) RunsIn(hooks *tree.Value) bool {
	for _, group := range hooks.Get(e.Name).Items() {
		if !slices.Contains([]string{"", "*", e.Matcher}, group.Get("matcher").Text()) {
			continue
		}
		for _, hook := range group.Get("hooks").Items() {
			if hookCommand.MatchString(hook.Get("command").Text()) {
				return true
			}
		}
	}
	return false
}

// HookState says how much of a client's hooks a project has.
type HookState string

// The states of a client's hooks.
const (
	HooksAbsent    HookState = "absent"
	HooksOutdated  HookState = "outdated" // an event is missing, or the plugin is not this release's
	HooksInstalled HookState = "installed"
)

var hookKeys = [][]string{{"hooks"}, {"disableAllHooks"}, {"hooksConfig"}}

// Open returns the draft of the client's File in the project at root.
func (h *Hooks) Open(root string) (*document.Draft, error) {
	return document.Open(root, h.File, hookKeys)
}

// State reads the client's files in the project at root. With an error, the state is [HooksAbsent].
func (h *Hooks) State(root string) (HookState, error) {
	if h.Events == nil {
		return h.pluginState(root)
	}
	missing := slices.Clone(h.Events)
	for _, file := range h.settingsFiles() {
		settings, err := readHookSettings(root, file)
		if err != nil {
			return HooksAbsent, err
		}
		hooks := settings.Get("hooks")
		missing = slices.DeleteFunc(missing, func(e HookEvent) bool { return e.RunsIn(hooks) })
	}
	switch len(missing) {
	case 0:
		return HooksInstalled, nil
	case len(h.Events):
		return HooksAbsent, nil
	default:
		return HooksOutdated, nil
	}
}

func (h *Hooks) pluginState(root string) (HookState, error) {
	d, err := h.Open(root)
	switch {
	case err != nil || strings.TrimSpace(d.Text) == "":
		return HooksAbsent, err
	case d.Text != h.Plugin:
		return HooksOutdated, nil
	default:
		return HooksInstalled, nil
	}
}

// SwitchedOffIn returns the project's file that keeps the client from running the hooks, or "".
func (h *Hooks) SwitchedOffIn(root string) string {
	var offIn string
	for _, file := range h.settingsFiles() {
		settings, _ := readHookSettings(root, file) // State reports the error
		config := settings.Get("hooksConfig")
		isListed := slices.ContainsFunc(config.Get("disabled").Items(), tree.NewString(h.Command()).Equal)
		switch {
		case settings.Get("disableAllHooks").Bool(false), !config.Get("enabled").Bool(true), isListed:
			offIn = file
		case settings.Get("disableAllHooks") != nil:
			offIn = ""
		}
	}
	return offIn
}

// settingsFiles returns the JSON files that can hold the client's hooks. A later one overrides an earlier one.
func (h *Hooks) settingsFiles() []string {
	switch {
	case h.Events == nil:
		return nil
	case h.localFile == "":
		return []string{h.File}
	default:
		return []string{h.File, h.localFile}
	}
}

func readHookSettings(root, file string) (*tree.Value, error) {
	d, err := document.Open(root, file, hookKeys)
	if err != nil {
		return nil, err
	}
	settings, err := document.Parse([]byte(d.Text), file, hookKeys)
	return settings.Value, err
}
