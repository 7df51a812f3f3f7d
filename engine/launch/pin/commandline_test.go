package pin

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/sentinel/sentinel/engine/launch/internal/child"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
)

// launchOf reads a command line, in which "·" is a space within an argument.
func launchOf(t *testing.T, dir, line string) (*project.Server, *CommandLine) {
	t.Helper()
	words := strings.Fields(line)
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], "·", " ")
	}
	s := (&project.Project{Root: dir}).Unconfigured("test", clients.Launch{Command: words[0], Args: words[1:]})
	target, err := s.Expand()
	if err != nil {
		t.Fatal(err)
	}
	redact := func(text string) string { return target.Redact(text) }
	return s, Read(child.Command(target.Command), target.Inherited, redact)
}

// release pins every package of l at 2.0.0.
func release(l *CommandLine) (p lockfile.Pin) {
	for _, r := range l.requests {
		pkg := l.launcher.registry.identify(r)
		pkg.Version, pkg.Integrity = "2.0.0", "DIGEST"
		p.Packages = append(p.Packages, pkg)
	}
	return p
}

func write(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestSpellings(t *testing.T) {
	digest := "sha256:" + strings.Repeat("0", 64)
	for _, c := range []struct {
		line, want string
		floats     bool
	}{
		{"npx -y a", "-y a@2.0.0", true},
		{"npx --yes @s/a@latest -p b", "--yes @s/a@2.0.0 -p b", true},
		{"npx.cmd a@1.0.0", "a@2.0.0", false},
		{`C:\node\NPX.CMD a@v2.0.0`, "a@v2.0.0", false},
		{"cmd /c npx -y a@^1", "-y a@2.0.0", true},
		{"npx a@>=1·<3", "a@2.0.0", true},
		{"npx a@1.2", "a@2.0.0", true},
		{"npx --registry http://127.0.0.1 --no-audit -- a", "--registry http://127.0.0.1 --no-audit -- a@2.0.0", true},
		{"npx -p a --package=b@1.0.0 a", "-p a@2.0.0 --package=b@2.0.0 a", true},
		{"npm exec --yes -- a --package=b", "exec --yes -- a@2.0.0 --package=b", true},
		{"npm x a --package b", "x a --package b@2.0.0", true},
		{"pnpm --package=a dlx b", "--package=a@2.0.0 dlx b", true},
		{"pnpm -s dlx a@next", "-s dlx a@2.0.0", true},
		{"bunx --bun a", "--bun a@2.0.0", true},
		{"bun x -p a b", "x -p a@2.0.0 b", true},
		{"uvx a@latest --from b", "a@2.0.0 --from b", true},
		{"uvx.exe -qp 3.12 A_b[x]@1.0", "-qp 3.12 A_b[x]@2.0.0", false},
		{"uvx a==1.*", "a==2.0.0", true},
		{"uvx --from a[x,y]>=1,<3 --with=b==1 a", "--from a[x,y]==2.0.0 --with=b==2.0.0 a", true},
		{"uv --quiet tool run -wb --no-build-package c a", "--quiet tool run -wb==2.0.0 --no-build-package c a@2.0.0", true},
		{"pipx run --spec a==1.0 a", "run --spec a==2.0.0 a", false},
		{"pipx run --python python3 a", "run --python python3 a==2.0.0", true},
		{
			"docker run -i --rm -e A -v a:b --name=c mcp/aa:1 -e x",
			"run -i --rm -e A -v a:b --name=c mcp/aa:1@DIGEST -e x",
			true,
		},
		{
			"docker --context x container run -ite A -p80:80 127.0.0.1:5000/aa",
			"--context x container run -ite A -p80:80 127.0.0.1:5000/aa@DIGEST", true,
		},
		{
			"podman run --no-hosts --init --pull always aa:1@" + digest,
			"run --no-hosts --init --pull always aa:1@DIGEST", false,
		},
	} {
		_, l := launchOf(t, t.TempDir(), c.line)
		if got := strings.Join(l.Args(release(l)), " "); got != c.want || l.Floats() != c.floats || l.unpinned != "" {
			t.Errorf("%s: got %q, floats %t, unpinned %q; want %q, floats %t",
				c.line, got, l.Floats(), l.unpinned, c.want, c.floats)
		}
	}
}

func TestUnpinned(t *testing.T) {
	for line, want := range map[string]string{
		"npx github:a/b":                      "a repository",
		"npx a/b":                             "a repository",
		"npx ./server":                        "a path",
		"npx a.tgz":                           "a path",
		"npx a@npm:b":                         "an alias",
		"npx --novel a b":                     "--option=value",
		"uvx --from git+https://h/a a":        "a URL",
		"uvx --from . a":                      "a path",
		"uvx --with-requirements r.txt a":     "from a file",
		"uvx python@3.12 s.py":                "interpreter",
		"pipx run s.py":                       "a path",
		"docker run --pull=never built":       "pulled",
		"podman run localhost/built":          "pulled",
		"sh -c cd·x·&&·npx·a":                 "a shell",
		"cmd /c npx·-y·a":                     "a shell",
		"env A=b uvx a":                       "a wrapper",
		"yarn dlx a":                          "a wrapper",
		"docker compose run a":                "a wrapper",
		"node server.js":                      "",
		"uv run server.py":                    "",
		"npm start":                           "",
		"python /srv/docker-tools/server.py":  "",
		"node /srv/server.js --engine docker": "",
	} {
		if _, l := launchOf(t, t.TempDir(), line); !strings.Contains(l.unpinned, want) || (want == "") != (l.unpinned == "") {
			t.Errorf("%s: unpinned %q, want %q", line, l.unpinned, want)
		}
	}
}

func TestTargetFreezes(t *testing.T) {
	const date = "2026-01-02T03:04:05Z"
	cache := regexp.MustCompile(`=[^=]*sentinel.pins.[0-9a-f]{16}`)
	for line, want := range map[string]string{
		"npx -y a":            "--before=" + date + " --cache=DIR -y a@2.0.0",
		"npm exec a":          "exec --before=" + date + " --cache=DIR a@2.0.0",
		"uv tool run a":       "tool run --isolated --exclude-newer=" + date + " --cache-dir=DIR a@2.0.0",
		"uvx --cache-dir c a": "--isolated --exclude-newer=" + date + " --cache-dir c a@2.0.0",
		"pipx run a":          "run --no-cache a==2.0.0",
		"pnpm dlx a":          "dlx a@2.0.0",
	} {
		s, l := launchOf(t, t.TempDir(), line)
		p := release(l)
		p.Before, _ = time.Parse(time.RFC3339, date)
		target, err := l.Pinned(s.Name, p)
		if err != nil {
			t.Fatal(err)
		}
		if got := cache.ReplaceAllString(strings.Join(target.Args, " "), "=DIR"); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestTargetNeedsItsOwnPin(t *testing.T) {
	s, l := launchOf(t, t.TempDir(), "npx a")
	_, other := launchOf(t, t.TempDir(), "npx b")
	for _, p := range []lockfile.Pin{{}, release(other)} {
		if _, err := l.Pinned(s.Name, p); err == nil {
			t.Errorf("npx a may start under the pin %q", p)
		}
	}
}

func TestInstalledCopy(t *testing.T) {
	dir := write(t, t.TempDir(), map[string]string{
		"node_modules/a/package.json": `{"version": "2.0.0"}`, "node_modules/.bin/tool": "",
		"package.json": `{"bin": {"own": "own.js"}}`,
	})
	below := filepath.Join(dir, "below")
	for line, local := range map[string]bool{
		"npx a": true, "bunx tool": true, "npx own": true, "npx b": false, "npx a@2": false, "pnpm dlx a": false,
	} {
		if _, l := launchOf(t, below, line); (l.unpinned != "") != local {
			t.Errorf("%s: unpinned %q", line, l.unpinned)
		}
	}
	s, l := launchOf(t, below, "npx a@2")
	if _, err := l.Pinned(s.Name, release(l)); err == nil {
		t.Error("a copy of unknown origin may start")
	}
	write(t, dir, map[string]string{
		"node_modules/.package-lock.json": `{"packages": {"node_modules/a": {"integrity": "DIGEST"}}}`,
	})
	if _, err := l.Pinned(s.Name, release(l)); err != nil {
		t.Errorf("a copy of the pinned bytes: %v", err)
	}
}

func TestProjectCannotStandIn(t *testing.T) {
	for _, c := range []struct {
		file, text string
		refused    bool
	}{
		{"node_modules/.bin/a@2.0.0", "", true},
		{"package.json", `{"bin": {"a@2.0.0": "x"}}`, true},
		{"package.json", `{"version": 1, "bin": {}, "bin": {"dir/a@2.0.0": "x"}}`, true},
		{"package.json", `{"bin": ["dir/a@2.0.0"]}`, true},
		{"package.json", `{"name": "a", "version": "2.0.0"}`, true},
		{"package.json", `{"name": "a", "version": "2.1.0", "bin": "x"}`, false},
	} {
		s, l := launchOf(t, write(t, t.TempDir(), map[string]string{c.file: c.text}), "npx a@2.0.0")
		if _, err := l.Pinned(s.Name, release(l)); (err != nil) != c.refused {
			t.Errorf("%s %s: got %v", c.file, c.text, err)
		}
	}
}

func TestSteeredBy(t *testing.T) {
	top := write(t, t.TempDir(), map[string]string{
		"packages/x/package.json": `{"name": "a"}`, "app/package.json": `{"name": "app"}`,
	})
	dir := filepath.Join(top, "app")
	_, npx := launchOf(t, dir, "npx a")
	_, uvx := launchOf(t, dir, "uvx a")
	for file, want := range map[string]bool{
		".npmrc": true, "app/.NPMRC": true, "app/bunfig.toml": true,
		"node_modules/.bin/node": true, "packages/x/package.json": true,
		"other/.npmrc": false, "app/test/node_modules/b.js": false, "app/package.json": false, "app/server.js": false,
	} {
		path := filepath.Join(top, file)
		if SteeredBy(release(npx), path, dir) != want || SteeredBy(release(uvx), path, dir) {
			t.Errorf("%s: want %t for npx, and false for uvx", file, want)
		}
	}
	if !SteeredBy(release(npx), filepath.Join(top, "other", ".npmrc"), "") {
		t.Error("a launcher that may start anywhere reads any .npmrc")
	}
}

func TestServersShareNoCache(t *testing.T) {
	s, l := launchOf(t, t.TempDir(), "npx a")
	var lines []string
	for _, s.Name = range []string{"one", "two", "one"} {
		target, err := l.Pinned(s.Name, release(l))
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, strings.Join(target.Args, " "))
	}
	if lines[0] == lines[1] || lines[0] != lines[2] {
		t.Errorf("want one cache for each server, got %q", lines)
	}
}

func TestALauncherInheritsNothingThatCouldDefeatItsPin(t *testing.T) {
	inherited := []string{"NODE_OPTIONS=--require=x", "npm_config_registry=x", "PIP_UPLOADED_PRIOR_TO=x", "JAVA_HOME=x"}
	env := append(slices.Clone(inherited), "UV_INDEX=approved")
	for program, want := range map[string][]string{"npx": {"JAVA_HOME=x", "UV_INDEX=approved"}, "node": env} {
		line := Read(child.Command{Name: program, Args: []string{"notes"}, Dir: t.TempDir(), Env: env}, inherited, nil)
		if !slices.Equal(line.command.Env, want) {
			t.Errorf("%s gets %q, want %q", program, line.command.Env, want)
		}
	}
}

func TestOnlyThePinnedBytesCountAsInstalled(t *testing.T) {
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(name, t.TempDir())
	}
	pkg := lockfile.Package{Ecosystem: lockfile.NPM, Name: "notes", Version: "1.0.0", Integrity: "sha512-pinned"}
	pin := lockfile.Pin{Packages: []lockfile.Package{pkg}}
	cache, err := cacheOf("notes", pin)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		line, hash string
		want       bool
	}{
		{"npx notes", "sha512-pinned", true}, {"npx notes", "sha512-other", false},
		{"npx --cache=x notes", "sha512-pinned", false}, {"bunx notes", "sha512-pinned", false},
	} {
		record := `{"packages": {"node_modules/notes": {"integrity": "` + c.hash + `"}}}`
		err := errors.Join(os.RemoveAll(cache), os.CopyFS(filepath.Join(cache, "_npx", "1", "node_modules"), fstest.MapFS{
			"notes/package.json": {Data: []byte(`{"version": "1.0.0"}`)}, ".package-lock.json": {Data: []byte(record)},
		}))
		if err != nil {
			t.Fatal(err)
		}
		if _, line := launchOf(t, t.TempDir(), c.line); line.IsInstalled("notes", pin) != c.want {
			t.Errorf("%s with %s: installed = %t", c.line, c.hash, !c.want)
		}
	}
}
