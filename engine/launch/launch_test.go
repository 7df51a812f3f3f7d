package launch

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/launch/pin"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
)

// configured returns the server "notes", as if a config declared it.
func configured(t *testing.T, declared clients.Launch) *project.Server {
	server := (&project.Project{Root: t.TempDir()}).Unconfigured("notes", clients.Launch{})
	server.Sources = []project.Source{{File: ".mcp.json"}}
	server.Declared = declared
	server.Identify()
	return server
}

func lockOf(name string, entry lockfile.Entry) *lockfile.Lock {
	return &lockfile.Lock{Servers: map[string]lockfile.Entry{name: entry}}
}

func TestNothingUnapprovedIsPreparedOrResolved(t *testing.T) {
	server := configured(t, clients.Launch{Command: "node", Args: []string{"server.js"}})
	other := configured(t, clients.Launch{Command: "node", Args: []string{"other.js"}})
	for name, c := range map[string]struct {
		approval Approval
		want     error
	}{
		"no approval":     {Approval{}, ErrNotApproved},
		"not in the lock": {ByLock(lockOf("other", lockfile.Entry{Launch: server.Launch})), ErrNotApproved},
		"another launch":  {ByLock(lockOf("notes", lockfile.Entry{Launch: other.Launch})), ErrNotApproved},
		"not typed":       {ByCommandLine(), ErrNotApproved},
		"locked":          {ByLock(lockOf("notes", lockfile.Entry{Launch: server.Launch})), nil},
	} {
		if _, err := Prepare(server, c.approval, Options{}); !errors.Is(err, c.want) {
			t.Errorf("%s: Prepare: got %v, want %v", name, err, c.want)
		}
		if _, err := Resolve(t.Context(), server, c.approval, pin.AsWritten); !errors.Is(err, c.want) {
			t.Errorf("%s: Resolve: got %v, want %v", name, err, c.want)
		}
	}
}

func TestTheLockDecidesWhichCodeRuns(t *testing.T) {
	server := configured(t, clients.Launch{Command: "pnpm", Args: []string{"dlx", "notes"}})
	entry := lockfile.Entry{Launch: server.Launch}
	if _, err := Prepare(server, ByLock(lockOf("notes", entry)), Options{}); err == nil {
		t.Error("a package with no pin may start")
	}
	entry.Pin.Packages = []lockfile.Package{{Ecosystem: lockfile.NPM, Name: "notes", Version: "1.0.0"}}
	target, err := Prepare(server, ByLock(lockOf("notes", entry)), Options{ForProxy: true})
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{"dlx", "notes@1.0.0"}; !slices.Equal(target.command.Args, want) {
		t.Errorf("got %q, want %q", target.command.Args, want)
	}
	if !slices.Contains(target.command.Env, BehindProxy+"=1") {
		t.Error("a process of the proxy is not marked")
	}
}

func TestHeadersHelper(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the helpers are written for sh")
	}
	t.Setenv("NOTES_KEY", "sesame")
	t.Setenv("GITHUB_TOKEN", "outer")
	withHelper := func(line string) dialer {
		target, err := Prepare(configured(t, clients.Launch{
			URL:           "https://a.test",
			Headers:       map[string]string{"X-Team": "docs"},
			Env:           map[string]string{"KEY": "${NOTES_KEY}"},
			HeadersHelper: line,
		}), WithoutLock(), Options{})
		if err != nil {
			t.Fatal(err)
		}
		return dialer{target}
	}
	remote := withHelper(`printf '{"X-Door": "open-%s"}' "$KEY$GITHUB_TOKEN"`)
	endpoint, err := remote.Endpoint(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	got := slices.Concat(endpoint.Header["X-Team"], endpoint.Header["X-Door"])
	if !slices.Equal(got, []string{"docs", "open-sesame"}) {
		t.Errorf("headers: %v", endpoint.Header)
	}
	if got := remote.Redact("sent open-sesame"); got != "sent ${<secret>}" {
		t.Errorf("log: %s", got)
	}
	for line, want := range map[string]string{"exit 3": "headersHelper: ", "echo '[]'": "did not print a JSON object"} {
		if _, err := withHelper(line).Endpoint(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}
