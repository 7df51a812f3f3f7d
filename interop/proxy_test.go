//go:build interop

package interop

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const inspector = "@modelcontextprotocol/inspector@2.12.0"

// TestClientsThroughProxy has real clients call two real servers, both legacy,
// through one proxy. Over HTTP, all the clients share one process.
func TestClientsThroughProxy(t *testing.T) {
	t.Parallel()
	files := t.TempDir()
	p := newProjectOf(t, map[string]server{
		"everything": {Command: "node", Args: []string{installed(t, everything, "dist/index.js"), "stdio"}},
		"filesystem": {Command: "node", Args: []string{installed(t, filesystem, "dist/index.js"), files}},
	})
	p.run(0, "approve", "--yes")
	shared := p.listen()
	for name, connect := range map[string]func(*testing.T, route, protocolEra) caller{
		"inspector": connectInspector,
		"go sdk":    func(t *testing.T, r route, era protocolEra) caller { return connectSDK(t, r, era) },
	} {
		for era := range revisions {
			for transport, tap := range map[string]func(t *testing.T, record string) route{
				"stdio": p.tapStdio,
				"http":  func(t *testing.T, record string) route { return tapHTTP(t, shared, record) },
			} {
				t.Run(name+"/"+string(era)+"/"+transport, func(t *testing.T) {
					word, note, record := rand.Text(), filepath.Join(files, rand.Text()), filepath.Join(t.TempDir(), "sent")
					if err := os.WriteFile(note, []byte(word), 0o600); err != nil {
						t.Fatal(err)
					}
					call := connect(t, tap(t, record), era)
					wantText(t, call("echo", map[string]string{"message": word}), "Echo: "+word)
					wantText(t, call("read_text_file", map[string]string{"path": note}), word)
					wantEra(t, record, era, 2)
				})
			}
		}
	}
}

func TestRootsReachALegacyServer(t *testing.T) {
	t.Parallel()
	p := newProject(t, server{Command: "node", Args: []string{installed(t, everything, "dist/index.js"), "stdio"}})
	p.run(0, "approve", "--yes")
	url := p.listen()
	for era := range revisions {
		t.Run(string(era), func(t *testing.T) {
			call := connectSDK(t, route{url: url}, era, "file:///notes")
			got, _ := json.Marshal(call("get-roots-list", map[string]string{}))
			if !bytes.Contains(got, []byte("file:///notes")) {
				t.Errorf("got %s, want the client's root", got)
			}
			// The server asks by itself a moment after its start, and its tool repeats the last answer.
			time.Sleep(time.Second)
			got, _ = json.Marshal(call("get-roots-list", map[string]string{}))
			if !bytes.Contains(got, []byte("file:///notes")) {
				t.Errorf("later, got %s, want the client's root", got)
			}
		})
	}
}

// listen starts the project's proxy on loopback and returns its URL.
func (p project) listen() string {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), sentinel, "-C", p.dir, "proxy", "--listen", "127.0.0.1:0")
	cmd.Env = append(os.Environ(), "SENTINEL_STATE_DIR="+p.t.TempDir())
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 10*time.Second
	stderr, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	var said strings.Builder
	lines := bufio.NewScanner(io.TeeReader(stderr, &said))
	address, listening := "", false
	for !listening && lines.Scan() {
		address, listening = strings.CutPrefix(lines.Text(), "sentinel: listening at ")
	}
	rest := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(stderr)
		rest <- text
	}()
	p.t.Cleanup(func() {
		_ = cmd.Wait()
		p.t.Logf("the proxy said:\n%s%s", &said, <-rest)
	})
	if !listening {
		p.t.Fatal("the proxy did not listen")
	}
	return address
}

// route leads to a proxy, and adds what the client sends to a file. A client
// may fall back to another era than it was asked for, and only that file tells.
type route struct {
	command []string
	url     string
}

func (p project) tapStdio(t *testing.T, record string) route {
	// The shell records each line before the proxy can answer it.
	const script = `while IFS= read -r line; do printf '%s\n' "$line" >>"$1"; printf '%s\n' "$line"; done | ` +
		`SENTINEL_STATE_DIR=$2 "$3" -C "$4" proxy`
	return route{command: []string{"sh", "-c", script, "sh", record, t.TempDir(), sentinel, p.dir}}
}

func tapHTTP(t *testing.T, address, record string) route {
	target, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	file, err := os.OpenFile(record, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	relay := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.URL.Path = target.Path
	}}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the proxy refuses a part of one
		if _, err := file.Write(slices.Concat(body, []byte("\n"))); err != nil {
			t.Error(err)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		relay.ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	return route{url: web.URL + target.Path}
}

// wantEra checks that a client made so many calls, all at the era's revision.
func wantEra(t *testing.T, record string, era protocolEra, calls int) {
	t.Helper()
	sent, err := os.ReadFile(record)
	if err != nil {
		t.Fatal(err)
	}
	var handshake string
	var spoken []string
	for line := range bytes.Lines(sent) {
		var m struct {
			Method string `json:"method"`
			Params struct {
				Version string `json:"protocolVersion"`
				State   string `json:"requestState"` // of a further round
				Meta    struct {
					Version string `json:"io.modelcontextprotocol/protocolVersion"`
				} `json:"_meta"`
			} `json:"params"`
		}
		if err := json.Unmarshal(line, &m); err != nil && len(bytes.TrimSpace(line)) > 0 {
			t.Fatalf("%v in %s", err, line)
		}
		switch m.Method {
		case "initialize":
			handshake = m.Params.Version
		case "tools/call": // a legacy call has only the first, and a modern one only the second
			if m.Params.State == "" {
				spoken = append(spoken, handshake+m.Params.Meta.Version)
			}
		}
	}
	want := slices.Repeat([]string{revisions[era]}, calls)
	if !slices.Equal(spoken, want) || (handshake != "") != (era == legacy) {
		t.Errorf("calls were made at %q, want %q. The client sent:\n%s", spoken, want, sent)
	}
}

func wantText(t *testing.T, result *mcp.CallToolResult, want string) {
	t.Helper()
	if !result.IsError && len(result.Content) == 1 {
		if content, ok := result.Content[0].(*mcp.TextContent); ok && content.Text == want {
			return
		}
	}
	got, _ := json.Marshal(result)
	t.Errorf("got %s, want the text %q", got, want)
}

// caller calls a tool through the proxy.
type caller func(tool string, arguments map[string]string) *mcp.CallToolResult

func connectInspector(t *testing.T, r route, era protocolEra) caller {
	script, target := installed(t, inspector, "clients/launcher/build/index.js"), r.command
	if r.url != "" {
		target = []string{r.url}
	}
	return func(tool string, arguments map[string]string) *mcp.CallToolResult {
		text, _ := json.Marshal(arguments)
		cmd := exec.CommandContext(t.Context(), "node", slices.Concat([]string{script, "--cli"}, target, []string{
			"--", "--protocol-era", string(era), "--format", "json", "--connect-timeout", "60000",
			"--method", "tools/call", "--tool-name", tool, "--tool-args-json", string(text),
		})...)
		var stderr bytes.Buffer
		cmd.Stderr, cmd.Env = &stderr, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()} // it keeps files there
		stdout, err := cmd.Output()
		var out struct {
			Result mcp.CallToolResult `json:"result"`
		}
		if err == nil {
			err = json.Unmarshal(stdout, &out)
		}
		if err != nil {
			t.Fatalf("%s: %v\n%s%s", tool, err, stdout, &stderr)
		}
		return &out.Result
	}
}

func connectSDK(t *testing.T, r route, era protocolEra, roots ...string) caller {
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: r.url}
	if r.url == "" {
		cmd := exec.Command(r.command[0], r.command[1:]...)
		cmd.Stderr = t.Output()
		transport = &mcp.CommandTransport{Command: cmd}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "interop", Version: "1"}, nil)
	for _, uri := range roots {
		client.AddRoots(&mcp.Root{URI: uri}) //nolint:staticcheck // deprecated, and still relayed
	}
	session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revisions[era]})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := session.Close(); err != nil {
			t.Errorf("closing: %v", err)
		}
	})
	if got := session.InitializeResult().ProtocolVersion; got != revisions[era] {
		t.Errorf("the proxy agreed on %s, want %s", got, revisions[era])
	}
	return func(tool string, arguments map[string]string) *mcp.CallToolResult {
		list, err := session.ListTools(t.Context(), nil)
		if err != nil || !slices.ContainsFunc(list.Tools, func(listed *mcp.Tool) bool { return listed.Name == tool }) {
			t.Fatalf("%s is not listed: error %v", tool, err)
		}
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
		if err != nil {
			t.Fatalf("%s: %v", tool, err)
		}
		return result
	}
}
