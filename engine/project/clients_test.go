package project_test

import (
	"path/filepath"
	"testing"

	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
)

const (
	entry    = `{"command": "node", "args": ["server.js"]}`
	servers  = `{"notes": ` + entry + `}`
	standard = `{"mcpServers": ` + servers + `}`
	launch   = "command: node\nargs: server.js"
)

// projectConfigs declare the server "notes", in each layout that a client reads from a project.
var projectConfigs = []struct{ file, text string }{
	{".mcp.json", standard},
	{".mcp.json", servers},
	{".mcp.json", `{"servers": ` + servers + `, "inputs": []}`},
	{".mcp.json", `{"mcpServers": {"//": "a remark", "notes": ` + entry + `}}`},
	{".github/mcp.json", servers},
	{".vscode/mcp.json", `{"servers": ` + servers + `}`},
	{".vscode/settings.json", `{"a": 1, "a": 2, "mcp": {"servers": ` + servers + `}}`},
	{".vscode/settings.json", `{"mcp.servers": ` + servers + `}`},
	{"team.code-workspace", `{"settings": {"a": 1, "a": 2, "mcp": {"servers": ` + servers + `}}}`},
	{"team.code-workspace", `{"settings": {"mcp.servers": ` + servers + `}}`},
	{".devcontainer/go/devcontainer.json", `{"customizations": {"vscode": {"mcp": {"servers": ` + servers + `}}}}`},
	{".cursor/mcp.json", standard},
	{".devin/mcp_config.json", standard},
	{".gemini/settings.json", standard},
	{".codex/config.toml", "model = 'x'\n[mcp_servers.notes]\ncommand = 'node'\n" +
		"args = ['server.js']\ntool_timeout_sec = inf"},
	{"opencode.json", `{"mcp": {"notes": {"command": ["node", "server.js"]}}}`},
	{".opencode/opencode.jsonc", `{"mcp": {"timeout": {"catalog": 1}, "servers": ` + servers + `}}`},
	{".zed/settings.json", `{"context_servers": {"notes": {"command": {"path": "node", "args": ["server.js"]}}}}`},
	{".roo/mcp.json", standard},
	{".kiro/settings/mcp.json", standard},
	{".amazonq/default.json", standard},
	{".continue/mcpServers/a.yaml", "mcpServers:\n- name: notes\n  command: node\n  args: [server.js]"},
	{"sentinel.yaml", "servers:\n  notes:\n    <<: {command: node, args: [other.js]}\n    args: [server.js]"},
}

func TestProjectFiles(t *testing.T) {
	for _, c := range projectConfigs {
		t.Run(c.file, func(t *testing.T) {
			s := files{c.file: c.text}.notes(t)
			equal(t, "launch", s.Launch.String(), launch)
			equal(t, "file", s.Sources[0].File, c.file)
		})
	}
}

const withVariable = `{"notes": {"command": "${A}${env:B}"}}`

// userConfigs are user-level files, with the template that the command of "notes" is read as.
var userConfigs = []struct{ file, text, command string }{
	{".claude.json", `{"mcpServers": ` + withVariable + `}`, "${A}$${env:B}"},
	{"Claude/claude_desktop_config.json", `{"mcpServers": ` + withVariable + `}`, "$${A}$${env:B}"},
	{"Code/User/mcp.json", `{"servers": ` + withVariable + `}`, "$${A}${B}"},
	{".cursor/mcp.json", `{"mcpServers": ` + withVariable + `}`, "$${A}${B}"},
	{"any.json", `{"servers": ` + withVariable + `}`, "${A}${B}"},
	{"any.toml", "mcp_servers.notes.command = '${A}'", "$${A}"},
	{"goose/config.yaml", "extensions:\n  developer: {type: builtin}\n  notes: {type: stdio, cmd: node}", "node"},
}

func TestUserFiles(t *testing.T) {
	for _, c := range userConfigs {
		t.Run(c.file, func(t *testing.T) {
			path := filepath.Join(files{c.file: c.text}.writeTo(t, t.TempDir()), c.file)
			s := notesIn(t, t.TempDir(), path)
			equal(t, "command", s.Launch.Command, c.command)
			equal(t, "external", s.Sources[0].External, true)
		})
	}
}

func TestEveryClientHasASample(t *testing.T) {
	sampled := map[*clients.Client]bool{}
	for _, c := range projectConfigs {
		sampled[clients.ForFile(c.file)] = true
	}
	for _, c := range userConfigs {
		sampled[clients.ForFile(c.file)] = true
	}
	for i, c := range clients.All {
		if c.Name == "" {
			t.Errorf("client %d has no name", i)
		}
		if !sampled[c] {
			t.Errorf("%s has no sample in projectConfigs or userConfigs, or an earlier client claims its files", c.Name)
		}
	}
}

func TestClaudeKeepsServersForEachProject(t *testing.T) {
	root := t.TempDir()
	// A history cut off in the middle of an emoji is no reason to fail.
	home := files{".claude.json": `{"mcpServers": {"everywhere": ` + entry + `}, "projects": {
		` + quoted(t.TempDir()) + `: {"history": ["\ud83d"], "mcpServers": {"elsewhere": ` + entry + `}},
		` + quoted(root) + `: {"mcpServers": ` + servers + `}}}`}.writeTo(t, t.TempDir())
	p := load(t, root, filepath.Join(home, ".claude.json"))
	equal(t, "servers", names(p), "everywhere notes")
	equal(t, "line", p.Server("notes").Sources[0].Line, 3)
}

func TestOnlyTheClientsOwnSwitchDisables(t *testing.T) {
	for _, c := range []struct {
		files    files
		disabled bool
	}{
		{claude(`{"command": "x", "disabled": true, "enabled": false}`), false},
		{declaring(".roo/mcp.json", `{"command": "x", "disabled": true}`), true},
		{declaring(".roo/mcp.json", `{"command": "x", "disabled": true}`).
			with(".kiro/settings/mcp.json", `{"mcpServers": {"notes": {"command": "x"}}}`), false},
		{declaring(".zed/settings.json", `{"command": "x", "enabled": false}`), true},
		{declaring("sentinel.yaml", `{"command": "x", "disabled": true}`), true},
		{declaring("opencode.json", `{"command": ["x"], "enabled": false}`), true},
		{declaring("opencode.json", `{"command": ["x"], "disabled": true}`), false},
		{files{"opencode.json": `{"mcp": {"servers": {"notes": {"command": ["x"], "disabled": true}}}}`}, true},
		{files{".codex/config.toml": "[mcp_servers.notes]\ncommand = 'x'\nenabled = false"}, true},
		{files{".gemini/settings.json": `{"mcp": {"excluded": ["notes"]}, "mcpServers": ` + servers + `}`}, true},
		{files{".gemini/settings.json": `{"mcp": {"allowed": ["other"]}, "mcpServers": ` + servers + `}`}, true},
	} {
		if got := c.files.notes(t).Disabled; got != c.disabled {
			t.Errorf("%v: disabled = %v", c.files, got)
		}
	}
}

func TestRemoteEntries(t *testing.T) {
	for want, f := range map[string]files{
		"url: https://a.test\ntransport: sse": claude(`{"type": "sse", "url": "https://a.test"}`),
		"url: https://a.test\nheaders/X-Team: dev": claude(
			`{"type": "http", "url": "https://a.test", "headers": {"x-team": "dev"}}`),
		"url: https://b.test": declaring(".gemini/settings.json",
			`{"type": "sse", "url": "https://a.test", "httpUrl": "https://b.test"}`),
		"url: https://c.test": declaring(".devin/mcp_config.json", `{"serverUrl": "https://c.test"}`),
		"url: https://a.test\nheaders/Authorization: \"Bearer ${KEY}\"\nheaders/X-User: ${optional:WHO}": {
			".codex/config.toml": "[mcp_servers.notes]\nurl = 'https://a.test'\n" +
				"bearer_token_env_var = 'KEY'\nenv_http_headers = {X-User = 'WHO'}",
		},
	} {
		equal(t, "launch", f.notes(t).Launch.String(), want)
	}
}

func TestGeminiServerCommandIsAServer(t *testing.T) {
	p := load(t, files{".gemini/settings.json": `{"mcp": {"serverCommand": "node server.js"}}`}.writeTo(t, t.TempDir()))
	equal(t, "servers", names(p), "mcp")
	equal(t, "command", commandLine(target(t, p.Servers[0])), "node|server.js")
}

func TestSourceLines(t *testing.T) {
	for file, text := range map[string]string{
		".mcp.json":          "\ufeff{\r\n\"mcpServers\": {\r\n\"notes\":\r\n" + entry + "}}",
		".github/mcp.json":   "{\n\n\"notes\":\n" + entry + "}",
		".vscode/mcp.json":   "/* one\ntwo */ {\"servers\": { // three\n\"notes\": " + entry + ",},} // end",
		".codex/config.toml": "\ufeff# one\r\n[mcp_servers]\r\n\"notes\".command = 'node'\r\nnotes.args = ['server.js']",
		"sentinel.yaml":      "\ufeffservers:\r\n  # two\r\n  notes:\r\n    command: node\r\n    args: [server.js]\r\n",
	} {
		s := files{file: text}.notes(t)
		equal(t, "source", s.Sources[0], project.Source{File: file, Line: 3})
		equal(t, "launch", s.Launch.String(), launch)
	}
}
