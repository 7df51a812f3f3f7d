package project_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/project"
)

// files maps slash-separated paths to contents.
type files map[string]string

// failer is a *testing.T or a *rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func (f files) writeTo(t failer, dir string) string {
	t.Helper()
	for name, text := range f {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func load(t failer, dir string, configs ...string) *project.Project {
	t.Helper()
	p, err := project.Load(dir, configs...)
	must(t, err)
	return p
}

// notesIn returns the only server in dir, which must be called notes.
func notesIn(t failer, dir string, configs ...string) *project.Server {
	t.Helper()
	p := load(t, dir, configs...)
	if names(p) != "notes" {
		t.Fatalf("servers: %q, want only notes", names(p))
	}
	return p.Servers[0]
}

func (f files) notes(t *testing.T) *project.Server {
	t.Helper()
	return notesIn(t, f.writeTo(t, t.TempDir()))
}

func names(p *project.Project) string {
	var all []string
	for _, s := range p.Servers {
		all = append(all, s.Name)
	}
	return strings.Join(all, " ")
}

// declaring declares the server notes in a client's JSON file.
func declaring(file, entry string) files {
	key := map[string]string{
		".vscode/mcp.json":   "servers",
		"opencode.json":      "mcp",
		".zed/settings.json": "context_servers",
		"sentinel.yaml":      "servers",
	}[file]
	if key == "" {
		key = "mcpServers"
	}
	return files{file: `{"` + key + `": {"notes": ` + entry + `}}`}
}

func claude(entry string) files { return declaring(".mcp.json", entry) }

func (f files) with(name, text string) files {
	f[name] = text
	return f
}

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

func target(t failer, s *project.Server) *project.Expansion {
	t.Helper()
	target, err := s.Expand()
	must(t, err)
	return target
}

func commandLine(target *project.Expansion) string {
	return strings.Join(append([]string{target.Command.Name}, target.Command.Args...), "|")
}

const unset = "(unset)"

func wantEnv(t *testing.T, target *project.Expansion, want map[string]string) {
	t.Helper()
	for name, value := range want {
		got := unset
		for _, entry := range target.Command.Env {
			if rest, ok := strings.CutPrefix(entry, name+"="); ok {
				got = rest
			}
		}
		equal(t, name, got, value)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error:\n got %v\nwant %s", err, want)
	}
}
