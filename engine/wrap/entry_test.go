package wrap

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel/sentinel/engine/project"
)

// layout is a config with one entry, whose members may be spelled in several ways and stand in any order.
type layout struct {
	file, head, tail string
	separators       []string
	local, remote    [][]string // for each member, its spellings; "" leaves it out
}

var layouts = []layout{
	{
		file: ".mcp.json", head: `{"mcpServers": {"a": {`, tail: "}}}\n",
		separators: []string{",", ", ", ",\n    ", " ,\n\t", ", // why\n  ", ",\r\n  "},
		local: [][]string{
			{`"command": "x"`, `"command":"\u0078 y"`},
			{"", `"args": []`, `"args": [ ]`, "\"args\": [\n]", `"args": ["--", 1]`, "\"args\": [ // c\n  \"a\",\n]"},
			{"", `"env": {}`, `"env": {"HOME": "${HOME}", "A": "b"}`, `"env": {"SENTINEL_ENV_A": "b", "PATH": null}`},
			{"", `"type": "stdio"`}, {"", `"autoApprove": ["a"]`},
		},
		remote: [][]string{
			{`"url": "https://a.test/${P}"`, `"serverUrl":"https://a.test"`},
			{"", `"type": "http"`, `"type": "sse"`},
			{"", `"headers": {}`, "\"headers\": {\n\"A\": \"${A:-b} ${A}\"}"},
			{"", `"env": {}`, `"env": { "A": "b" }`}, {"", `"args": []`}, {"", `"cwd": "x"`}, {"", `"oauth": false`},
		},
	},
	{
		file: ".codex/config.toml", head: "[mcp_servers.a]\n", tail: "\n\n[other]\n",
		separators: []string{"\n", " # why\n", "\n\n  ", "\r\n"},
		local: [][]string{
			{`command = "x"`, `"command"='x'`, `command = """x"""`},
			{"", `args = []`, "args = [ # c\n]", "args = [\n  'é', # ]\n  \"b\"\n]"},
			{"", `env = {}`, `env = { HOME = "/h" }`, `env."PATH" = "/p"`},
			{"", `env_vars = []`, `env_vars = ["XDG_STATE_HOME", {name = "A"}]`}, {"", `required = true`},
		},
		remote: [][]string{
			{`url = "https://a.test"`}, {"", `bearer_token_env_var = "T"`}, {"", `startup_timeout_sec = 2.5`},
			{"", `http_headers = {A = "b"}`, "http_headers.A = 'b'\nhttp_headers.B = 'c'"},
			{"", `env_http_headers = { "X-U" = "U" }`},
		},
	},
	{
		file: ".continue/mcpServers/a.yaml", head: "mcpServers:\n  - ", tail: "\n",
		separators: []string{"\n    ", " # why\n    ", "\n\n    "},
		local: [][]string{
			{"name: a"}, {"command: x", "command: 'é''s'"},
			{"", "args: []", "args: [a, 'b']", "args:\n    - a", "args:\n      - a # c\n      - b"},
			{"", "env:\n      HOME: /h", "env: {PATH: /p}"},
		},
		remote: [][]string{{"name: a"}, {"url: https://a.test/?b=c"}, {"", "type: sse"}, {"", "env:\n      A: b"}},
	},
}

func TestAnyEntryIsWrappedAndPutBack(t *testing.T) {
	for _, l := range layouts {
		t.Run(l.file, func(t *testing.T) {
			root := t.TempDir()
			if err := os.MkdirAll(filepath.Dir(filepath.Join(root, l.file)), 0o700); err != nil {
				t.Fatal(err)
			}
			rapid.Check(t, func(t *rapid.T) { checkRoundTrip(t, root, l.file, l.draw(t)) })
		})
	}
}

func (l layout) draw(t *rapid.T) string {
	members := rapid.SampledFrom([][][]string{l.local, l.remote}).Draw(t, "kind")
	var text strings.Builder
	for _, spellings := range rapid.Permutation(members).Draw(t, "order") {
		member := rapid.SampledFrom(spellings).Draw(t, "member")
		if member != "" && text.Len() > 0 {
			text.WriteString(rapid.SampledFrom(l.separators).Draw(t, "separator"))
		}
		text.WriteString(member)
	}
	return l.head + text.String() + l.tail
}

func checkRoundTrip(t *rapid.T, root, file, text string) {
	path := filepath.Join(root, file)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	before, err := project.Load(root)
	if err != nil {
		t.Fatal(err)
	}
	plan := planned(t, root, PlanWrap)
	if err := plan.Apply(); err != nil || plan.Left != nil {
		t.Fatalf("not wrapped: %v %v\n%s", err, plan.Left, text)
	}
	if s := plan.result.Server("a"); !s.IsWrapped() || !s.Launch.Equal(before.Server("a").Launch) {
		t.Fatalf("another launch:\n%s", plan.Changes[0].New)
	}
	if again := planned(t, root, PlanWrap); again.Changes != nil {
		t.Fatalf("wrapped twice:\n%s", again.Changes[0].New)
	}
	if got := planned(t, root, PlanUnwrap).Changes[0].New; string(got) != text {
		t.Fatalf("got  %q\nwant %q", got, text)
	}
}
