package verdicttest

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"pgregory.net/rapid"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/gate"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/monitor"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/proxy"
	"github.com/sentinel/sentinel/engine/serve"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/logtext"
)

// names are the servers of the project. Both have a tool named "find".
var names = []string{"alpha", "beta"}

// world is a project, its servers on loopback, and a state directory.
type world struct {
	t       *rapid.T
	dir     string
	project string
	url     string // of the servers
	page    string

	mu      sync.Mutex // guards what the servers declare
	servers map[string]*serverModel
}

func newWorld(t *rapid.T, dir string) *world {
	w := &world{t: t, dir: dir, project: filepath.Join(dir, "project"), servers: map[string]*serverModel{}}
	for i, name := range names {
		w.servers[name] = &serverModel{
			configured: true, live: map[string]definition{"find": {}, []string{"keep", "sort"}[i]: {}},
			accepted: map[string]bool{}, waivers: map[waiver]bool{},
		}
	}
	site := httptest.NewServer(w)
	t.Cleanup(site.Close)
	w.url = site.URL
	w.check(os.Mkdir(w.project, 0o700))
	w.useState("here")
	w.writeSettings()
	w.startPage()
	return w
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// useState makes the commands that follow those of one machine.
func (w *world) useState(machine string) {
	w.check(os.Setenv("SENTINEL_STATE_DIR", filepath.Join(w.dir, machine)))
}

func (w *world) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	var request struct {
		ID     json.RawMessage
		Method string
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil {
		rw.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	if request.ID == nil {
		rw.WriteHeader(http.StatusAccepted)
		return
	}
	answer := `"error":{"code":-32601,"message":"no such method"}`
	switch request.Method {
	case "initialize":
		answer = `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},` +
			`"serverInfo":{"name":"s","version":"1"}}`
	case "tools/list":
		answer = `"result":{"tools":[` + w.declared(strings.TrimPrefix(r.URL.Path, "/")) + `]}`
	case "tools/call":
		answer = `"result":{"content":[]}`
	}
	rw.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(rw, `{"jsonrpc":"2.0","id":%s,%s}`, request.ID, answer)
}

func (w *world) declared(name string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var tools []string
	for tool, d := range w.servers[name].live {
		tools = append(tools, d.json(tool))
	}
	return strings.Join(tools, ",")
}

// writeSettings replaces sentinel.yaml, which has a running proxy read every server's lists again.
func (w *world) writeSettings() {
	type object = map[string]any
	servers, waivers := object{}, []object{}
	for name, m := range w.servers {
		if m.configured {
			servers[name] = object{"url": w.url + "/" + name, "prefix": name + "_"}
		}
		for waived, inForce := range m.waivers {
			expires := "2020-01-31"
			if inForce {
				expires = "2999-12-31"
			}
			waivers = append(waivers, object{
				"rule": "INJ-004", "server": name, "path": "/tools/" + waived.tool + "/description",
				"hash":   surface.Hash(sha256.Sum256(tree.NewString(waived.description).Append(nil))),
				"reason": "for now", "expires": expires,
			})
		}
	}
	// The lock alone decides here whether a call runs.
	text, err := json.Marshal(object{"servers": servers, "waivers": waivers, "default_policy": false})
	w.check(err)
	path := filepath.Join(w.project, project.SettingsFile)
	w.check(os.WriteFile(path+".new", text, 0o600))
	w.check(os.Rename(path+".new", path))
}

// failingLog returns a logger that fails the test with each message.
func (w *world) failingLog() *slog.Logger {
	return logtext.New(func(text, _ string) { w.t.Error(text) })
}

func (w *world) gate() *gate.Gate {
	g, err := gate.Open(w.project, gate.Options{State: state.Open(), Log: w.failingLog()})
	w.check(err)
	return g
}

func (w *world) approve(reason string, targets ...string) *finding.Report {
	r, err := w.gate().Approve(w.t.Context(), targets, gate.Reviewer{
		Launch: func(finding.Finding) (bool, error) { return true, nil },
		Changes: func(string, []finding.Finding) (gate.Decision, error) {
			return gate.Decision{Approve: true, Reason: reason}, nil
		},
	})
	w.check(err)
	return r
}

func (w *world) monitor() *monitor.Monitor {
	m, err := monitor.Open(state.Open())
	w.check(err)
	return m
}

func (w *world) score(name string) monitor.Assessment {
	found, err := w.monitor().Find(context.Background(), name)
	w.check(err)
	if len(found) != 1 {
		w.t.Fatalf("%d servers are named %s", len(found), name)
	}
	return found[0]
}

// watchOnce returns the outcome of each server's turn, and the servers with an open alert.
func (w *world) watchOnce() (outcomes map[string]monitor.Outcome, open []string) {
	outcomes = map[string]monitor.Outcome{}
	tally, err := w.monitor().Watch(w.t.Context(), monitor.WatchOptions{
		Project: w.project, Once: true, Interval: time.Hour, Timeout: time.Minute, Rate: 1e6,
		Alert:    func(monitor.Alert) error { return nil },
		Progress: func(p monitor.Progress) { outcomes[p.Name] = p.Outcome },
		Log:      w.failingLog(),
	})
	w.check(err)
	for _, s := range tally.Open {
		open = append(open, s.Name)
	}
	return outcomes, open
}

func (w *world) startPage() {
	s, err := serve.New(serve.Options{State: state.Open(), Log: w.failingLog()})
	w.check(err)
	ctx, stop := context.WithCancel(context.Background())
	address, done := make(chan net.Addr, 1), make(chan error, 1)
	go func() {
		done <- s.Listen(ctx, mcpserver.ListenConfig{Address: "0"}, func(at net.Addr) { address <- at })
	}()
	select {
	case at := <-address:
		w.page = "http://" + at.String()
		w.t.Cleanup(func() { stop(); <-done })
	case err := <-done:
		stop()
		w.t.Fatal(err)
	}
}

func (w *world) get(path string) []byte {
	request, err := http.NewRequestWithContext(w.t.Context(), http.MethodGet, w.page+path, nil)
	w.check(err)
	response, err := http.DefaultClient.Do(request)
	w.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	w.check(err)
	if response.StatusCode != http.StatusOK {
		w.t.Fatalf("%s: %s: %s", path, response.Status, body)
	}
	return body
}

// agent is a client of a proxy of its own.
type agent struct {
	w      *world
	in     io.Writer
	out    *json.Decoder
	lastID int
	stop   func()
}

func (w *world) connect() *agent {
	// A review also asks about what a proxy of its machine has lately withheld, which the model leaves out.
	w.useState("proxies")
	p, err := proxy.New(w.project, proxy.Options{
		State:   state.Open(),
		Recheck: time.Hour,
		Log:     slog.New(slog.DiscardHandler),
	})
	w.useState("here")
	w.check(err)
	theirIn, in, err := os.Pipe()
	w.check(err)
	out, theirOut, err := os.Pipe()
	w.check(err)
	var served sync.WaitGroup
	served.Go(func() { p.ServeStdio(context.Background(), theirIn, theirOut) })
	a := &agent{w: w, in: in, out: json.NewDecoder(out), stop: func() {
		in.Close()
		served.Wait()
		theirIn.Close()
		theirOut.Close()
		out.Close()
	}}
	a.request("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"a","version":"1"}}`)
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return a
}

type response struct {
	ID     int
	Error  json.RawMessage
	Result struct {
		IsError bool
		Tools   []struct{ Name, Description string }
	}
}

func (a *agent) request(method, params string) response {
	a.lastID++
	fmt.Fprintf(a.in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", a.lastID, method, params)
	for {
		var r response
		a.w.check(a.out.Decode(&r))
		if r.ID == a.lastID {
			return r
		}
	}
}

// served returns the tools that the agent can call, under their prefixed names. It must be shown exactly those.
func (a *agent) served() (callable []string) {
	listed := map[string]string{}
	for _, tool := range a.request("tools/list", "{}").Result.Tools {
		listed[tool.Name] = tool.Description
	}
	for _, name := range names {
		m := a.w.servers[name]
		for _, tool := range m.tools() {
			full := name + "_" + tool
			r := a.request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":{"tag":"t"}}`, full))
			ran := r.Error == nil && !r.Result.IsError
			if text, shown := listed[full]; shown != ran || shown && text != m.locked[tool].description() {
				a.w.t.Fatalf("%s: the call ran: %v; it is listed as %q", full, ran, text)
			}
			if ran {
				callable = append(callable, full)
			}
		}
	}
	return callable
}
