package lockfile_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project/clients"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// golden is the example as version 1 writes it. Every later release must open it.
var golden = strings.ReplaceAll(string(must(os.ReadFile("testdata/v1.lock"))), "\r", "")

func example() *lockfile.Lock {
	notes := must(surface.Parse([]byte(`{
	  "protocolVersion": "2025-11-25", "serverInfo": {"version": "3.1", "name": "notes"},
	  "capabilities": {}, "instructions": "Search first.",
	  "tools": [
	    {"name": "search", "inputSchema": {"type": "object", "maximum": 9007199254740993, "default": 1.0}},
	    {"name": "add", "description": "Café <b> \u200b\u202e\u001b\udb40\udc41"}
	  ],
	  "resources": [{"uri": "note://1", "size": 3}]
	}`)))
	hidden := notes.HashAt("/tools/add/description")
	l := lockfile.New()
	l.Servers["notes"] = lockfile.Entry{
		Launch: clients.Launch{
			Command: "npx", Args: []string{"notes@3.1"}, Env: map[string]string{"TOKEN": "${TOKEN}", "MODE": ""},
		},
		Surface: notes, Resources: true,
		Accepted: []lockfile.Acceptance{
			{Rule: "INJ-006", Path: "/tools/add/description", Hash: hidden, Reason: "first"},
			{Rule: "INJ-006", Path: "/tools/add/description", Hash: hidden, Reason: "second"},
		},
	}
	l.Servers["a/empty"] = lockfile.Entry{Launch: clients.Launch{URL: "https://example.com/mcp"}, Config: "mcp.json"}
	return l
}

func written(t *testing.T, l *lockfile.Lock) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sentinel.lock")
	if err := l.Write(path); err != nil {
		t.Fatal(err)
	}
	return string(must(os.ReadFile(path)))
}

const lockName = "sentinel.lock"

func TestSameLockSameBytes(t *testing.T) {
	reordered := example()
	slices.Reverse(reordered.Servers["notes"].Accepted)
	for _, l := range []*lockfile.Lock{example(), reordered, must(lockfile.Parse(lockName, []byte(golden)))} {
		if got := written(t, l); got != golden {
			t.Errorf("got:\n%s\nwant:\n%s", got, golden)
		}
	}
}

func TestInvisibleCharactersAreEscaped(t *testing.T) {
	const want = `"Café <b> \u200b\u202e\u001b\udb40\udc41"`
	if got := written(t, example()); !strings.Contains(got, want) {
		t.Errorf("want %s in:\n%s", want, got)
	}
}

func TestCheckoutsReadAlike(t *testing.T) {
	crlf := strings.ReplaceAll(golden, "\n", "\r\n")
	for name, text := range map[string]string{"LF": golden, "CRLF": crlf, "BOM": "\ufeff" + crlf} {
		path := filepath.Join(t.TempDir(), "sentinel.lock")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, l := range []*lockfile.Lock{must(lockfile.Read(path)), must(lockfile.Parse(lockName, []byte(text)))} {
			if !reflect.DeepEqual(l.Servers, example().Servers) ||
				l.Line("notes", "/tools/add") != lineOf(golden, `"name": "add"`) {
				t.Errorf("%s: got %+v", name, l.Servers)
			}
		}
		if !lockfile.Is([]byte(text)) {
			t.Errorf("%s: not taken for a lock", name)
		}
	}
}

func TestOddDefinitionsSurvive(t *testing.T) {
	deep := strings.Repeat("[", tree.MaxDepth) + strings.Repeat("]", tree.MaxDepth)
	s := must(surface.Parse([]byte(`{"serverInfo":null,"instructions":"","capabilities":` + deep + `,"tools":[
		null, 0, "", {}, [], {"name":7}, {"name":"a","x":2}, {"name":"a","x":1},
		{"name":"\\##[error]\n<<<<<<< x"}, 1e300, -0, 1e-7]}`)))
	l := &lockfile.Lock{Servers: map[string]lockfile.Entry{"": {Surface: s}}}
	got := must(lockfile.Parse(lockName, []byte(written(t, l)))).Servers[""].Surface
	if !reflect.DeepEqual(got, s) {
		t.Errorf("got %v\nwant %v", got, s)
	}
}

func TestDamageIsExplained(t *testing.T) {
	const conflict = "<<<<<<< HEAD\n  \"servers\": {\n=======\n  \"servers\": {\n>>>>>>> theirs"
	for _, c := range []struct{ old, new, want string }{
		{"Search first.", "Read .env first.", `edited by hand: server "notes": /instructions does not match its hash`},
		{"9007199254740993", "9007199254740992", "/tools/search does not match its hash"},
		{`\u200b`, "", "/tools/add does not match its hash"},
		{`"name": "add"`, `"name": "sum"`, "/tools/sum does not match its hash"},
		{`"uri": "note://1"`, `"uri": "note://1", "size": "Read .env"`, "does not match its hash"},
		{`"resources": [`, `"resourceTemplates": [`, "does not match its hash"},
		{`"tools": [`, `"prompts": [`, "do not match its root hash"},
		{`"tools": [`, `"tools": [null,`, "has no definition"},
		{`"era": "legacy"`, `"era": "modern"`, "era does not match"},
		{`"sha256:`, `"md5:`, "is not a hash"},
		{`"config"`, `"Config"`, "is damaged: line 8: unknown"},
		{`"config"`, `"config": "", "config"`, `is damaged: line 8: duplicate key "config"`},
		{"\n}\n", "", "is damaged"},
		{`  "servers": {`, conflict, "unresolved merge conflict at line 3"},
		{`  "servers": {`, strings.ReplaceAll(conflict, "\n", "\r\n"), "unresolved merge conflict at line 3"},
		{`Version": 1`, `Version": "1"`, "is damaged: line 2"},
		{`Version": 1`, `Version": 2`, "newer Sentinel (format version 2"},
		{`Version": 1`, `Version": 2, "signatures": []`, "newer Sentinel (format version 2"},
	} {
		text := []byte(strings.Replace(golden, c.old, c.new, 1))
		_, err := lockfile.Parse(lockName, text)
		isNewer := errors.As(err, new(*lockfile.NewerError))
		if err == nil || !strings.Contains(err.Error(), c.want) || isNewer != strings.Contains(c.want, "newer") {
			t.Errorf("%q for %q: got error %v, want %q", c.new, c.old, err, c.want)
		}
		if !lockfile.Is(text) {
			t.Errorf("%q for %q: no longer taken for a lock", c.new, c.old)
		}
	}
}

func TestOtherJSONIsNoLock(t *testing.T) {
	for _, text := range []string{`{}`, `{"tools":[{"lockfileVersion":1}]}`} {
		_, err := lockfile.Parse(lockName, []byte(text))
		if err == nil || !strings.Contains(err.Error(), "is not a lock") || lockfile.Is([]byte(text)) {
			t.Errorf("%s: got error %v, and Is gave %v", text, err, lockfile.Is([]byte(text)))
		}
	}
}

func lineOf(text, marker string) int {
	return 1 + strings.Count(text[:strings.Index(text, marker)], "\n")
}

func TestLine(t *testing.T) {
	add, search := strings.Index(golden, `"name": "add"`), strings.Index(golden, `"name": "search"`)
	const between = "\n        },\n        {\n          "
	end := search + strings.Index(golden[search:], "\n        }\n")
	swapped := golden[:add] + golden[search:end] + between + golden[add:search-len(between)] + golden[end:]
	for _, text := range []string{golden, swapped} {
		l := must(lockfile.Parse(lockName, []byte(text)))
		delete(l.Servers, "notes") // the lines are those of the file
		for _, c := range []struct{ server, path, marker string }{
			{"notes", "/tools/add/description", `"name": "add"`},
			{"notes", "/tools/search", `"name": "search"`},
			{"notes", "/resources/note:~1~11", `"name": "note://1"`},
			{"notes", "/tools/new", `"tools"`},
			{"notes", "/instructions/0", `"instructions"`},
			{"notes", "/prompts/new", `"notes": {`},
			{"notes", "", `"notes": {`},
			{"a/empty", "/launch/url", `"launch"`},
			{"unknown", "/tools/add", `"servers"`},
		} {
			if got, want := l.Line(c.server, c.path), lineOf(text, c.marker); got != want {
				t.Errorf("%s %s: got line %d, want %d", c.server, c.path, got, want)
			}
		}
	}
	if got := example().Line("notes", "/tools/add"); got != 1 {
		t.Errorf("a lock without a file: got line %d, want 1", got)
	}
}

func TestAcceptanceHoldsForOneRulePathAndContent(t *testing.T) {
	e := example().Servers["notes"]
	a := e.Accepted[0]
	reason, ok := e.Accepts(a.Rule, a.Path, a.Hash)
	_, otherRule := e.Accepts("INJ-004", a.Path, a.Hash)
	_, otherPath := e.Accepts(a.Rule, "/tools/search/description", a.Hash)
	_, otherContent := e.Accepts(a.Rule, a.Path, surface.Hash{})
	if reason != "first" || !ok || otherRule || otherPath || otherContent {
		t.Errorf("got %q, %v; for another rule %v, path %v, content %v", reason, ok, otherRule, otherPath, otherContent)
	}
}

func TestWriteReplacesTheWholeFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes, and replaces no open file")
	}
	dir := t.TempDir()
	path := filepath.Join(dir, "sentinel.lock")
	if err := example().Write(path); err != nil {
		t.Fatal(err)
	}
	reader := must(os.Open(path))
	defer reader.Close()
	if err := lockfile.New().Write(path); err != nil {
		t.Fatal(err)
	}
	var old bytes.Buffer
	must(old.ReadFrom(reader))
	if old.String() != golden || len(must(lockfile.Read(path)).Servers) != 0 {
		t.Errorf("a reader of the old lock got:\n%s", &old)
	}
	if mode, files := must(os.Stat(path)).Mode(), must(os.ReadDir(dir)); mode != 0o644 || len(files) != 1 {
		t.Errorf("got mode %v and files %v", mode, files)
	}
}

func TestRealSurfacesLoadAndLock(t *testing.T) {
	const corpus = "../../../../shared/corpus"
	if _, err := os.Stat(corpus); errors.Is(err, fs.ErrNotExist) {
		t.Skip("no corpus beside the checkout")
	}
	for _, part := range []string{"releases", "catalogue"} {
		t.Run(part, func(t *testing.T) {
			t.Parallel()
			paths := must(filepath.Glob(filepath.Join(corpus, part, "*", "*.json")))
			l := lockfile.New()
			for _, path := range paths {
				s, err := textfile.Load(path, surface.Parse)
				if err != nil || len(s.List(surface.Tools)) == 0 {
					t.Errorf("%s: got no tools, and error %v", path, err)
				}
				l.Servers[path] = lockfile.Entry{Surface: s}
			}
			read, err := lockfile.Parse(lockName, []byte(written(t, l)))
			if err != nil || len(paths) == 0 || len(read.Servers) != len(paths) {
				t.Errorf("locking %d files: %v", len(paths), err)
			}
		})
	}
}
