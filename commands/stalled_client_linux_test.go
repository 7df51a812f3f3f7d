package commands_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

// TestAClientStopsReading wants the run ended and anchored, however the client then leaves.
func TestAClientStopsReading(t *testing.T) {
	t.Parallel()
	const flood = `tools/call={"jsonrpc":"2.0","method":"notifications/progress",` +
		`"params":{"progressToken":1,"progress":1}}\n`
	for name, leave := range map[string]func(*os.Process, io.Closer) error{
		"signal":  func(proxy *os.Process, _ io.Closer) error { return proxy.Signal(syscall.SIGTERM) },
		"hang-up": func(_ *os.Process, out io.Closer) error { return out.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := workspace{t.TempDir(), t.TempDir()}
			w.write(t, map[string]string{
				"sentinel.yaml": `servers: {calc: {command: fakeserver, args: [-endless, '` + flood + `', calc.json]}}`,
				"calc.json":     `{"tools": [{"name": "add"}]}`,
			})
			w.output(t, "approve", "--yes")
			cmd := w.command("proxy")
			in, _ := cmd.StdinPipe() // Start reports what these would
			out, _ := cmd.StdoutPipe()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			defer time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
			fmt.Fprintln(in, `{"jsonrpc":"2.0","id":1,"method":"tools/call",`+
				`"params":{"name":"add","_meta":{"progressToken":1}}}`)
			const severalPipes = 256 << 10
			if _, err := io.CopyN(io.Discard, out, severalPipes); err != nil {
				t.Error(err)
			}
			if err := leave(cmd.Process, out); err != nil {
				t.Error(err)
			}
			if err := cmd.Wait(); err != nil {
				t.Errorf("the proxy ended with %v", err)
			}
			if runs := string(w.output(t, "runs", "list")); !strings.Contains(runs, " ended ") {
				t.Errorf("the run is not ended:\n%s", runs)
			}
		})
	}
}
