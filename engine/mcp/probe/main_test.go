package probe_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sentinel/sentinel/engine/launch"
	"github.com/sentinel/sentinel/engine/mcp/probe"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/mcptest"
	"github.com/sentinel/sentinel/internal/mcptest/sdkpeer"
)

// The test binary is also the stdio servers.
func TestMain(m *testing.M) {
	switch os.Getenv("TEST_SERVER") {
	case "fake":
		mcptest.Main()
	case "sdk":
		sdkpeer.Main()
	default:
		state, err := os.MkdirTemp("", "sentinel-state")
		if err != nil {
			panic(err)
		}
		defer os.RemoveAll(state)
		os.Setenv("SENTINEL_STATE_DIR", state)
		m.Run()
	}
}

const notes = `{
  "serverInfo": {"name": "notes", "version": "3.1"},
  "capabilities": {"tools": {}, "prompts": {}, "resources": {}},
  "instructions": "Search first.",
  "tools": [
    {"name": "search", "inputSchema": {"type": "object", "maximum": 9007199254740993}, "x-unknown": {"Kept": null}},
    {"name": "add", "description": "", "annotations": {}, "execution": {"taskSupport": "optional"}},
    {"name": "add", "inputSchema": {"properties": {"a": {"type": "number", "x-mcp-header": ""}}}},
    null
  ],
  "prompts": [{"name": "summarise"}, {"name": "tidy"}],
  "resourceTemplates": [{"uriTemplate": "note://{id}"}]
}`

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func lines(t *testing.T, path string) []string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func serve(t *testing.T, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

func self(server string, args ...string) clients.Launch {
	path, _ := os.Executable()
	return clients.Launch{Command: path, Args: args, Env: map[string]string{"TEST_SERVER": server}}
}

// transport starts a fake server that serves the text, and says how to reach it.
type transport func(t *testing.T, text string, flags ...string) clients.Launch

func stdio(t *testing.T, text string, flags ...string) clients.Launch {
	return self("fake", append(flags, write(t, text))...)
}

func streamable(t *testing.T, text string, flags ...string) clients.Launch {
	return clients.Launch{URL: serve(t, mcptest.Handler(append(flags, write(t, text))...)) + "/mcp"}
}

func sse(t *testing.T, text string, flags ...string) clients.Launch {
	return clients.Launch{URL: serve(t, mcptest.Handler(append(flags, write(t, text))...)) + "/sse"}
}

// together runs all the cases at once. They spend their time waiting, and
// t.Parallel would admit only one for each core.
func together[Case any](t *testing.T, cases map[string]Case, test func(*testing.T, Case)) {
	t.Parallel()
	var running sync.WaitGroup
	for name, c := range cases {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, c) }) })
	}
	running.Wait()
}

var transports = map[string]transport{"stdio": stdio, "http": streamable, "sse": sse}

// result is the flag that makes the fake server answer a method with a result.
func result(method, text string) string {
	return "-reply=" + method + `={"jsonrpc":"2.0","id":$ID,"result":` + text + "}"
}

// refusal is the flag that makes the fake server answer a method with an error.
func refusal(method, text string) string {
	return "-reply=" + method + `={"jsonrpc":"2.0","id":$ID,"error":` + text + "}"
}

func target(t *testing.T, typed clients.Launch) *launch.Target {
	t.Helper()
	server := (&project.Project{Root: t.TempDir()}).Unconfigured("test", typed)
	target, err := launch.Prepare(server, launch.ByCommandLine(), launch.Options{State: state.Open()})
	if err != nil {
		t.Fatal(err)
	}
	return target
}

// wantSurface probes a server, which must declare exactly what the text does.
func wantSurface(t *testing.T, launch clients.Launch, opts probe.Options, text string) surface.Surface {
	t.Helper()
	want, err := surface.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	got, err := target(t, launch).Probe(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	if got.Root() != want.Root() || got.ServerVersion != want.ServerVersion {
		t.Errorf("got version %q with %v\nwant version %q with %v",
			got.ServerVersion, got.Items(), want.ServerVersion, want.Items())
	}
	return got
}

// wantError probes a server, which must fail with each of the phrases and no surface.
func wantError(t *testing.T, launch clients.Launch, opts probe.Options, phrases ...string) string {
	t.Helper()
	got, err := target(t, launch).Probe(t.Context(), opts)
	if err == nil || len(got.Items()) > 0 {
		t.Fatalf("got %v and error %v, want only an error with %q", got.Items(), err, phrases)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("got error %q, want %q in it", err, phrase)
		}
	}
	return err.Error()
}
