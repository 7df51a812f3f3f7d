package project_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/rules"
)

func TestOneNameInSeveralFiles(t *testing.T) {
	root := claude(`{"command": "${RUNTIME}"}`).
		with(".vscode/mcp.json", `{"servers": {"notes": {"command": "${env:RUNTIME}", "cwd": "${workspaceFolder}"}}}`).
		with(".cursor/mcp.json", standard).writeTo(t, t.TempDir())
	p := load(t, root, filepath.Join(root, ".cursor", "mcp.json"))
	equal(t, "servers", names(p), "notes notes@.cursor/mcp.json")
	equal(t, "sources of the shared launch", len(p.Servers[0].Sources), 2)
	equal(t, "sources of a file read twice", len(p.Servers[1].Sources), 1)
}

func TestRootIsFoundOnlyWithinACheckout(t *testing.T) {
	top := files{"app/.mcp.json": standard, "app/src/main.go": ""}.writeTo(t, t.TempDir())
	src := filepath.Join(top, "app", "src")
	equal(t, "root outside a checkout", load(t, src).Root, src)
	files{".git": ""}.writeTo(t, top)
	equal(t, "root", load(t, src).Root, filepath.Join(top, "app"))
	equal(t, "repository", load(t, src).RepositoryRoot(), top)
	files{
		".vscode/settings.json": `{"editor.tabSize": 2}`,
		".mcp.json":             `{"sentinel": {"command": "sentinel", "args": ["proxy"]}}`,
	}.writeTo(t, src)
	equal(t, "root above a folder's own settings", load(t, src).Root, filepath.Join(top, "app"))
	files{".cursor/mcp.json": standard}.writeTo(t, src)
	equal(t, "root with servers of its own", load(t, src).Root, src)
}

func TestFilesWithoutServers(t *testing.T) {
	equal(t, "servers", names(load(t, files{
		".vscode/settings.json": "// nothing yet", ".zed/settings.json": "", ".mcp.json": "{}",
		".codex/config.toml": "", "sentinel.yaml": "# nothing yet", ".cursor": "not a directory",
	}.writeTo(t, t.TempDir()))), "")
}

func TestBadFilesAreErrorsWithALine(t *testing.T) {
	const rule = "tools: {a: {rules: [{id: r,\n"
	for _, c := range []struct{ file, text, want string }{
		{".mcp.json", "{\n\"mcpServers\": {", "line 2"},
		{".mcp.json", "{}\n{}", "line 2"},
		{".mcp.json", "[]", "line 1: expected an object"},
		{".mcp.json", "{\"mcpServers\": {},\n\"mcpServers\": {}}", `line 2: duplicate key "mcpServers"`},
		{".mcp.json", "{\"mcpServers\": {\"a\": {},\n\"a\": {}}}", `line 2: duplicate key "a"`},
		{".mcp.json", "{\n\"mcpServers\": 1}", `line 2: "mcpServers" must be a map`},
		{".mcp.json", "{\"mcpServers\": {\n\"a\": \"node\"}}", `line 2: "mcpServers.a" must be a map`},
		{".mcp.json", "{\"a\": {\"command\": \"x\",\n\"args\": \"y\"}}", `line 2: "a.args" must be a list`},
		{".mcp.json", "{\"a\": {\"command\": \"x\", \"args\": [\nnull]}}", `line 2: "args" has an empty item`},
		{".mcp.json", "{\"a\": {\"command\": \"x\", \"env\": {\n\"A=B\": \"\"}}}", `line 2: "A=B" cannot be the name`},
		{".vscode/settings.json", "{\"mcp\": {\"servers\": {},\n\"servers\": {}}}", `line 2: duplicate key "servers"`},
		{".vscode/settings.json", "{\n\"mcp\": []}", `line 2: "mcp" must be a map`},
		{".roo/mcp.json", "{\"mcpServers\": {\"a\": {\n\"disabled\": \"no\"}}}",
			`line 2: "mcpServers.a.disabled" must be true or false`},
		{".codex/config.toml", "\n[mcp_servers.a", "line 2"},
		{".codex/config.toml", "[mcp_servers.a]\n[mcp_servers.a]", "line 2"},
		{".codex/config.toml", "\nmcp_servers = 1", `line 2: "mcp_servers" must be a map`},
		{".codex/config.toml", "[mcp_servers.a]\nurl = 'x'\nbearer_token_env_var = 'a b'", "line 3"},
		{".continue/mcpServers/a.yaml", "mcpServers:\n- command: x", "line 2: each server in a list needs a name"},
		{".continue/mcpServers/a.yaml", "- name: a", "line 1: the file must be a map"},
		{"sentinel.yaml", "servers:\n  a: {}\n  a: {}", "line 3"},
		{"sentinel.yaml", "servers:\n\ta: {}", "line 2"},
		{"sentinel.yaml", "timeout: 1s\n---\nservers: {}", "holds a second YAML document"},
		{"sentinel.yaml", "timeout: 1s\n---\n---\nservers: {}", "holds a second YAML document"},
		{"sentinel.yaml", "\nserver: {}", `line 2, column 1: unknown key "server"; did you mean "servers"?`},
		{"sentinel.yaml", "servers:\n  a:\n    args: [x]", `line 3: server "a" has "args" but no command`},
		{"sentinel.yaml", "servers:\n  a:\n    url: x\n    args: [x]", `line 4: server "a" has "args" but no command`},
		{"sentinel.yaml", "servers:\n  a:\n    url: x\n    env: {A: b}",
			`line 4: server "a" has "env" but no command or headersHelper`},
		{"sentinel.yaml", "servers:\n  a:\n    command: x\n    headers: {A: b}",
			`line 4: server "a" has "headers" but no url`},
		{"sentinel.yaml", "\ntimeout: 30", `line 2, column 10: "timeout" must be a duration`},
		{"sentinel.yaml", "tools:\n  a: {trusted_outpt: true}",
			`line 2, column 7: unknown key "trusted_outpt"; did you mean "trusted_output"?`},
		{"sentinel.yaml", "tools:\n  a: {declassify: {schema: iso_dat}}",
			`line 2, column 28: unknown schema "iso_dat"; did you mean "iso_date"?`},
		{"sentinel.yaml", "tools:\n  a: {trusted_output: true, declassify: {schema: iso_date}}",
			`line 2, column 29: "declassify" would check nothing`},
		{"sentinel.yaml", "servers: {a: {allow_tainted: [prompt]}}",
			`line 1, column 31: unknown channel "prompt"; did you mean "prompts"?`},
		{"sentinel.yaml", "config: {url_host: a}",
			`line 1, column 10: config: "url_host" is a word of the policy language`},
		{"sentinel.yaml", "config: {n: 0x10}", `line 1, column 13: write 0x10 as a plain decimal number`},
		{"sentinel.yaml", "config: {n: [1, a]}", `line 1, column 10: config: "n" must be text`},
		{"sentinel.yaml", rule + "deny_if: true}, {id: r, deny_if: true}]}}",
			`line 2, column 22: the tool has two rules`},
		{"sentinel.yaml", rule + "ask: true}]}}", `line 1: the rule "r" needs a "deny_if"`},
		{"sentinel.yaml", rule + `deny_if: "args.a == \"é\" or tru"}]}}`, `line 2, column 30: unknown name "tru"`},
		{"sentinel.yaml", rule + `deny_if: 'args.a >'}]}}`, `line 2, column 19: expected a value, not the end`},
		{"sentinel.yaml", "tools:\r\n a:\r\n  rules:\r\n  - id: r\r\n    deny_if: >-\r\n" +
			"      true or\r\n      true or no\r\n",
			`line 7, column 15: unknown name "no"`},
		{"sentinel.yaml", "tools:\n a: &a {rules: [{id: r, deny_if: no}]}\n A: {<<: *a}",
			`line 2, column 34: unknown name "no"`},
		{"sentinel.yaml", "\nfail_on: never", "line 2, column 10: fail_on"},
	} {
		_, err := project.Load(files{c.file: c.text}.writeTo(t, t.TempDir()))
		wantError(t, err, c.file+": "+c.want)
	}
}

func TestAnyShapeLoadsOrIsRefusedByName(t *testing.T) {
	dir := t.TempDir()
	key := rapid.SampledFrom(strings.Fields(
		"mcpServers servers mcp mcp.servers inputs command args env url headers type id default"))
	var value func(t *rapid.T, depth int) string
	value = func(t *rapid.T, depth int) string {
		switch shape := rapid.IntRange(0, depth).Draw(t, "shape"); shape {
		case 0:
			return rapid.SampledFrom([]string{`null`, `1`, `true`, `""`, `"${input:a}"`, `"${"`, `{}`, `[]`}).Draw(t, "leaf")
		case 1:
			return "[" + value(t, depth-1) + "]"
		default:
			return fmt.Sprintf("{%q: %s, %q: %s}", key.Draw(t, "key"), value(t, depth-1), key.Draw(t, "key"), value(t, depth-1))
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		file := rapid.SampledFrom([]string{
			".mcp.json", ".vscode/mcp.json", ".vscode/settings.json", ".gemini/settings.json",
			"opencode.json", "sentinel.yaml",
		}).Draw(t, "file")
		must(t, os.RemoveAll(dir))
		_, err := project.Load(files{file: value(t, 5)}.writeTo(t, dir))
		if err != nil && !strings.HasPrefix(err.Error(), file+": line 1") {
			t.Fatalf("%v", err)
		}
	})
}

func TestMissingConfigIsAnError(t *testing.T) {
	dir := t.TempDir()
	if _, err := project.Load(dir, filepath.Join(dir, "absent.json")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestAServerThatCannotStartHidesNoOther(t *testing.T) {
	for bad, want := range map[string]string{
		`{}`: "no command or url",
		`{"command": "x", "url": "https://a.test"}`:                  "more than one",
		`{"url": "https://a.test", "serverUrl": "https://b.test"}`:   `both "url" and "serverUrl"`,
		`{"type": "ws", "url": "wss://a.test"}`:                      "WebSocket",
		`{"url": "unix:///run/notes"}`:                               "not an http or https URL",
		`{"url": "https://a.test", "headers": {"a": "", "A": "2"}}`:  "sets the header A twice",
		`{"command": "${command:pick}"}`:                             "${command:pick}, which Sentinel cannot supply",
		`{"command": "${env:<token>}"}`:                              "which Sentinel cannot supply",
		`{"command": "node a.js | tee log"}`:                         `the rest in "args"`,
		`{"command": "x", "envFile": "${workspaceFolder}/gone.env"}`: "envFile cannot be read",
		`{"command": "x", "envFile": "bad.env"}`:                     "bad.env is not made of NAME=value lines",
	} {
		p := load(t, files{
			".vscode/mcp.json": `{"servers": {"bad": ` + bad + `, "notes": ` + entry + `}}`,
			"bad.env":          "A='open",
		}.writeTo(t, t.TempDir()))
		_, err := p.Server("bad").Expand()
		wantError(t, err, want)
		if err != nil && strings.Contains(err.Error(), p.Root) {
			t.Errorf("%v names the checkout", err)
		}
		equal(t, "the other server", commandLine(target(t, p.Server("notes"))), "node|server.js")
	}
}

func TestSettings(t *testing.T) {
	p := load(t, claude(entry).with("sentinel.yaml", `
fail_on: compatibility
timeout: 2m
servers:
  notes: {resources: true, timeout: 5s}
  recorded: {surface: surfaces/a.json}
  typed: {command: serve, args: [1.10, 010, 2026-01-02, true]}
  nowhere: {timeout: 1s}
`).writeTo(t, t.TempDir()))
	equal(t, "servers", names(p), "notes recorded typed")
	equal(t, "fail_on", p.Settings.FailOn, rules.Compatibility)
	equal(t, "resources", p.Server("notes").Resources, true)
	equal(t, "own timeout", p.Server("notes").Timeout, 5*time.Second)
	equal(t, "project's timeout", p.Server("typed").Timeout, 2*time.Minute)
	equal(t, "surface", target(t, p.Server("recorded")).File, filepath.Join(p.Root, "surfaces", "a.json"))
	equal(t, "scalars", commandLine(target(t, p.Server("typed"))), "serve|1.10|010|2026-01-02|true")
	if got := p.Unmatched(); len(got) != 1 || got[0] != (project.Unmatched{Name: "nowhere", Line: 8}) {
		t.Errorf("unmatched: %v", got)
	}
}
