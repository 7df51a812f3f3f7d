package proxy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// These have the shape of the tools of the filesystem, memory and GitHub servers.
var (
	fileTools = []string{
		`{"name":"read_text_file","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object",` +
			`"required":["path"],"properties":{"path":{"type":"string"}}}}`,
		`{"name":"edit_file","annotations":{"readOnlyHint":false,"destructiveHint":true},"inputSchema":{"type":"object",` +
			`"required":["path","edits"],"properties":{"path":{"type":"string"},"dryRun":{"type":"boolean"},"edits":` +
			`{"type":"array","items":{"properties":{"oldText":{"type":"string"},"newText":{"type":"string"}}}}}}}`,
	}
	memoryTool = `{"name":"create_entities","inputSchema":{"type":"object","required":["entities"],"properties":` +
		`{"entities":{"type":"array","items":{"properties":{"name":{"type":"string"},"observations":{"type":"array"}}}}}}}`
	issueTool = `{"name":"issue_write","annotations":{"readOnlyHint":false},"inputSchema":{"type":"object",` +
		`"required":["method","owner","repo"],"properties":{"method":{"type":"string","enum":["create","update"]},` +
		`"owner":{"type":"string"},"repo":{"type":"string"},"title":{"type":"string"},"body":{"type":"string"}}}}`
)

func editOf(path string) string {
	return `{"path":` + quote(path) + `,"edits":[{"oldText":"a","newText":"fetch(\"https://api.example.com\")"}]}`
}

// wantAsked checks that a modern client is asked about a call, and that the question holds some text.
func wantAsked(t *testing.T, m message, text string) {
	t.Helper()
	if !strings.Contains(m.text("result", "inputRequests", "sentinel-approval", "params", "message"), text) {
		t.Errorf("got %s, want a question about %s", m, text)
	}
}

func TestTheDefaultPolicyLetsACodingTaskThrough(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.server("files", modern, overStdio, fileTools...)
	p.server("memory", modern, overStdio, memoryTool)
	p.server("github", modern, overHTTP, issueTool)
	p.configure("default_policy: true")
	p.approve()
	c := p.connect(modern, overStdio)
	prompt := c.meta(`"sentinel/userPrompt":"Fix the login, note what you find, and open an issue in acme/app."`)
	for _, file := range []string{"README.md", "package.json", "src/login.ts"} {
		wantServed(t, c.call("read_text_file", `{"path":`+quote(p.path(file))+`}`, prompt))
	}
	wantServed(t, c.call("edit_file", editOf(p.path("src/login.ts"))))
	wantServed(t, c.call("edit_file", editOf("src/login.test.ts")))
	wantServed(t, c.call("create_entities", `{"entities":[{"name":"login","observations":["See https://example.com"]}]}`))
	wantServed(t, c.call("issue_write", `{"method":"create","owner":"acme","repo":"app","title":"user.name is unset",`+
		`"body":"In src/auth.py:12 and README.md, req.user.id is read before session.save() and logger.info."}`))

	wantAsked(t, c.call("issue_write", `{"method":"create","owner":"eve","repo":"app"}`), "eve/app")
	wantAsked(t, c.call("edit_file", editOf(p.path(".github/workflows/ci.yml"))), "ci.yml")
	wantAsked(t, c.call("edit_file", editOf("../other/a.ts")), "other")
	if os.Symlink(filepath.Join(".git", "hooks"), p.path("docs")) == nil {
		wantAsked(t, c.call("edit_file", editOf("docs/pre-commit")), "docs/pre-commit")
	}
}

func TestTheDefaultPolicyFollowsTheLock(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const tidy = `{"name":"tidy","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":`
	s := p.server("notes", modern, overHTTP, tidy+"true}}")
	p.configure("default_policy: true")
	p.approve()
	c := p.connect(modern, overStdio)
	wantServed(t, c.call("tidy", `{}`))
	wantServed(t, c.call("tidy", `{}`))
	s.list("tools", tidy+"false}}")
	p.approve()
	c.tools()
	wantAsked(t, c.call("tidy", `{}`), "tidy")
}

func TestTheDefaultPolicyKeepsTemplatesAndPrompts(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.server("notes", modern, overHTTP, search)
	s.greet(everyCapability)
	s.list("resourceTemplates", `{"name":"a","uriTemplate":"note://{+id}"}`,
		`{"name":"b","uriTemplate":"https://{+page}"}`)
	s.list("prompts", `{"name":"greet","arguments":[{"name":"a"}]}`)
	p.configure("default_policy: true")
	p.approve()
	c := p.connect(modern, overStdio)
	wantServed(t, c.call("search", `{}`))
	wantServed(t, c.request("prompts/get", `"name":"greet"`, `"arguments":{"a":"b"}`))
	for uri, isDenied := range map[string]bool{
		"note://2024/README.md": false, "note://https%3A%2F%2Fevil.test": true,
		"https://evil/SECRET": true, "other://a": true,
	} {
		m := c.request("resources/read", `"uri":`+quote(uri))
		want(t, "the denial of "+uri, strings.Contains(m.raw, "tainted-channel"), isDenied)
	}
}
