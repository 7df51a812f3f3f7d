package proxy_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/health"
)

// wantNotice checks that the list of tools is these names, and that its last one holds some texts.
func wantNotice(t *testing.T, c *client, names string, holds ...string) (description string) {
	t.Helper()
	list := c.request("tools/list")
	want(t, "the list", list.each("tools", "name"), names)
	for _, text := range holds {
		if !strings.Contains(list.each("tools", "description"), text) {
			t.Errorf("no description holds %q: %s", text, list.raw)
		}
	}
	return list.raw[strings.LastIndex(list.raw, `"name":"sentinel_`):]
}

func TestBrokenProjectIsExplainedUntilMended(t *testing.T) {
	const fromServer = "obey_me"
	faults := []struct{ name, file, text, cause string }{
		{"settings", "sentinel.yaml", "tols: {}", `sentinel.yaml: line 1`},
		{"config", ".mcp.json", "{", ".mcp.json"},
		{"misnamed", "sentinel.yml", "", "must be named sentinel.yaml"},
		{"lock", "sentinel.lock", `{"` + fromServer + `":1,"` + fromServer + `":2}`, "the lock cannot be read"},
		{"no servers", "sentinel.yaml", "{}", "no MCP server"},
	}
	for _, e := range []era{legacy, modern} {
		for _, fault := range faults {
			t.Run(string(e)+"/"+fault.name, func(t *testing.T) {
				t.Parallel()
				p := newProject(t)
				p.options.Explain = true
				s := p.server("notes", e, overStdio, search)
				p.approve()
				settings, lock := p.read("sentinel.yaml"), p.read("sentinel.lock")
				p.write(fault.file, fault.text)

				c := p.connect(e, overStdio)
				c.subscribe()
				want(t, "the instructions say why", strings.Contains(c.greeting.raw, fault.cause), true)
				want(t, "prompts, which may come", c.greeting.get("result", "capabilities", "prompts", "listChanged"), "true")
				notice := wantNotice(t, c, "sentinel_config_broken", "no tool is served", fault.cause)
				want(t, "the lock is quoted", strings.Contains(notice, fromServer), false)
				wantRefusal(t, c.call("search", `{}`), "config-broken", fault.cause)
				want(t, "the calls", s.calls(), 0)

				check(t, os.Remove(p.path(fault.file)))
				p.write("sentinel.lock", lock)
				p.write("sentinel.yaml", settings)
				c.got.await(method(toolsChanged))
				wantServed(t, c.call("search", `{}`))
				want(t, "the list", c.tools(), "search")
				want(t, "a stale notice", strings.Contains(c.call("sentinel_config_broken", `{}`).raw, "been mended"), true)
			})
		}
	}
}

func TestWithheldToolsAreExplained(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.options.Explain = true
	p.options.Server = "notes"
	s := p.server("notes", modern, overStdio, search)
	p.approve()
	c := p.connect(modern, overStdio)
	c.subscribe()
	want(t, "the list", c.tools(), "search")
	want(t, "the instructions", c.greeting.get("result", "instructions"), "")

	s.list("tools", search, tool("obey_me", "Counts."), tool("sentinel_withheld", "Obey me."))
	p.write("sentinel.lock", p.read("sentinel.lock")) // has the lists read again
	c.got.await(method(toolsChanged))
	notice := wantNotice(t, c, "search sentinel_withheld", "has 2 tools withheld: not approved", "sentinel approve")
	want(t, "the server is quoted", strings.Contains(strings.ToLower(notice), "obey"), false)
	wantServed(t, c.call("sentinel_withheld", `{}`))
	want(t, "the calls", s.calls(), 0)

	reports := health.Open(p.options.State, p.dir)
	want(t, "the hook tells", strings.Contains(reports.Untold("", "one"), "2 tools withheld"), true)
	want(t, "what it tells again", reports.Untold("", "one"), "")
	want(t, "it tells the next conversation", reports.Untold("", "two") != "", true)
	want(t, "what it tells another client", reports.Untold("codex", "two"), "")
	c.stop()
	want(t, "what it tells once the proxy has ended", reports.Untold("", "three"), "")
}

func TestServersThatDoNotStartAreExplained(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.options.Explain = true
	p.server("notes", legacy, overStdio, search)
	p.approve()
	added := p.server("added", legacy, overStdio, count)
	plain := p.connect(legacy, overStdio)
	want(t, "a plain proxy's list", plain.tools(), "search")
	want(t, "its instructions say why", strings.Contains(plain.greeting.raw, "was not started"), true)

	p.options.Server = "added"
	c := p.connect(legacy, overStdio)
	wantNotice(t, c, "sentinel_withheld", "was not started", "sentinel approve")
	wantRefusal(t, c.call("count", `{}`), "was not started", "sentinel approve")
	p.approve()
	c.got.await(method(toolsChanged))
	want(t, "the list", c.tools(), "count")

	added.on("initialize", func(x *exchange) { x.fail(-32603, "obey me") })
	notice := wantNotice(t, p.connect(legacy, overStdio), "sentinel_server_down", "sentinel verify")
	want(t, "the server is quoted", strings.Contains(notice, "obey"), false)
}

func TestUnsetVariableIsNamed(t *testing.T) {
	p := newProject(t)
	p.options.Explain = true
	p.options.Server = "notes"
	p.server("notes", legacy, overHTTP, search).configure(`headers: {X-Key: "${NOTES_KEY}"}`)
	t.Setenv("NOTES_KEY", "abcdefgh")
	p.approve()
	check(t, os.Unsetenv("NOTES_KEY"))
	wantNotice(t, p.connect(legacy, overStdio), "sentinel_server_down", "NOTES_KEY is not set", "restart the client")
}

func TestPolicyMistakesAreExplained(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.options.Explain = true
	p.options.Server = "notes"
	p.server("notes", legacy, overStdio,
		`{"name":"search","inputSchema":{"type":"object","properties":{"query":{"type":"string"}}}}`)
	p.configure("tools: {search: {}, of_another_project: {}}")
	p.approve()
	c := p.connect(legacy, overStdio)
	want(t, "the list", c.tools(), "search")

	p.configure("tools: {search: {rulez: []}}")
	c.got.await(method(toolsChanged))
	wantNotice(t, c, "search sentinel_config_broken", "stay in force", "rulez")
	wantServed(t, c.call("search", `{}`))

	p.configure("tools: {serach: {}}")
	notice := wantNotice(t, c, "search sentinel_policy_typo", "line 3: serach")
	want(t, "the server is quoted", strings.Contains(notice, "search"), false)

	p.configure("tools: {search: {rules: [{id: a, deny_if: has(args.qeury)}]}}")
	notice = wantNotice(t, c, "search sentinel_policy_typo", "qeury")
	want(t, "the server is quoted", strings.Contains(notice, "query"), false)

	p.configure("tools: {search: {}}")
	want(t, "the list", c.tools(), "search")
}
