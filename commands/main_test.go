package commands_test

import (
	"errors"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sentinel/sentinel/commands"
	"github.com/sentinel/sentinel/internal/mcptest"
	"github.com/sentinel/sentinel/internal/oauthtest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"sentinel": sentinel, "filelimit": sentinelWithFileLimit, "docker": docker,
		"fakeserver": mcptest.Main, "fakeclient": mcptest.Client, "fakebrowser": oauthtest.Browser,
	})
}

func sentinel() { os.Exit(commands.Run(os.Args[1:])) }

// TestScripts runs each script in a directory that starts with the files in
// testdata/script/fixtures. $REPO is this checkout.
func TestScripts(t *testing.T) {
	repo, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	scripts := filepath.Join(repo, "testdata", "script")
	testscript.Run(t, testscript.Params{
		Dir:                 scripts,
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("REPO", repo)
			env.Setenv("SENTINEL_STATE_DIR", t.TempDir())
			env.Values[siteKey{}] = new(*oauthtest.Site)
			env.Values[proxyKey{}] = new(runningProxy)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return os.CopyFS(env.WorkDir, os.DirFS(filepath.Join(scripts, "fixtures")))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status":      command("status CODE PROGRAM [ARG...]", 2, status),
			"push":        command("push VARIABLE NAME:TAG", 2, push),
			"unpin":       command("unpin LOCK", 1, unpin),
			"replace":     command("replace FILE OLD NEW", 3, replace),
			"oauthserver": command("oauthserver VARIABLE [FLAG...] SURFACE", 2, oauthServer),
			"site":        command("site revoke-access|revoke-refresh|mark|idle...", 1, site),
			"serve":       command("serve VARIABLE [FLAG...] SURFACE", 2, serve),

			"nosecretoutput": command("nosecretoutput FORMAT,... CODE ARG...", 3, noSecretInOutput),
			"nosecretfiles":  command("nosecretfiles PATH...", 1, noSecretInFiles),
			"echoserver":     command("echoserver VARIABLE", 1, echoServer),
			"proxy":          command("proxy [FLAG...]", 0, startProxy),
			"post":           command("post TOKEN HOST", 2, post),
			"end":            command("end close|interrupt|kill", 1, endProxy),
		},
	})
}

type scriptCommand = func(ts *testscript.TestScript, negated bool, args []string)

// command adapts run for scripts, which may not negate it or give it too few arguments.
func command(usage string, minArgs int, run func(*testscript.TestScript, []string)) scriptCommand {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < minArgs {
			ts.Fatalf("usage: %s", usage)
		}
		run(ts, args)
	}
}

// status runs a program that must exit with exactly the code given.
func status(ts *testscript.TestScript, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit code %d, want %s", got, args[0])
	}
}

// replace changes every occurrence of a text in a file, which must hold it. \n and \r stand for line ends.
func replace(ts *testscript.TestScript, args []string) {
	unescape := strings.NewReplacer(`\n`, "\n", `\r`, "\r").Replace
	text, old := ts.ReadFile(args[0]), unescape(args[1])
	if !strings.Contains(text, old) {
		ts.Fatalf("%s does not hold %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, old, unescape(args[2]))), 0o600))
}

// serve starts the fake server on loopback, and puts its address in a variable. Its paths must be absolute.
func serve(ts *testscript.TestScript, args []string) {
	server := httptest.NewServer(mcptest.Handler(args[1:]...))
	ts.Defer(server.Close)
	ts.Setenv(args[0], server.URL)
}
