package project_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/internal/hint"
)

func TestVariablesAreExpandedAsTheClientDoes(t *testing.T) {
	t.Setenv("BOOK", "main")
	t.Setenv("EMPTY", "")
	t.Setenv("TRICK", "${BOOK}")
	home, err := os.UserHomeDir()
	must(t, err)
	root := filepath.Join(t.TempDir(), "app")
	const every = "$BOOK ${BOOK} ${env:BOOK} {env:BOOK}"
	for _, c := range []struct{ file, written, stored, value string }{
		{".mcp.json", every, "$BOOK ${BOOK} $${env:BOOK} {env:BOOK}", "$BOOK main ${env:BOOK} {env:BOOK}"},
		{".gemini/settings.json", every, "${BOOK} ${BOOK} $${env:BOOK} {env:BOOK}", "main main ${env:BOOK} {env:BOOK}"},
		{".cursor/mcp.json", every, "$BOOK $${BOOK} ${BOOK} {env:BOOK}", "$BOOK ${BOOK} main {env:BOOK}"},
		{".vscode/mcp.json", every, "$BOOK $${BOOK} ${BOOK} {env:BOOK}", "$BOOK ${BOOK} main {env:BOOK}"},
		{"opencode.json", every, "$BOOK $${BOOK} $$${BOOK} ${BOOK}", "$BOOK ${BOOK} $main main"},
		{".zed/settings.json", every, "$BOOK $${BOOK} $${env:BOOK} {env:BOOK}", every},
		{"sentinel.yaml", every + " $${BOOK}", "$BOOK ${BOOK} ${BOOK} {env:BOOK} $${BOOK}",
			"$BOOK main main {env:BOOK} ${BOOK}"},
		{".mcp.json", "${NOTES_NONE:-a}${EMPTY:-b}${TRICK}", "${NOTES_NONE:-a}${EMPTY:-b}${TRICK}", "a${BOOK}"},
		{".mcp.json", "${CLAUDE_PLUGIN_ROOT}", "${CLAUDE_PLUGIN_ROOT}", root},
		{".mcp.json", "${NOTES_PWD:-.}", "${NOTES_PWD:-.}", "."},
		{".cursor/mcp.json", "${workspaceFolder}${/}${workspaceFolderBasename}",
			"${workspaceFolder}${pathSeparator}${workspaceFolderBasename}", filepath.Join(root, "app")},
		{".vscode/mcp.json", "~/notes", "${userHome}/notes", home + "/notes"},
		{".vscode/mcp.json", "${localEnv:NOTES_NONE:a}", "${NOTES_NONE:-a}", "a"},
		{"opencode.json", "{file:book.txt}", "${file:book.txt}", "drafts"},
	} {
		must(t, os.RemoveAll(root))
		config := declaring(c.file, `{"command": "x", "args": [`+quoted(c.written)+`]}`)
		s := notesIn(t, config.with("book.txt", "drafts\n").writeTo(t, root))
		equal(t, c.file+" stored", s.Launch.Args[0], c.stored)
		equal(t, c.file+" expanded", target(t, s).Command.Args[0], c.value)
	}
}

func TestTextWithoutVariablesReachesTheServerUnchanged(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		arg := rapid.StringMatching(`(\$|\{|\}|:-|A|key=| |\x00){0,10}`).Draw(t, "arg")
		p := load(t, declaring(".zed/settings.json", `{"command": "x", "args": [`+quoted(arg)+`]}`).writeTo(t, dir))
		typed := p.Unconfigured("typed", clients.Launch{Command: "x", Args: []string{arg}})
		for _, s := range []*project.Server{p.Servers[0], typed} {
			if got := target(t, s).Command.Args[0]; got != arg {
				t.Fatalf("%s got %q", s.Name, got)
			}
		}
	})
}

func TestMissingVariablesAreNamed(t *testing.T) {
	for want, f := range map[string]files{
		"the variables NOTES_A, NOTES_B are not set": claude(
			`{"command": "x", "env": {"A": "${NOTES_A}"}, "args": ["${NOTES_B}${NOTES_A}"]}`),
		"the variable NOTES_URL is not set": claude(`{"url": "${NOTES_URL}"}`),
		"the variable SENTINEL_INPUT_API_KEY (for ${input:api-key}) is not set": declaring(".vscode/mcp.json",
			`{"command": "${input:api-key}"}`),
	} {
		_, err := f.notes(t).Expand()
		if !strings.HasPrefix(hint.Of(err), "export ") || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	_, err := declaring("opencode.json", `{"command": ["x", "{file:gone.txt}"]}`).notes(t).Expand()
	wantError(t, err, "the file for ${file:gone.txt} cannot be read")
}

func TestInputs(t *testing.T) {
	const inputs, notes = `[{"id": "book", "default": "main"}]`, `{"notes": {"command": "${input:book}"}}`
	for file, text := range map[string]string{
		".vscode/mcp.json":      `{"inputs": ` + inputs + `, "servers": ` + notes + `}`,
		".vscode/settings.json": `{"mcp.inputs": ` + inputs + `, "mcp.servers": ` + notes + `}`,
		"a.code-workspace":      `{"settings": {"mcp": {"inputs": ` + inputs + `, "servers": ` + notes + `}}}`,
	} {
		t.Run(file, func(t *testing.T) {
			s := files{file: text}.notes(t)
			equal(t, "stored", s.Launch.Inputs["book"], "main")
			equal(t, "default", commandLine(target(t, s)), "main")
			t.Setenv("SENTINEL_INPUT_BOOK", "drafts")
			equal(t, "given", commandLine(target(t, s)), "drafts")
		})
	}
}

func TestChildEnvironment(t *testing.T) {
	for _, name := range []string{
		"PATH", "HTTPS_PROXY", "NODE_EXTRA_CA_CERTS", "LANG", "GITHUB_TOKEN", "NODE_OPTIONS", "PASSED",
	} {
		t.Setenv(name, "outer")
	}
	wantEnv(t, target(t, files{".codex/config.toml": "[mcp_servers.notes]\ncommand = 'x'\n" +
		"env_vars = [{name = 'PASSED'}, 'NOTES_NONE']\nenv = {LANG = 'own'}"}.notes(t)),
		map[string]string{
			"PATH": "outer", "HTTPS_PROXY": "outer", "NODE_EXTRA_CA_CERTS": "outer", "PASSED": "outer", "LANG": "own",
			"GITHUB_TOKEN": unset, "NODE_OPTIONS": unset, "NOTES_NONE": unset, "CLAUDE_PROJECT_DIR": unset,
		})
	wantEnv(t, target(t, declaring(".vscode/mcp.json",
		`{"command": "x", "envFile": ".env", "env": {"PATH": "bin", "LANG": null, "A": 1}}`).
		with(".env", "\ufeffA=file\r\nexport B=\"$PATH x\" # remark\r\nC=\r\n").notes(t)),
		map[string]string{
			"PATH": "outer" + string(os.PathListSeparator) + "bin", "LANG": unset, "A": "1", "B": "$PATH x", "C": "",
		})
	started := target(t, claude(entry).notes(t))
	wantEnv(t, started, map[string]string{"CLAUDE_PROJECT_DIR": started.Command.Dir})
}

func TestCommandLines(t *testing.T) {
	long := strings.Repeat("a", 300)
	for written, want := range map[string]string{
		`{"command": "node  server.js"}`:                           "node|server.js",
		`{"command": "node ` + long + `"}`:                         "node|" + long,
		`{"command": "node ${NOTES_NONE:-my server.js}"}`:          "node|my server.js",
		`{"command": "./my server"}`:                               "./my server",
		`{"command": "cmd", "args": ["/c", "npx", "-y", "a"]}`:     "npx|-y|a",
		`{"command": "C:\\Windows\\CMD.EXE", "args": ["/C", "a"]}`: "a",
		`{"command": "cmd", "args": ["/d", "/s", "/c", "npx"]}`:    "npx",
		`{"command": "cmd", "args": ["/c", "a", "&&", "b"]}`:       "cmd|/c|a|&&|b",
	} {
		equal(t, written, commandLine(target(t, claude(written).with("my server", "").notes(t))), want)
	}
}

func TestWorkingDirectoryStartsAtTheRoot(t *testing.T) {
	root := declaring(".vscode/mcp.json", `{"command": "x", "cwd": "tools"}`).writeTo(t, t.TempDir())
	equal(t, "dir", target(t, notesIn(t, root)).Command.Dir, filepath.Join(root, "tools"))
}
