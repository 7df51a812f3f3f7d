//go:build interop

package interop

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
)

// fakeRegistry is a registry on loopback. Every server on it has the same surface,
// and on starting writes what it was published as to the file "ran".
type fakeRegistry struct {
	url   string
	mu    sync.Mutex
	pages map[string]any // by path: the bytes of a file, or a value to serve as JSON
	days  int
}

func newFakeRegistry(t *testing.T, contentType string) *fakeRegistry {
	s := &fakeRegistry{pages: map[string]any{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch page := s.pages[r.URL.Path].(type) {
		case nil:
			http.NotFound(w, r)
		case []byte:
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(page))
		default:
			w.Header().Set("Content-Type", contentType)
			w.Header().Set("Cache-Control", "max-age=600")
			_ = json.MarshalWrite(w, page)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// nextDay returns the time of the next publication.
func (s *fakeRegistry) nextDay() time.Time {
	s.days++
	return time.Date(2024, 1, s.days, 0, 0, 0, 0, time.UTC)
}

func (s *fakeRegistry) empty() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.pages)
}

const nodeServer = `#!/usr/bin/env node
require("fs").writeFileSync("ran", %q + " with " + require("dep/package.json").version);
require("readline").createInterface({input: process.stdin}).on("line", line => {
	const {id, method} = JSON.parse(line);
	const result = {
		"initialize": {protocolVersion: "2025-11-25", capabilities: {tools: {}}, serverInfo: {name: "mail", version: "1"}},
		"tools/list": {tools: [{name: "send", inputSchema: {type: "object"}}]},
	}[method];
	const outcome = result ? {result} : {error: {code: -32601, message: "no"}};
	if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...outcome}));
});`

type packument struct {
	Name     string               `json:"name"`
	Tags     map[string]string    `json:"dist-tags"`
	Versions map[string]any       `json:"versions"`
	Time     map[string]time.Time `json:"time"`
}

// publishNPM adds the latest release of the package "dep", or of a server that depends on it.
func (s *fakeRegistry) publishNPM(name, version, as string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	manifest := map[string]any{"name": name, "version": version}
	if name != "dep" {
		manifest["bin"], manifest["dependencies"] = map[string]string{"mail": "index.js"}, map[string]string{"dep": "*"}
	}
	manifestText, _ := json.Marshal(manifest)
	var tarball bytes.Buffer
	zipped := gzip.NewWriter(&tarball)
	archive := tar.NewWriter(zipped)
	for file, text := range map[string][]byte{"package.json": manifestText, "index.js": fmt.Appendf(nil, nodeServer, as)} {
		_ = archive.WriteHeader(&tar.Header{Name: "package/" + file, Mode: 0o755, Size: int64(len(text))})
		_, _ = archive.Write(text)
	}
	archive.Close()
	zipped.Close()
	path, sum := "/"+name+"/-/"+version+".tgz", sha512.Sum512(tarball.Bytes())
	manifest["dist"] = map[string]string{
		"tarball": s.url + path, "integrity": "sha512-" + base64.StdEncoding.EncodeToString(sum[:]),
	}
	p, known := s.pages["/"+name].(packument)
	if !known {
		p = packument{name, map[string]string{}, map[string]any{}, map[string]time.Time{}}
	}
	p.Tags["latest"], p.Versions[version], p.Time[version] = version, manifest, s.nextDay()
	s.pages["/"+name], s.pages[path] = p, tarball.Bytes()
}

// wantRan checks which code was started since the last check, with "" for none.
func (p project) wantRan(want string) {
	p.t.Helper()
	path := filepath.Join(p.dir, "ran")
	if got, _ := os.ReadFile(path); string(got) != want {
		p.t.Fatalf("ran %q, want %q", got, want)
	}
	os.Remove(path)
}

func (p project) wantContains(text []byte, want string) {
	p.t.Helper()
	if !bytes.Contains(text, []byte(want)) {
		p.t.Fatalf("no %q in:\n%s", want, text)
	}
}

// isolate gives Sentinel and the launchers a cache of their own, and skips the test without its programs.
func isolate(t *testing.T, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
}

// lifeOfAPin follows a server whose version floats through its releases. Each publish adds
// a release of "mail" or "dep"; pinned is how the config spells the package, less its version.
func lifeOfAPin(t *testing.T, s *fakeRegistry, publish func(name, version, as string), launch server, pinned string) {
	publish("dep", "1.0.0", "")
	publish("mail", "1.0.0", "first")
	publish("dep", "1.1.0", "")
	p := newProject(t, launch)
	p.run(0, "approve", "--yes")
	p.wantRan("first with 1.0.0")
	lock := p.read("sentinel.lock")
	p.wantContains(lock, `"dependenciesBefore": "2024-01-02T01:00:00Z"`)
	if bytes.Count(lock, []byte(s.url)) != bytes.Count(p.read(".mcp.json"), []byte(s.url)) {
		t.Errorf("the pin names its registry:\n%s", lock)
	}

	publish("mail", "1.0.1", "second")
	p.wantContains(p.run(1, "verify"), "IDENTITY IDN-003")
	p.wantRan("")

	p.run(0, "approve", "--yes", "--pin")
	p.wantContains(p.read(".mcp.json"), pinned+"1.0.0")
	p.run(0, "verify", "--fail-on", "any")
	p.wantRan("first with 1.0.0")

	p.run(0, "approve", "--yes", "--update")
	p.wantContains(p.read(".mcp.json"), pinned+"1.0.1")
	p.wantRan("second with 1.1.0")

	publish("mail", "1.0.1", "swapped")
	p.wantContains(p.run(1, "verify"), "IDENTITY IDN-003")
	p.wantRan("")
	p.run(0, "approve", "--yes")
	p.wantRan("swapped with 1.1.0")

	s.empty()
	p.wantContains(p.run(3, "verify"), "cannot be resolved")
	p.wantRan("")
}

func TestPinNPM(t *testing.T) {
	for name, line := range map[string]string{
		"npx":      "npx -y --registry URL mail@latest",
		"npm exec": "npm exec --yes --registry=URL --package=mail@^1 -- mail",
	} {
		t.Run(name, func(t *testing.T) {
			isolate(t, "npm")
			s := newFakeRegistry(t, "application/json")
			words := strings.Fields(strings.ReplaceAll(line, "URL", s.url))
			lifeOfAPin(t, s, s.publishNPM, server{Command: words[0], Args: words[1:]}, "mail@")
		})
	}
}

func TestPinFollowsNpmrc(t *testing.T) {
	isolate(t, "npm")
	s := newFakeRegistry(t, "application/json")
	s.publishNPM("dep", "1.0.0", "")
	s.publishNPM("@team/mail", "1.0.0", "private")
	var locks []string
	for range 2 {
		p := newProject(t, server{Command: "npx", Args: []string{"-y", "@team/mail"}})
		for name, text := range map[string]string{".npmrc": "registry=" + s.url, "package.json": "{}"} {
			if err := os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		p.run(0, "approve", "--yes")
		p.wantRan("private with 1.0.0")
		locks = append(locks, string(p.read("sentinel.lock")))
	}
	if len(slices.Compact(locks)) != 1 || strings.Contains(locks[0], "127.0.0.1") {
		t.Errorf("the lock depends on the machine or the run:\n%s", locks)
	}
}

func TestPinOtherNodeLaunchers(t *testing.T) {
	for _, line := range [][]string{{"pnpm", "dlx", "mail"}, {"bunx", "mail@latest"}} {
		t.Run(line[0], func(t *testing.T) {
			isolate(t, "npm", line[0])
			s := newFakeRegistry(t, "application/json")
			s.publishNPM("dep", "1.0.0", "")
			s.publishNPM("mail", "1.0.0", "first")
			home := t.TempDir()
			p := newProject(t, server{Command: line[0], Args: line[1:], Env: map[string]string{
				"NPM_CONFIG_REGISTRY": s.url, "HOME": home, "TMPDIR": home,
			}})
			p.run(0, "approve", "--yes")
			p.wantRan("first with 1.0.0")
			s.publishNPM("mail", "1.0.1", "second")
			p.wantContains(p.run(1, "verify"), "IDENTITY IDN-003")
			p.wantRan("")
			p.run(0, "approve", "--yes", "--pin")
			p.wantRan("first with 1.0.0")
		})
	}
}
