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

	"github.com/sentinel/sentinel/internal/mcptest/sdkpeer"
)

type protocolEra string

const (
	legacy protocolEra = "legacy"
	modern protocolEra = "modern"
)

// revisions gives the protocol revision that is tested in each era.
var revisions = map[protocolEra]string{legacy: "2025-11-25", modern: "2026-07-28"}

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
// runs, and returns its fingerprint.
func (p project) approveAndVerify(era protocolEra, tools int) string {
	p.t.Helper()
	p.run(0, "approve", "--yes")
	p.run(0, "verify", "--fail-on", "any")
	text, err := os.ReadFile(filepath.Join(p.dir, "sentinel.lock"))
	if err != nil {
		p.t.Fatal(err)
	}
	var lock struct {
		Servers map[string]struct {
			Era   protocolEra `json:"era"`
			Root  string      `json:"root"`
			Tools []struct{}  `json:"tools"`
		} `json:"servers"`
	}
	if err := json.Unmarshal(text, &lock); err != nil {
		p.t.Fatal(err)
	}
	s := lock.Servers["real"]
	if s.Era != era || len(s.Tools) != tools || s.Root == "" {
		p.t.Errorf("locked %d tools in the era %q under the root %q, want %d in %q", len(s.Tools), s.Era, s.Root, tools, era)
	}
	return s.Root
}
