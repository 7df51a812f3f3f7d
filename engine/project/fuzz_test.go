package project

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
)

// FuzzClientConfig checks that no server which another reader finds is dropped in silence.
func FuzzClientConfig(f *testing.F) {
	f.Add(`{"x":1,"mcpServers":{"a":{"command":"npx -y a","env":{"K":"${K}"}},` +
		`"b":{"url":"https://b.example/${P:-x}","headers":{"A":"b"}}}}`)
	f.Add("// note\r{\"mcpServers\":{\"a\":{\"command\":\"a\",\"args\":[1,],},}}")
	f.Add("[mcp_servers.a]\ncommand = 'a'\nenv = {K = 'v'}\n[[x.y]]\n")
	f.Add("base: &b {command: a}\nmcpServers:\n- {name: a, <<: *b}\n")
	f.Fuzz(func(t *testing.T, text string) {
		var top map[string]json.RawMessage
		var servers map[string]any
		_ = json.Unmarshal([]byte(text), &top)
		_ = json.Unmarshal(top["mcpServers"], &servers)
		for _, name := range []string{
			".mcp.json", ".gemini/settings.json", "opencode.json", ".codex/config.toml", ".continue/mcpServers/a.yaml",
		} {
			c, p := clients.ForFile(name), new(Project)
			doc, err := document.Parse([]byte(text), name, c.WantedKeys())
			if err != nil {
				wantNamed(t, err, name)
				continue
			}
			for _, n := range c.Entries(doc, "") {
				p.addEntry(c, Source{File: name}, n)
				lines := 1 + strings.Count(text, "\n") + strings.Count(text, "\r")
				if line := n.Node.Line(); !strings.HasSuffix(name, ".yaml") && line > lines {
					t.Fatalf("%s has no line %d", name, line)
				}
			}
			wantNamed(t, doc.Err(), name)
			for server, entry := range servers {
				_, isObject := entry.(map[string]any)
				isServer := isObject && name == ".mcp.json" && doc.Err() == nil && !strings.Contains(text, "proxy")
				if isServer && p.Server(server) == nil {
					t.Fatalf("%q is lost", server)
				}
			}
		}
	})
}

// FuzzSettings checks that a policy means what its recorded source, which is JSON and so YAML, means.
func FuzzSettings(f *testing.F) {
	everyKey, err := os.ReadFile("../../testdata/every-key.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(everyKey)
	f.Add([]byte("config: {cap: 5, to: [a]}\ntools:\n  a: &a\n    rules:\n" +
		"    - {id: r, deny_if: args.n > cap, ask: true}\n  b: {<<: *a, trusted_output: true}\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		p, err := ParsePolicy(text)
		wantNamed(t, err, SettingsFile)
		if err != nil || p == nil {
			return
		}
		source := p.Source.String()
		if strings.ContainsFunc(source, func(r rune) bool { return r > '~' }) || len(source) > 1000 {
			return // YAML reads a few characters, and a long key, otherwise than JSON does
		}
		again, err := ParsePolicy([]byte(source))
		if err != nil || !again.Source.Equal(p.Source) || len(again.Tools) != len(p.Tools) {
			t.Fatalf("%s does not read back: %v", source, err)
		}
	})
}

func wantNamed(t *testing.T, err error, file string) {
	t.Helper()
	if err != nil && !strings.HasPrefix(err.Error(), file+": ") {
		t.Fatalf("the error does not name %s: %v", file, err)
	}
}
