package proxy_test

// The harness: a project (here), its scripted servers (server_test.go), raw
// clients (client_test.go) and the messages between them (message_test.go).
//
//	p := newProject(t)
//	notes := p.server("notes", legacy, overStdio, tool("search", "Search the notes."))
//	p.configure("on_safe_drift: serve_approved")
//	p.approve()
//	c := p.connect(modern, overHTTP)
//	wantServed(t, c.call("search", `{"query":"x"}`))
//	notes.got.await(method("tools/call"))
//
// None of it shares code with the proxy's wire layer.

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/proxy"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/logtext"
)

const pipeCommand = "pipe"

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == pipeCommand {
		pipe(os.Args[2])
	}
	state, err := os.MkdirTemp("", "sentinel-state")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(state)
	// These tests mostly wait, so many can run at once.
	if err := errors.Join(os.Setenv("SENTINEL_STATE_DIR", state), flag.Set("test.parallel", "8")); err != nil {
		panic(err)
	}
	m.Run()
}

// pipe is the process of a stdio server. It joins its streams to the script, which runs in the test.
func pipe(port string) {
	conn, err := net.Dial("tcp", "127.0.0.1:"+port)
	if err != nil {
		syscall.Exit(1)
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(os.Stdout, conn)
	syscall.Exit(0) // under the race detector, os.Exit waits for a second
}

type era string

const (
	legacy era = "2025-11-25"
	modern era = "2026-07-28"
)

type transport string

const (
	overStdio transport = "stdio"
	overHTTP  transport = "http"
)

// route is how a client or a server is connected.
type route struct {
	era era
	via transport
}

func (r route) String() string {
	return map[era]string{legacy: "legacy", modern: "modern"}[r.era] + "-" + string(r.via)
}

var routes = []route{{legacy, overStdio}, {legacy, overHTTP}, {modern, overStdio}, {modern, overHTTP}}

// eachRoute runs a test for both eras over both transports.
func eachRoute(t *testing.T, test func(*testing.T, route)) {
	t.Parallel()
	for _, r := range routes {
		t.Run(r.String(), func(t *testing.T) {
			t.Parallel()
			test(t, r)
		})
	}
}

// eachPair runs a test for every kind of client with every kind of server.
func eachPair(t *testing.T, test func(t *testing.T, client, server route)) {
	eachRoute(t, func(t *testing.T, client route) {
		for _, server := range routes {
			t.Run("to-"+server.String(), func(t *testing.T) { test(t, client, server) })
		}
	})
}

// fixture is a directory with a sentinel.yaml. Set its fields before connecting.
type fixture struct {
	t       *testing.T
	dir     string
	options proxy.Options
	log     *inbox // what its proxies told a person, as the raw text of messages

	mu       sync.Mutex
	entries  []string
	settings string
	lastRun  string
}

func newProject(t *testing.T) *fixture {
	p := &fixture{t: t, dir: t.TempDir(), log: newInbox(t, "the log")}
	p.options = proxy.Options{
		State: state.Open(), Version: "test", Recheck: time.Hour,
		Log: logtext.New(func(text, _ string) { p.log.add(message{raw: text}) }),
	}
	p.options.SetServerTimeout(hung)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(p.log)
		}
	})
	return p
}

// declare adds a server to sentinel.yaml, or replaces it. entry is the inside of a YAML flow mapping.
func (p *fixture) declare(name, entry string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	start := fmt.Sprintf("  %s: {", name)
	var entries []string
	for _, other := range p.entries {
		if !strings.HasPrefix(other, start) {
			entries = append(entries, other)
		}
	}
	p.entries = append(entries, start+entry+"}\n")
	p.save()
}

// configure sets all of sentinel.yaml but its servers.
func (p *fixture) configure(yaml string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.settings = yaml
	p.save()
}

func (p *fixture) save() {
	settings := p.settings + "\n"
	if !strings.Contains(settings, "tools:") && !strings.Contains(settings, "default_policy:") {
		settings += "default_policy: false\n" // a test of the default policy asks for it
	}
	p.write("sentinel.yaml", "servers:\n"+strings.Join(p.entries, "")+settings)
}

func (p *fixture) path(name string) string { return filepath.Join(p.dir, name) }

// write replaces a file at once, since a proxy may be reading it.
func (p *fixture) write(name, text string) {
	p.t.Helper()
	check(p.t, os.WriteFile(p.path(name+".new"), []byte(text), 0o600))
	check(p.t, os.Rename(p.path(name+".new"), p.path(name)))
}

func (p *fixture) read(name string) string {
	p.t.Helper()
	data, err := os.ReadFile(p.path(name))
	check(p.t, err)
	return string(data)
}

func (p *fixture) gate() *gate.Gate {
	p.t.Helper()
	g, err := gate.Open(p.dir, gate.Options{State: state.Open()})
	check(p.t, err)
	return g
}

// approve agrees to everything, with a reason, and returns the findings that were put to the reviewer.
func (p *fixture) approve(targets ...string) []finding.Finding {
	p.t.Helper()
	return p.review(gate.Decision{Approve: true, Reason: "a test"}, targets...)
}

func (p *fixture) review(decision gate.Decision, targets ...string) (shown []finding.Finding) {
	p.t.Helper()
	report, err := p.gate().Approve(p.t.Context(), targets, gate.Reviewer{
		Launch: func(finding.Finding) (bool, error) { return true, nil },
		Changes: func(_ string, found []finding.Finding) (gate.Decision, error) {
			shown = append(shown, found...)
			return decision, nil
		},
	})
	check(p.t, err)
	if len(report.Incomplete) > 0 {
		p.t.Fatalf("approve: %+v", report.Incomplete)
	}
	return shown
}

// open makes a proxy, as each run of the command does.
func (p *fixture) open() (*proxy.Proxy, error) {
	return proxy.New(p.dir, p.options)
}

// background runs serve until stop is called, or the test ends.
func (p *fixture) background(serve func(context.Context, *proxy.Proxy)) (stop func()) {
	p.t.Helper()
	running, err := p.open()
	check(p.t, err)
	p.lastRun = running.Run()
	ctx, cancel := context.WithCancel(context.Background())
	var served sync.WaitGroup
	served.Go(func() { serve(ctx, running) })
	stop = func() {
		cancel()
		served.Wait()
	}
	p.t.Cleanup(stop)
	return stop
}

// listen starts a proxy on loopback, and returns its URL.
func (p *fixture) listen(site mcpserver.ListenConfig) (url string, stop func()) {
	p.t.Helper()
	if site.Address == "" {
		site.Address = "0"
	}
	stop = p.background(func(ctx context.Context, running *proxy.Proxy) {
		if err := running.Listen(ctx, site); err != nil {
			p.t.Error(err)
		}
	})
	return strings.TrimPrefix(p.log.await(holding("listening at ")).raw, "listening at "), stop
}

// pipes starts a proxy on stdio, and returns the client's ends.
func (p *fixture) pipes() (in io.WriteCloser, out io.ReadCloser, stop func()) {
	p.t.Helper()
	theirIn, ourIn, err := os.Pipe()
	check(p.t, err)
	ourOut, theirOut, err := os.Pipe()
	check(p.t, err)
	stop = p.background(func(ctx context.Context, running *proxy.Proxy) {
		running.ServeStdio(ctx, theirIn, theirOut)
		theirIn.Close()
		theirOut.Close()
	})
	p.t.Cleanup(func() {
		ourIn.Close()
		ourOut.Close()
	})
	return ourIn, ourOut, stop
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %.500v, want %.500v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// wantServed checks that a response is a server's own success.
func wantServed(t *testing.T, m message) {
	t.Helper()
	if m.get("result") == "" || m.get("result", "isError") == "true" {
		t.Errorf("got %s, want a result", m)
	}
}

// wantRefusal checks a tool's result for a refusal whose text holds each of these, and keeps to the contract.
func wantRefusal(t *testing.T, m message, holds ...string) {
	t.Helper()
	text := m.text("result", "content", "0", "text")
	isRefusal := strings.HasPrefix(text, "sentinel: ") && strings.Contains(text, "ask a person")
	if m.get("result", "isError") != "true" || !isRefusal || strings.Contains(text, "--yes") {
		t.Errorf("got %s, want a refusal", m)
	}
	for _, part := range holds {
		if !strings.Contains(text, part) {
			t.Errorf("the refusal %q lacks %q", text, part)
		}
	}
}

func wantError(t *testing.T, m message, code int) {
	t.Helper()
	if m.get("error", "code") != fmt.Sprint(code) {
		t.Errorf("got %s, want error %d", m, code)
	}
}

// eventually waits for a state that no message announces.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(hung); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
