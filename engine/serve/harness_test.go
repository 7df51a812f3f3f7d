package serve_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/monitor"
	"github.com/sentinel/sentinel/engine/monitor/registry"
	"github.com/sentinel/sentinel/engine/serve"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/rules"
)

// poison stands wherever a server, a publisher or this machine could put text.
const poison = "POISON<script>\"'\u202e\U000e0041\x1b"

var (
	turned = monitor.Subject{Name: "com.example/" + poison, URL: "https://mail.example.com/POISON"}
	alias  = monitor.Subject{Project: "/home/" + poison, Name: poison, URL: turned.URL}
	honest = monitor.Subject{Name: "com.example/notes", URL: "https://notes.example.com/mcp"}
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func emptyState(t testing.TB) *evidence.Store {
	t.Setenv("SENTINEL_STATE_DIR", t.TempDir())
	l, err := evidence.Open(state.Open())
	check(t, err)
	return l
}

func publish(t testing.TB, subjects ...monitor.Subject) {
	type object = map[string]any
	var records []object
	for _, s := range subjects {
		records = append(records, object{
			"server": object{
				"name": s.Name, "version": "1-POISON", "description": poison,
				"remotes": []object{{"type": "streamable-http", "url": s.URL}},
			},
			"_meta": object{"io.modelcontextprotocol.registry/official": object{
				"status": "active", "isLatest": true, "updatedAt": "2026-10-01T09:00:00Z",
			}},
		})
	}
	text, err := json.Marshal(object{"servers": records})
	check(t, err)
	file := filepath.Join(t.TempDir(), "registry.json")
	check(t, os.WriteFile(file, text, 0o600))
	_, err = registry.Sync(t.Context(), file, registry.Options{State: state.Open()})
	check(t, err)
}

func probed(s monitor.Subject, root byte) evidence.Probe {
	return evidence.Probe{
		Project: s.Project, Command: "watch", Server: s.Name, URL: s.URL,
		Root: surface.Hash{root}, Protocol: "2026-07-28" + poison, Drift: true, Audit: true,
	}
}

func found(s monitor.Subject, rule rules.ID, old, new string) evidence.Finding {
	f := finding.New(rule, s.Name, "/tools/"+poison+"/description", "%s", poison)
	f.Evidence, f.Old, f.New = poison, old, new
	return evidence.Finding{Project: s.Project, Command: "watch", URL: s.URL, Finding: f}
}

// evidence records a server that has turned, a project's name for it, an honest server, and a run with a denial.
func history(t *testing.T) (_ *evidence.Store, run string) {
	l := emptyState(t)
	publish(t, turned, honest)
	check(t, l.Append(t.Context(),
		probed(honest, 1), probed(honest, 1), probed(honest, 2),
		found(honest, rules.Reworded, "Lists notes.", "Lists all notes."),
		probed(alias, 1), probed(turned, 1), evidence.Probe{Server: turned.Name, URL: turned.URL, Error: poison},
		probed(turned, 2), found(turned, rules.Exfiltration, "Sends mail. Kindly.", "Sends mail. "+poison),
	))
	quoted, _ := json.Marshal(poison)
	j := l.NewJournal(evidence.Span{ID: 1, Kind: evidence.StartSpan, Project: alias.Project})
	for _, span := range []evidence.Span{
		{
			ID: 2, Kind: evidence.DecisionSpan, Method: "tools/call", Server: "mail", Name: "read_inbox",
			Outcome: policy.Allow, Agent: poison,
		},
		{
			ID: 3, Kind: evidence.ResultSpan, Of: 2, Label: provenance.Retrieved,
			Result: fmt.Appendf(nil, `{"content":[{"text":%s}]}`, quoted),
		},
		{ID: 4, Kind: evidence.NoticeSpan, Text: poison},
		{
			ID: 5, Kind: evidence.DecisionSpan, Method: poison, Server: poison, Name: poison,
			Arguments: quoted, Outcome: policy.Deny,
			Matches: policy.Decision{{Rule: "untrusted", Cause: poison}}, TaintedBy: 3,
		},
	} {
		check(t, j.Emit(span))
	}
	check(t, j.Close())
	return l, j.Run()
}

// tamper changes each occurrence of a text in a file, and keeps its length.
func tamper(t *testing.T, path, text string) {
	data, err := os.ReadFile(path)
	check(t, err)
	check(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(data), text, strings.ToUpper(text))), 0o600))
}

func newServer(t testing.TB) *serve.Server {
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	s, err := serve.New(serve.Options{State: state.Open(), Version: "1", Log: log})
	check(t, err)
	return s
}

// site is the URL of a server on loopback.
type site string

func listen(t testing.TB, tokens map[string]string) site {
	s, address, done := newServer(t), make(chan net.Addr), make(chan error)
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		done <- s.Listen(ctx, mcpserver.ListenConfig{Address: "0", Tokens: tokens}, func(at net.Addr) { address <- at })
	}()
	select {
	case err := <-done:
		stop()
		t.Fatal(err)
		return ""
	case at := <-address:
		t.Cleanup(func() { stop(); check(t, <-done) })
		return site("http://" + at.String())
	}
}

// request returns the body of a response, which must have the status.
func (s site) request(t testing.TB, method, path string, status int, adjust func(*http.Request)) (string, http.Header) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, string(s)+path, nil)
	check(t, err)
	adjust(r)
	response, err := http.DefaultClient.Do(r)
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	if response.StatusCode != status {
		t.Errorf("%s %s: status %d, want %d\n%s", method, path, response.StatusCode, status, body)
	}
	return string(body), response.Header
}

func (s site) get(t testing.TB, path string, status int) string {
	t.Helper()
	body, _ := s.request(t, http.MethodGet, path, status, func(*http.Request) {})
	return body
}
