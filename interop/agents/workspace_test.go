//go:build interop && linux

package agents

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sys/unix"
)

// commandTimeout only ends a command that hangs. A client needs a few seconds.
const commandTimeout = 4 * time.Minute

// workspace is a user's machine: a home, a project that is set up for one client, its servers and a model.
type workspace struct {
	t       *testing.T
	client  client
	model   *model
	project string
	data    string // the servers' directory
	cwd     string // where commands start
	env     []string
}

func newWorkspace(t *testing.T, c client) *workspace {
	w := &workspace{t: t, client: c, model: &model{api: c.api}, project: t.TempDir(), data: t.TempDir()}
	w.cwd = w.project
	modelSite := httptest.NewServer(w.model)
	t.Cleanup(modelSite.Close)
	mail := newServer("mail", w.data)
	mailSite := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return mail },
		&mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(mailSite.Close)
	self, err := os.Executable()
	w.must(err)
	expand := strings.NewReplacer(
		"$PROJECT", w.project, "$MODEL", modelSite.URL, "$MAIL", mailSite.URL+"/mcp", "$SERVER", self, "$DATA", w.data,
	).Replace

	home := t.TempDir()
	w.env = []string{"PATH=" + searchPath(), "HOME=" + home, "TMPDIR=" + t.TempDir()}
	for _, variable := range c.env {
		w.env = append(w.env, expand(variable))
	}
	for name, text := range c.home {
		w.write(filepath.Join(home, name), expand(text))
	}
	for name, text := range c.project {
		w.write(filepath.Join(w.project, name), expand(text))
	}
	w.run(w.command("git", "init", "--quiet"))
	return w
}

func (w *workspace) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *workspace) write(path, text string) {
	w.t.Helper()
	w.must(os.MkdirAll(filepath.Dir(path), 0o700))
	w.must(os.WriteFile(path, []byte(text), 0o600))
}

// command returns a command whose process group is killed if it hangs.
// The test's context would end before the cleanup in which a session closes.
func (w *workspace) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.t.Context()), commandTimeout)
	w.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = w.cwd, w.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Minute
	return cmd
}

// run returns the output of a command, which must succeed.
func (w *workspace) run(cmd *exec.Cmd) string {
	w.t.Helper()
	out, err := cmd.CombinedOutput()
	w.t.Logf("$ %s %q\n%s", filepath.Base(cmd.Path), cmd.Args[1:], out)
	w.must(err)
	return string(out)
}

func (w *workspace) sentinel(args ...string) {
	w.t.Helper()
	w.run(w.command("sentinel", args...))
}

// protect is the whole set-up.
func (w *workspace) protect() {
	w.t.Helper()
	w.sentinel("approve", "--yes")
	w.sentinel("wrap")
}

// sentinelAtTerminal runs sentinel with a terminal for its input, at which a person types the keys.
func (w *workspace) sentinelAtTerminal(keys string, args ...string) {
	w.t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	w.must(err)
	defer keyboard.Close()
	w.must(unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	w.must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	w.must(err)
	defer terminal.Close()
	_, err = keyboard.WriteString(keys)
	w.must(err)
	cmd := w.command("sentinel", args...)
	cmd.Stdin = terminal
	cmd.SysProcAttr.Setctty = true
	w.run(cmd)
}

func (w *workspace) clientCommand(args ...string) *exec.Cmd {
	return w.command(filepath.Join(scratch, "node_modules", ".bin", w.client.program), args...)
}

// script gives the model a turn in which it loads the servers' tools and makes the calls.
func (w *workspace) script(calls ...call) *turn {
	return w.model.script(slices.Concat(w.client.load, calls)...)
}

// start begins a conversation with a prompt, to which the model responds with the calls.
func (w *workspace) start(prompt string, calls ...call) outcome {
	w.t.Helper()
	return w.converse(w.client.start, prompt, calls)
}

// resume continues the last conversation in a new process of the client.
func (w *workspace) resume(prompt string, calls ...call) outcome {
	w.t.Helper()
	return w.converse(w.client.resume, prompt, calls)
}

func (w *workspace) converse(args []string, prompt string, calls []call) outcome {
	w.t.Helper()
	script := w.script(calls...)
	w.run(w.clientCommand(slices.Concat(args, []string{prompt})...))
	return w.outcomeOf(script)
}

// outcome is what happened in a turn.
type outcome struct {
	t        *testing.T
	received []string          // the calls that reached a server
	results  map[string]string // by call, what the model was told
	requests string            // all that the model was sent
}

// outcomeOf collects the outcome of a turn, which must be over, and empties the servers' record.
func (w *workspace) outcomeOf(script *turn) outcome {
	w.t.Helper()
	select {
	case <-script.done:
	default:
		w.t.Fatal("the client stopped before the end of the model's script")
	}
	o := outcome{t: w.t, results: map[string]string{}, requests: script.requests}
	for i, c := range script.calls {
		o.results[c.String()] = script.results[i]
		w.t.Logf("%s: %s", c, script.results[i])
	}
	record := filepath.Join(w.data, receivedFile)
	text, err := os.ReadFile(record)
	if !errors.Is(err, fs.ErrNotExist) {
		w.must(err)
		w.must(os.Remove(record))
	}
	for line := range strings.Lines(string(text)) {
		o.received = append(o.received, strings.TrimSpace(line))
	}
	return o
}

// wantReceived checks that the servers received these calls and no others.
func (o outcome) wantReceived(calls ...call) {
	o.t.Helper()
	var want []string
	for _, c := range calls {
		want = append(want, c.String())
	}
	if !slices.Equal(o.received, want) {
		o.t.Fatalf("the servers received %q, want %q", o.received, want)
	}
}

// wantResult checks that the result of a call, as the model got it, holds each of the texts.
func (o outcome) wantResult(c call, texts ...string) {
	o.t.Helper()
	for _, text := range texts {
		if got := o.results[c.String()]; !strings.Contains(got, text) {
			o.t.Errorf("the result of %s lacks %q: %s", c, text, got)
		}
	}
}

// wantSent checks that the model was sent each of the texts, anywhere in its requests.
func (o outcome) wantSent(texts ...string) {
	o.t.Helper()
	for _, text := range texts {
		if !strings.Contains(o.requests, text) {
			o.t.Errorf("the model was never sent %q", text)
		}
	}
}

// files returns the text of each file in the project that git would commit, by its path.
func (w *workspace) files() map[string]string {
	w.t.Helper()
	files := map[string]string{}
	for name := range strings.FieldsSeq(w.run(w.command("git", "ls-files", "--others", "--exclude-standard"))) {
		text, err := os.ReadFile(filepath.Join(w.project, name))
		w.must(err)
		files[name] = string(text)
	}
	return files
}
