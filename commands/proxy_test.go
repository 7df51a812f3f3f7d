package commands_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sentinel/sentinel/internal/oauthtest"
)

// TestProxyScripts runs the scripts in which a client talks to the command. What
// the proxy relays and refuses is tested in engine/proxy.
func TestProxyScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("..", "testdata", "script", "proxy"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("SENTINEL_STATE_DIR", t.TempDir())
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[siteKey{}], env.Values[proxyKey{}] = new(*oauthtest.Site), new(runningProxy)
			return os.CopyFS(env.WorkDir, os.DirFS(filepath.Join("..", "testdata", "script", "fixtures")))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status":      command("status CODE PROGRAM [ARG...]", 2, status),
			"push":        command("push VARIABLE NAME:TAG", 2, push),
			"replace":     command("replace FILE OLD NEW", 3, replace),
			"oauthserver": command("oauthserver VARIABLE [FLAG...] SURFACE", 2, oauthServer),
			"site":        command("site revoke-access|revoke-refresh|mark|idle...", 1, site),
			"proxy":       command("proxy [FLAG...]", 0, startProxy),
			"ask":         command("ask METHOD [MEMBER...]", 1, ask),
			"receive":     command("receive TEXT", 1, receive),
			"capture":     command("capture VARIABLE PATTERN", 2, capture),
			"logged": command("logged TEXT", 1, func(ts *testscript.TestScript, args []string) {
				readUntil(ts, proxyOf(ts).log, args[0])
			}),
			"post": command("post TOKEN HOST", 2, post),
			"end":  command("end close|interrupt|kill", 1, endProxy),

			"nosecretoutput": command("nosecretoutput FORMAT,... CODE ARG...", 3, noSecretInOutput),
			"nosecretfiles":  command("nosecretfiles PATH...", 1, noSecretInFiles),
		},
	})
}

type proxyKey struct{}

type runningProxy struct {
	cmd      *exec.Cmd
	in       io.WriteCloser
	out, log *bufio.Reader
	url      string
}

func proxyOf(ts *testscript.TestScript) *runningProxy { return ts.Value(proxyKey{}).(*runningProxy) }

// startProxy starts the proxy with those of the script's variables that the scripts rely on.
func startProxy(ts *testscript.TestScript, args []string) {
	p := proxyOf(ts)
	cmd := exec.Command("sentinel", append([]string{"proxy"}, args...)...)
	*p, cmd.Dir = runningProxy{cmd: cmd}, ts.MkAbs(".")
	const inherited = `PATH SYSTEMROOT GORACE GOCOVERDIR NOTES REGISTRY
		SENTINEL_STATE_DIR SENTINEL_CATALOGUE_RECHECK_SECONDS SENTINEL_TOKEN_ANN SENTINEL_ENFORCE_QUARANTINE`
	for name := range strings.FieldsSeq(inherited) {
		if value := ts.Getenv(name); value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	out, err := cmd.StdoutPipe()
	ts.Check(err)
	log, err := cmd.StderrPipe()
	ts.Check(err)
	p.in, err = cmd.StdinPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	hung := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() }) // which fails whatever waits for it
	ts.Defer(func() {
		hung.Stop()
		_ = cmd.Process.Kill() // the script may have ended it
		_ = cmd.Wait()
	})
	p.out, p.log = bufio.NewReader(out), bufio.NewReader(log)
	if len(args) > 0 && args[0] == "--listen" {
		_, url, _ := strings.Cut(readUntil(ts, p.log, "listening at "), "listening at ")
		p.url = strings.TrimSpace(url)
	}
}

func readUntil(ts *testscript.TestScript, r *bufio.Reader, text string) string {
	for {
		line, err := r.ReadString('\n')
		ts.Check(err)
		if strings.Contains(line, text) {
			return line
		}
		ts.Logf("%s", line)
	}
}

// ask sends a request of the legacy era, and prints its response.
func ask(ts *testscript.TestScript, args []string) {
	_, err := fmt.Fprintf(proxyOf(ts).in, `{"jsonrpc":"2.0","id":"asked","method":%q,"params":{%s}}`+"\n",
		args[0], strings.Join(args[1:], ","))
	ts.Check(err)
	receive(ts, []string{`"id":"asked"`})
}

// receive prints the next message that holds a text.
func receive(ts *testscript.TestScript, args []string) {
	fmt.Fprint(ts.Stdout(), readUntil(ts, proxyOf(ts).out, args[0]))
}

// capture sets a variable to what the first group of a pattern matches in the last stdout.
func capture(ts *testscript.TestScript, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("stdout does not match %q", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// post sends initialize to the listening proxy, and prints the status.
func post(ts *testscript.TestScript, args []string) {
	req, err := http.NewRequest(http.MethodPost, proxyOf(ts).url,
		strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize"}`))
	ts.Check(err)
	req.Host = args[1]
	req.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + args[0]}}
	resp, err := http.DefaultClient.Do(req)
	ts.Check(err)
	defer resp.Body.Close()
	fmt.Fprintln(ts.Stdout(), resp.Status)
}

// endProxy prints how the proxy exited, and what it logged.
func endProxy(ts *testscript.TestScript, args []string) {
	p := proxyOf(ts)
	if signal := map[string]os.Signal{"interrupt": os.Interrupt, "kill": os.Kill}[args[0]]; signal != nil {
		ts.Check(p.cmd.Process.Signal(signal))
	} else {
		ts.Check(p.in.Close())
	}
	_, err := p.log.WriteTo(ts.Stderr())
	ts.Check(err)
	_ = p.cmd.Wait() // the state says how
	fmt.Fprintln(ts.Stdout(), p.cmd.ProcessState)
}
