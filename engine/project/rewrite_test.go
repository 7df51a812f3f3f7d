package project_test

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sentinel/sentinel/engine/project"
)

// pinned prepares to give the first argument "notes" of the server notes a version.
func pinned(t *testing.T, dir string) (*project.Rewrite, error) {
	s := load(t, dir).Server("notes")
	was := target(t, s).Command.Args
	args := slices.Clone(was)
	args[slices.Index(args, "notes")] = "notes@1.2.3"
	return s.Rewrite(was, args)
}

func TestRewriteChangesNoOtherByte(t *testing.T) {
	// In each text, ^ marks where the version belongs.
	for name, c := range map[string]struct {
		file, text string
		utf16      bool
	}{
		"comments": {file: ".vscode/mcp.json", text: "\ufeff// notes\r\n{\"servers\": {\r\n" +
			"\t\"other\": {\"command\": \"npx\", \"args\": [\"notes\"]},\r\n" +
			"\t\"notes\": {\"command\": \"npx\", \"args\": [ /* \"notes\" */ \"notes^\",  \"notes\", ],},\r\n}} // end"},
		"UTF-16": {file: ".mcp.json",
			text: `{"mcpServers": {"notes": {"command": "cmd", "args": ["/c", "npx", "notes^", "é"]}}}`, utf16: true},
		"one string": {file: ".mcp.json", text: `{"mcpServers": {"notes": {"command": "npx  -y notes^ notes"}}}`},
		"one list":   {file: "opencode.json", text: `{"mcp": {"notes": {"type": "local", "command": ["npx", "notes^"]}}}`},
		"TOML": {file: ".codex/config.toml",
			text: "[mcp_servers.notes] # notes\ncommand = 'npx'\nargs = [\n  'notes^', # notes\n]\n"},
		"YAML": {file: "sentinel.yaml",
			text: "servers:\n  notes:   # notes\n    command: npx\n    args:\n    - -y\n    - notes^  # notes\n"},
		"YAML list": {file: ".continue/mcpServers/a.yaml",
			text: "mcpServers:\r\n- {name: notes, command: npx, args: [notes^]}\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			spelled := func(version string) string {
				text := strings.Replace(c.text, "^", version, 1)
				if c.utf16 {
					text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
				}
				return text
			}
			dir := files{c.file: spelled("")}.writeTo(t, t.TempDir())
			r, err := pinned(t, dir)
			must(t, err)
			must(t, r.Apply())
			got, err := os.ReadFile(filepath.Join(dir, c.file))
			must(t, err)
			equal(t, "file", string(got), spelled("@1.2.3"))
			equal(t, "launch", load(t, dir).Server("notes").Launch.String(), r.Server.Launch.String())
		})
	}
}

func TestRewriteRefuses(t *testing.T) {
	for want, f := range map[string]files{
		"a variable":            claude(`{"command": "npx", "args": ["${SENTINEL_UNSET:-notes}"]}`),
		"with escape sequences": claude(`{"command": "npx", "args": ["n\u006ftes"]}`),
		"shared with": {"sentinel.yaml": "servers:\n  notes: {command: npx, args: &a [notes]}\n" +
			"  other: {command: npx, args: *a}\n"},
	} {
		_, err := pinned(t, f.writeTo(t, t.TempDir()))
		wantError(t, err, want)
	}
}

func TestRewriteReadsTheFileAgain(t *testing.T) {
	dir := claude(`{"command": "npx", "args": ["notes"]}`).writeTo(t, t.TempDir())
	r, err := pinned(t, dir)
	must(t, err)
	claude(`{"command": "node", "args": ["notes"]}`).writeTo(t, dir)
	wantError(t, r.Apply(), "has changed")
}

func TestRewriteKeepsLinksAndModes(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links need a privilege")
	}
	dir := claude(`{"command": "npx", "args": ["notes"]}`).with(".cursor/keep", "").writeTo(t, t.TempDir())
	file, link := filepath.Join(dir, ".mcp.json"), filepath.Join(dir, ".cursor/mcp.json")
	must(t, os.Chmod(file, 0o640))
	must(t, os.Symlink(file, link))
	r, err := pinned(t, dir)
	must(t, err)
	must(t, r.Apply())
	_, err = os.Readlink(link)
	must(t, err)
	info, err := os.Stat(file)
	must(t, err)
	equal(t, "mode", info.Mode(), 0o640)
	equal(t, "arguments", notesIn(t, dir).Launch.Args[0], "notes@1.2.3")
}
