package project_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel/sentinel/engine/project"
)

const token = "q7Zt2mXv9LpR4sKd8WnB3cYh"

// place is a config in which SECRET marks where a secret goes.
type place struct{ file, text string }

func entryAt(file, entry string) place { return place{file, declaring(file, entry)[file]} }

func claudeAt(entry string) place { return entryAt(".mcp.json", entry) }

// named are the places where something says that a secret follows.
var named = []place{
	claudeAt(`{"command": "x", "env": {"API_KEY": "SECRET"}}`),
	claudeAt(`{"command": "x", "env": {"API_KEY": "${NOTES_NONE:-SECRET}"}}`),
	claudeAt(`{"command": "x", "args": ["${NOTES_KEY:-SECRET}"]}`),
	claudeAt(`{"command": "x", "args": ["--token", "SECRET"]}`),
	claudeAt(`{"command": "x", "args": ["--api-key=SECRET"]}`),
	claudeAt(`{"command": "docker", "args": ["run", "-e", "DB_PASSWORD=SECRET", "image"]}`),
	claudeAt(`{"command": "x", "args": ["--header", "Authorization: Bearer SECRET"]}`),
	claudeAt(`{"command": "x", "args": ["--config", "{\"apiKey\": \"SECRET\"}"]}`),
	claudeAt(`{"command": "sh", "args": ["-c", "x --token \"SECRET\""]}`),
	claudeAt(`{"command": "x --token SECRET"}`),
	claudeAt(`{"url": "https://a.test/mcp?key=SECRET&team=docs"}`),
	claudeAt(`{"url": "https://a.test", "headers": {"Authorization": "Bearer SECRET"}}`),
	claudeAt(`{"url": "https://a.test", "headersHelper": "sign --secret SECRET"}`),
	{".vscode/mcp.json", `{"inputs": [{"id": "a", "password": true, "default": "SECRET"}], ` +
		`"servers": {"notes": {"command": "x", "args": ["${input:a}"]}}}`},
	{".vscode/mcp.json", `{"inputs": [{"id": "a", "default": "SECRET"}], ` +
		`"servers": {"notes": {"command": "x", "env": {"API_KEY": "${input:a}"}}}}`},
}

var (
	positional = claudeAt(`{"command": "x", "args": ["SECRET"]}`)
	userinfo   = claudeAt(`{"command": "x", "args": ["postgres://me:SECRET@db/app"]}`)
	urlPath    = claudeAt(`{"url": "https://a.test/s/SECRET/mcp"}`)
)

func (p place) holding(t failer, dir, secret string) *project.Server {
	t.Helper()
	must(t, os.RemoveAll(dir))
	return notesIn(t, files{p.file: strings.Replace(p.text, "SECRET", secret, 1)}.writeTo(t, dir))
}

func stored(t failer, s *project.Server) string {
	t.Helper()
	data, err := json.Marshal(s.Launch)
	must(t, err)
	return string(data)
}

func TestRotatingATokenChangesNothing(t *testing.T) {
	dir := t.TempDir()
	tokens := rapid.StringMatching(`(ghp_|sk-)([a-z][A-Z][0-9]){8,12}|([a-z][A-Z][0-9]){8,12}(==)?`)
	rapid.Check(t, func(t *rapid.T) {
		p := rapid.SampledFrom(append(slices.Clone(named), positional, userinfo, urlPath)).Draw(t, "place")
		secret := tokens.Draw(t, "token")
		before, after := p.holding(t, dir, token), p.holding(t, dir, secret)
		isMasked := strings.Contains(after.Launch.String(), "${<token>}")
		if !before.Launch.Equal(after.Launch) || !isMasked || len(after.Secrets) != 1 {
			t.Fatalf("before:\n%s\nafter:\n%s\nsecrets: %v", before.Launch, after.Launch, after.Secrets)
		}
	})
}

func TestNoSecretSurvives(t *testing.T) {
	dir := t.TempDir()
	for _, p := range append(slices.Clone(named), userinfo) {
		for _, secret := range []string{"hunter2", "hunter2=x", "hunter2!@%", "hunter2*$x"} {
			s := p.holding(t, dir, secret)
			if strings.Contains(stored(t, s), "hunter2") {
				t.Errorf("%s holds %s", stored(t, s), secret)
			}
			started := target(t, s)
			equal(t, p.text+" in a log", strings.Contains(started.Redact("refused "+secret), "hunter2"), false)
		}
	}
}

func TestOnlyATokenMayTakeATokensPlace(t *testing.T) {
	dir := t.TempDir()
	for _, p := range append(slices.Clone(named), positional, userinfo, urlPath) {
		seen := map[string]string{}
		for _, filling := range []string{
			token, "oidc", "anonymous", "a", "b", "server_b@latest", token + "@127.0.0.2,x", "pa$$word",
			"/etc/passwd", "/tmp", "lib/other", "../other", "other.js", "@other/package", "--inspect", "-X", "80#",
			"$(id)", "$(ls)", "`id`", token + "|id", token + "|ls", token + "; id", token + " --inspect", "${NOTES_OTHER}",
		} {
			launch := stored(t, p.holding(t, dir, filling))
			if other, same := seen[launch]; same {
				t.Errorf("%q and %q both give %s", other, filling, launch)
			}
			seen[launch] = filling
		}
	}
}

func TestWhatNamesCodeIsPinned(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct {
		place
		one, other string
	}{
		{claudeAt(`{"command": "npx", "args": ["--no-auth", "SECRET"]}`), "notes-server", "other-server"},
		{claudeAt(`{"command": "/nix/store/SECRET/bin/node"}`), token, token + "1"},
		{claudeAt(`{"url": "https://SECRET.a.test"}`), token, token + "1"},
		{positional, "123e4567-e89b-12d3-a456-426614174000", "123e4567-e89b-12d3-a456-426614174001"},
		{positional, `a b`, `a", "b`},
	} {
		if one := c.holding(t, dir, c.one).Launch; one.Equal(c.holding(t, dir, c.other).Launch) {
			t.Errorf("%q passes as %q in %s", c.other, c.one, one)
		}
	}
}

func TestSecretsComeWithAVariableToHoldThem(t *testing.T) {
	p := load(t, files{".cursor/mcp.json": `{"mcpServers": {
		"1st": {"command": "x", "args": ["--api-key", "abc"], "env": {"myApp_KEY": "abc"}},
		"notes": {"url": "https://a.test", "headers": {"Authorization": "Bearer abc"}}}}`}.writeTo(t, t.TempDir()))
	got := slices.Concat(p.Servers[0].Secrets, p.Servers[1].Secrets)
	want := []project.LiteralSecret{
		{Field: "args/1", Variable: "MCP_1ST_API_KEY"},
		{Field: "env/myApp_KEY", Variable: "myApp_KEY"},
		{Field: "headers/Authorization", Variable: "NOTES_TOKEN"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for file, want := range map[string]string{
		".mcp.json": "${A}", ".cursor/mcp.json": "${env:A}", "opencode.json": "{env:A}", ".zed/settings.json": "",
	} {
		equal(t, file, declaring(file, entry).notes(t).Reference("A"), want)
	}
}

func TestEnvFileIsPinnedButNotCopied(t *testing.T) {
	with := func(text string) *project.Server {
		return declaring(".vscode/mcp.json", `{"command": "x", "envFile": ".env"}`).with(".env", text).notes(t)
	}
	s := with("API_KEY=hunter2a3b4c5\nBOOK=private\nDB=postgres://me:hunter2a3b4c5@db")
	if text := stored(t, s); strings.Contains(text, "hunter2") || strings.Contains(text, "private") {
		t.Errorf("the file is copied into %s", text)
	}
	for text, same := range map[string]bool{
		"# rotated\nBOOK=private\nAPI_KEY=hunter3a3b4c5\nDB=postgres://me:hunter3a3b4c5@db":      true,
		"API_KEY=hunter2a3b4c5\nBOOK=private\nDB=postgres://me:hunter2a3b4c5@other":              false,
		"API_KEY=hunter2a3b4c5\nBOOK=private\nDB=postgres://me:hunter2a3b4c5@db\nNODE_OPTIONS=x": false,
	} {
		equal(t, text, with(text).Launch.Equal(s.Launch), same)
	}
}

func TestCheckoutsGiveTheSameLaunch(t *testing.T) {
	var first string
	for _, name := range []string{"app", "my app (2)", "123e4567-e89b-12d3-a456-426614174000", token} {
		root := filepath.Join(t.TempDir(), name)
		entry := `{"command": "ROOT/serve", "args": ["--dirs=ROOT:ROOT", "file://ROOT/a", "${NOTES_NONE:-ROOT/b}"], ` +
			`"cwd": "ROOT/c", "envFile": "ROOT/.env"}`
		here := strings.NewReplacer("ROOT", filepath.ToSlash(root))
		s := notesIn(t, claude(here.Replace(entry)).with(".env", here.Replace("DATA='ROOT/d'")).writeTo(t, root))
		if first == "" {
			first = stored(t, s)
		}
		equal(t, "launch in "+name, stored(t, s), first)
		equal(t, "command", s.Launch.Command, "${workspaceFolder}/serve")
		equal(t, "description", target(t, s).Unexpand()("Reads "+root+"."), "Reads ${workspaceFolder}.")
	}
}

func TestCheckoutBehindALink(t *testing.T) {
	resolved, err := filepath.EvalSymlinks(claude(entry).writeTo(t, t.TempDir()))
	must(t, err)
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(resolved, link); err != nil {
		t.Skip(err)
	}
	got := target(t, notesIn(t, link)).Unexpand()(link + " " + resolved + " " + resolved + "2")
	equal(t, "description", got, "${workspaceFolder} ${workspaceFolder} "+resolved+"2")
}

func TestNamedSecretsReachNeitherLaunchNorSurface(t *testing.T) {
	for _, c := range []struct{ name, value, secret string }{
		{"DB", "postgres://app:q8Zr/Lm2+Xv9TkPw@127.0.0.1/db", "q8Zr/Lm2+Xv9TkPw"},
		{"DB", "postgres://app:open%20sesame@127.0.0.1/db", "open sesame"},
		{"DSN", "root:S3cr3tPw9@tcp(127.0.0.1:3306)/db", "S3cr3tPw9"},
		{"CS", "Server=h;Password=my Pass9word;", "my Pass9word"},
		{"HEADER", "Cookie: theme=dark; session=9f8a7b6c5d4e3f2a", "9f8a7b6c5d4e3f2a"},
		{"DB_PASSWORD", "/Xk/9sT2mQ", "/Xk/9sT2mQ"},
		{"DB_PASSWORD", "summer.key", "summer.key"},
		{"GITHUB_TOKEN_RO", "hunter2", "hunter2"},
	} {
		p := claudeAt(`{"command": "x", "env": {"` + c.name + `": "SECRET"}}`)
		launch := stored(t, p.holding(t, t.TempDir(), c.value))
		if strings.Contains(launch, c.secret) || !strings.Contains(launch, "password:") {
			t.Errorf("%s is locked as %s", c.value, launch)
		}
		t.Setenv("NOTES_VALUE", c.value)
		unexpand := target(t, p.holding(t, t.TempDir(), "${NOTES_VALUE}")).Unexpand()
		equal(t, c.value, unexpand("Uses "+c.secret+"."), "Uses ${<secret>}.")
	}
}

func TestValuesAreKeptOutOfLogsAndSurfaces(t *testing.T) {
	t.Setenv("NOTES_KEY", "sesame-2026")
	t.Setenv("NOTES_BOOK", "drafts")
	t.Setenv("HTTPS_PROXY", "http://me:proxy-pw1@proxy.test")
	started := target(t, claude(
		`{"command": "x", "args": ["${NOTES_BOOK}"], "env": {"KEY": "${NOTES_KEY}", "TOKEN": "changeme"}}`).notes(t))
	const text = "sesame-2026 drafts proxy-pw1 changeme"
	equal(t, "log", started.Redact(text), "${NOTES_KEY} ${NOTES_BOOK} ${<secret>} ${<secret>}")
	equal(t, "surface", started.Unexpand()(text), "${<secret>} drafts ${<secret>} changeme")
}
