//go:build interop

package interop

import (
	"bytes"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/internal/surface"
	"github.com/sentinel/sentinel/internal/mcptest/sdkpeer"
)

var (
	scratch  string // a directory that lasts for the whole run
	sentinel string // the path of the binary
)

func TestMain(m *testing.M) {
	if os.Getenv("TEST_SERVER") == "sdk" {
		sdkpeer.Main()
		return
	}
	if os.Getenv("MCP_CONFORMANCE_SCENARIO") != "" {
		if err := conformanceClient(os.Args[len(os.Args)-1]); err != nil {
			log.Fatal(err)
		}
		return
	}
	var err error
	if scratch, err = os.MkdirTemp("", "sentinel-interop"); err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(scratch)
	sentinel = filepath.Join(scratch, "sentinel.exe") // Windows needs the extension, and no other system minds it
	if out, err := exec.Command("go", "build", "-o", sentinel, "..").CombinedOutput(); err != nil {
		log.Panicf("go build: %v\n%s", err, out)
	}
	m.Run()
}

// server is an entry of .mcp.json.
type server struct {
	Type    string            `json:"type,omitzero"`
	URL     string            `json:"url,omitzero"`
	Command string            `json:"command,omitzero"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
}

// project is a directory whose only set-up is a config.
type project struct {
	t   *testing.T
	dir string
}

func newProject(t *testing.T, s server) project {
	return newProjectOf(t, map[string]server{"real": s})
}

func newProjectOf(t *testing.T, servers map[string]server) project {
	p := project{t, t.TempDir()}
	config, _ := json.Marshal(map[string]map[string]server{"mcpServers": servers})
	if err := os.WriteFile(filepath.Join(p.dir, ".mcp.json"), config, 0o600); err != nil {
		t.Fatal(err)
	}
	return p
}

// run returns the output of sentinel, which must exit with the status.
func (p project) run(status int, args ...string) []byte {
	p.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(p.t.Context(), sentinel, append([]string{"-C", p.dir}, args...)...)
	cmd.Dir, cmd.Stderr, cmd.Env = p.dir, &stderr, append(os.Environ(), "SENTINEL_STATE_DIR="+p.t.TempDir())
	stdout, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != status {
		p.t.Fatalf("sentinel %q: got %v, want status %d\n%s%s", args, err, status, stdout, &stderr)
	}
	return stdout
}

func (p project) read(name string) []byte {
	p.t.Helper()
	text, err := os.ReadFile(filepath.Join(p.dir, name))
	if err != nil {
		p.t.Fatal(err)
	}
	return text
}

// approveAndVerify locks the server, checks that nothing at all drifts between
// runs, and returns what it declares.
func (p project) approveAndVerify(era surface.Era, tools int) surface.Surface {
	p.t.Helper()
	p.run(0, "approve", "--yes")
	p.run(0, "verify", "--fail-on", "any")
	s, err := surface.Parse(p.run(0, "probe", "real", "--format", "json"))
	if err != nil {
		p.t.Fatal(err)
	}
	if got := len(s.List(surface.Tools)); s.Era() != era || got != tools {
		p.t.Errorf("locked %d tools in the era %q, want %d in %q", got, s.Era(), tools, era)
	}
	return s
}
