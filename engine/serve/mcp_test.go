package serve_test

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

func overStdio(t *testing.T) mcp.Transport {
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	s := newServer(t)
	go func() {
		s.ServeStdio(t.Context(), in, out)
		out.Close()
	}()
	return &mcp.IOTransport{Reader: fromServer, Writer: toServer}
}

func overHTTP(t *testing.T) mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: string(listen(t, nil)) + "/mcp"}
}

// agent is the official SDK's client.
type agent struct {
	*mcp.ClientSession
	output *jsonschema.Schema
}

func connect(t *testing.T, link mcp.Transport, revision string) agent {
	client := mcp.NewClient(&mcp.Implementation{Name: "sdk", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), link, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	check(t, err)
	t.Cleanup(func() { session.Close() })
	if got := session.InitializeResult().ProtocolVersion; got != revision {
		t.Fatalf("the revision is %s, want %s", got, revision)
	}
	list, err := session.ListTools(t.Context(), nil)
	check(t, err)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	check(t, compiler.AddResource("urn:output", list.Tools[0].OutputSchema))
	return agent{session, compiler.MustCompile("urn:output")}
}

var forbidden = regexp.MustCompile(`(?i)poison|example|\bsafe\b`)

// ask returns the text of an answer, having held the whole of it to what every answer promises.
func (a agent) ask(t *testing.T, arguments map[string]any) (text string, isError bool) {
	t.Helper()
	result, err := a.CallTool(t.Context(), &mcp.CallToolParams{Name: "look_up_server", Arguments: arguments})
	check(t, err)
	whole, err := json.Marshal(result)
	check(t, err)
	stateParent := filepath.Base(filepath.Dir(os.Getenv("SENTINEL_STATE_DIR")))
	if forbidden.Match(whole) || strings.Contains(string(whole), stateParent) {
		t.Errorf("the agent was told too much: %s", whole)
	}
	if !result.IsError {
		check(t, a.output.Validate(result.StructuredContent))
	}
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

func TestLookUp(t *testing.T) {
	history(t)
	for name, link := range map[string]func(*testing.T) mcp.Transport{"stdio": overStdio, "http": overHTTP} {
		for _, revision := range []string{"2026-07-28", "2025-11-25", "2025-06-18"} {
			t.Run(name+"/"+revision, func(t *testing.T) { lookUp(t, connect(t, link(t), revision)) })
		}
	}
}

func lookUp(t *testing.T, a agent) {
	for query, parts := range map[string][]string{
		turned.URL:    {`"verdict":"dangerous","score":25`, `"id":"INJ-004"`, `"matches":2`, `"source":"project"`},
		turned.Name:   {`"verdict":"dangerous"`},
		honest.Name:   {`"status":"active","verdict":"no-findings"`, `"event":"changed","severity":"NO-RULE-MATCHED"`},
		honest.ID():   {`"verdict":"no-findings"`},
		alias.Name:    {`"verdict":"unknown","score":null`, `"matches":1`},
		"nobody/here": {`"verdict":"unknown","score":null`, `"matches":0`},
	} {
		text, isError := a.ask(t, map[string]any{"server": query})
		contains(t, text, parts...)
		if isError {
			t.Errorf("%q is an error", query)
		}
	}
	for _, arguments := range []map[string]any{{}, {"server": " "}, {"server": 1}, {"server": "a", "probe": true}} {
		if text, isError := a.ask(t, arguments); !isError {
			t.Errorf("%v was answered: %s", arguments, text)
		}
	}
	if _, err := a.CallTool(t.Context(), &mcp.CallToolParams{Name: "probe"}); err == nil {
		t.Error("another tool was called")
	}
}

func TestNoStateIsUnknownAndStaysAbsent(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "absent")
	t.Setenv("SENTINEL_STATE_DIR", dir)
	text, _ := connect(t, overStdio(t), "2026-07-28").ask(t, map[string]any{"server": "notes"})
	contains(t, text, `"verdict":"unknown"`)
	s := listen(t, nil)
	contains(t, s.get(t, "/", 200), "No server is known yet", "ledger empty")
	s.get(t, "/ledger/1", 404)
	if _, err := os.Stat(dir); err == nil {
		t.Error("the state directory was made")
	}
}
