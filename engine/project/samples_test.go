package project_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/project"
)

// TestSampleConfigs holds the sample projects that may lie beside the
// repository to the results that their README states.
func TestSampleConfigs(t *testing.T) {
	const samples = "../../../shared/configs"
	dirs, err := os.ReadDir(samples)
	if err != nil {
		t.Skip("no sample configs beside the repository")
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "NOTES_") {
			t.Setenv(name, "")
			must(t, os.Unsetenv(name))
		}
	}
	type values = map[string]string
	// The zero result is "node server.js", started in the root.
	results := map[string]struct {
		http, disabled, absolute, none bool
		env, headers                   values
		line, moreSources              int
		err                            string
	}{
		"claude-basic": {}, "claude-bare-root": {}, "vscode-settings": {}, "vscode-devcontainer": {},
		"cursor-one-string": {}, "zed-flat": {}, "kiro-extra-keys": {}, "copilot-local": {},

		"claude-defaults": {env: values{"NOTES_TOKEN": ""}},
		"claude-bom-crlf": {line: 3},
		"claude-http":     {http: true, headers: values{"X-Notes-Team": "docs"}},
		"vscode-jsonc":    {line: 6},
		"vscode-inputs":   {env: values{"NOTES_BOOK": "main"}},
		"vscode-envfile": {absolute: true, env: values{
			"NOTES_LIMIT": "25", "NOTES_BOOK": "main", "NOTES_TITLE": "Team notes", "NOTES_DEBUG": unset,
		}},
		"cursor-url":         {http: true},
		"gemini-comments":    {env: values{"NOTES_PATH": os.Getenv("PATH")}},
		"gemini-httpurl":     {http: true},
		"codex-stdio":        {env: values{"NOTES_TEMPLATE": "${title}", "NOTES_TOKEN": unset}},
		"codex-http":         {http: true, headers: values{"X-Notes-Team": "docs"}},
		"opencode-v1":        {env: values{"NOTES_PATH": os.Getenv("PATH")}},
		"opencode-v2-remote": {http: true},
		"roo-disabled":       {disabled: true},
		"two-clients":        {moreSources: 1},
		"no-servers":         {none: true},
		"bad-truncated":      {err: ".vscode/mcp.json: line 4"},
		"bad-duplicate":      {err: `.mcp.json: line 4: duplicate key "notes"`},
	}
	for _, dir := range dirs {
		if !dir.IsDir() {
			continue
		}
		t.Run(dir.Name(), func(t *testing.T) {
			want, ok := results[dir.Name()]
			if !ok {
				t.Fatal("no result is stated for this sample")
			}
			root := t.TempDir()
			must(t, os.CopyFS(root, os.DirFS(filepath.Join(samples, dir.Name()))))
			if want.err != "" {
				_, err := project.Load(root)
				wantError(t, err, want.err)
				return
			}
			if want.none {
				equal(t, "servers", names(load(t, root)), "")
				return
			}
			s := notesIn(t, root)
			equal(t, "disabled", s.Disabled, want.disabled)
			equal(t, "sources", len(s.Sources), 1+want.moreSources)
			equal(t, "checkout in the launch", strings.Contains(s.Launch.String(), root), false)
			if want.line != 0 {
				equal(t, "line", s.Sources[0].Line, want.line)
			}
			started := target(t, s)
			if want.http {
				equal(t, "url", started.URL, "http://127.0.0.1:8931/mcp")
				equal(t, "sse", started.SSE, false)
				equal(t, "headers", len(started.Header), len(want.headers))
				for name, value := range want.headers {
					equal(t, name, started.Header.Get(name), value)
				}
				return
			}
			script := "server.js"
			if want.absolute {
				script = root + "/server.js"
			}
			equal(t, "command", commandLine(started), "node|"+script)
			equal(t, "dir", started.Command.Dir, root)
			wantEnv(t, started, want.env)
		})
	}
}
