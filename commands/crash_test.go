package commands_test

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// workspace is a project with a state directory of its own.
type workspace struct{ dir, state string }

func (w workspace) command(args ...string) *exec.Cmd {
	cmd := exec.Command("sentinel", args...)
	cmd.Dir = w.dir
	cmd.Env = append(os.Environ(), "SENTINEL_STATE_DIR="+w.state,
		"SENTINEL_SHIELD_ENDPOINT=", "SENTINEL_ENFORCE_QUARANTINE=", "GORACE=atexit_sleep_ms=0")
	return cmd
}

func (w workspace) output(t *testing.T, args ...string) []byte {
	out, err := w.command(args...).CombinedOutput()
	if err != nil || bytes.Contains(out, []byte("warning")) {
		t.Errorf("sentinel %s: %v\n%s", args, err, out[max(0, len(out)-2000):])
	}
	return out
}

// killUnderLoad keeps calls in flight, and kills the proxy a moment after some answers or, with none, as it starts.
func (w workspace) killUnderLoad(life, answers int, moment time.Duration) error {
	cmd := w.command("proxy")
	in, _ := cmd.StdinPipe() // Start reports what these would
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		return err
	}
	hung := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() })
	defer hung.Stop()
	sent := 0
	call := func() {
		tool := "add"
		sent++
		if sent%8 == 0 {
			tool = "absent" // so that every call moves the agent's score, down or back up
		}
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":"tools/call",`+
			`"params":{"name":%q,"arguments":{"mark":"call-%d-%[1]d"}}}`+"\n", sent, tool, life)
	}
	for range 8 {
		call()
	}
	kill := func() { time.AfterFunc(moment, func() { _ = cmd.Process.Kill() }) }
	if answers == 0 {
		kill()
	}
	for lines := bufio.NewScanner(out); lines.Scan(); call() {
		answers--
		if answers == 0 {
			kill()
		}
	}
	if err := cmd.Wait(); answers > 0 || err == nil {
		return fmt.Errorf("proxy %d ended with %s, and owed %d answers", life, cmd.ProcessState, answers)
	}
	return nil
}

func TestKilledProxiesLoseNoDecision(t *testing.T) {
	const proxies, kills = 8, 100
	w := workspace{t.TempDir(), t.TempDir()}
	for name, text := range map[string]string{
		"sentinel.yaml": `servers: {calc: {command: fakeserver, args: [-log, received.log, -reply, ` +
			`'tools/call={"jsonrpc":"2.0","id":$ID,"result":{"content":[]}}', calc.json]}}` + "\ntools: {add: {}}\nrecord: full",
		"calc.json": `{"tools": [{"name": "add", "inputSchema": {"properties": {"mark": {}}}}]}`,
	} {
		if err := os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	w.output(t, "approve", "--yes")

	var lives, checks atomic.Int64
	var killers, beside sync.WaitGroup
	for range proxies {
		killers.Go(func() {
			for life := lives.Add(1); life <= kills; life = lives.Add(1) {
				random := rand.New(rand.NewPCG(1, uint64(life)))
				answers, moment := 1+random.IntN(20), time.Duration(random.IntN(2000))*time.Microsecond
				if life%5 == 0 {
					answers, moment = 0, 100*moment
				}
				if err := w.killUnderLoad(int(life), answers, moment); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for _, commands := range [][]string{{"verify", "ledger verify"}, {"runs export", "runs list", "ledger export"}} {
		beside.Go(func() {
			for more := true; more; more = lives.Load() < kills+proxies && !t.Failed() {
				for _, command := range commands {
					w.output(t, strings.Fields(command)...)
					checks.Add(1)
				}
			}
		})
	}
	killers.Wait()
	beside.Wait()

	w.output(t, "ledger", "verify")
	if scores := w.output(t, "quarantine", "list"); !bytes.Contains(scores, []byte("absent")) {
		t.Errorf("the agent's score is lost:\n%s", scores)
	}
	mark, recorded := regexp.MustCompile(`"call-\d+-\d+"`), map[string]bool{}
	for line := range strings.Lines(string(w.output(t, "runs", "export"))) {
		if strings.Contains(line, `"kind":"decision"`) && strings.Contains(line, `"outcome":"allow"`) {
			recorded[mark.FindString(line)] = true
		}
	}
	log, err := os.ReadFile(filepath.Join(w.dir, "received.log"))
	received := mark.FindAllString(string(log), -1)
	if err != nil || len(received) < kills {
		t.Fatalf("the servers received %d calls (%v)", len(received), err)
	}
	for _, call := range received {
		if !recorded[call] {
			t.Errorf("a server received %s, which has no span", call)
		}
	}
	t.Logf("%d calls were received, and %d decided; %d commands ran beside them",
		len(received), len(recorded), checks.Load())
}
