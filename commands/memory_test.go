package commands_test

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// writeLongRun writes a journal in the documented format, of calls that each have a result of 4 KB.
// The last call is denied, and was tainted by the first.
func writeLongRun(t *testing.T, path string, calls int) {
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	out := bufio.NewWriter(file)
	var seq int
	var prev [sha256.Size]byte
	span := func(kind, members string) {
		const stamp = "2026-01-01T00:00:00.000000Z"
		seq++
		payload := fmt.Sprintf(`{"id":%d,"kind":%q,%s}`, seq, kind, members)
		payloadHash := sha256.Sum256([]byte(payload))
		hash := sha256.Sum256(fmt.Appendf(nil, "sentinel-ledger/1\n%d\n%s\n%s\n%x\n%x\n",
			seq, stamp, kind, prev, payloadHash))
		fmt.Fprintf(out, `{"seq":%d,"time":%q,"kind":%q,"prev":"%x","payloadHash":"%x","hash":"%x","payload":%s}`+"\n",
			seq, stamp, kind, prev, payloadHash, hash, payload)
		prev = hash
	}
	span("start", `"project":"/project"`)
	result := `"result":{"content":[{"type":"text","text":"` + strings.Repeat("word ", 800) + `"}]}`
	for range calls {
		span("decision", `"method":"tools/call","server":"mail","name":"read","outcome":"allow","judged":true`)
		span("result", fmt.Sprintf(`"of":%d,%s`, seq, result))
	}
	span("decision", `"method":"tools/call","name":"send","outcome":"deny","matches":[{"rule":"r"}],"taintedBy":3`)
	if err := out.Flush(); err != nil {
		t.Fatal(err)
	}
}

// peakMemory returns the most that a living process has had in memory, in bytes.
func peakMemory(t *testing.T, cmd *exec.Cmd) int {
	var kibibytes int
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	if _, scanErr := fmt.Sscan(peak, &kibibytes); scanErr != nil {
		t.Fatal(err, scanErr)
	}
	return kibibytes << 10
}

func TestALongRunIsNotHeldInMemory(t *testing.T) {
	t.Parallel()
	if resourceLimiter() == nil {
		t.Skip("the memory of a process cannot be told here")
	}
	const calls, limit = 25_000, 100e6 // the journal is larger than the limit
	w := workspace{t.TempDir(), t.TempDir()}
	if err := os.Mkdir(filepath.Join(w.state, "runs"), 0o700); err != nil {
		t.Fatal(err)
	}
	writeLongRun(t, filepath.Join(w.state, "runs", "long.jsonl"), calls)

	// start returns the output of a command, which stays alive for as long as it cannot write all of that.
	start := func(t *testing.T, args ...string) (*exec.Cmd, *bufio.Reader) {
		cmd := w.command(args...)
		out, _ := cmd.StdoutPipe() // Start reports what this would
		cmd.Stderr = cmd.Stdout
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		})
		return cmd, bufio.NewReader(out)
	}
	for line, c := range map[string]struct{ late, end string }{
		"runs show long":               {"#40000 ", "tainted by #3, the result of #2: mail/read"},
		"runs show long --format json": {`"id": 49000,`, `"taintedBy": 3`},
		"runs replay long":             {"#20000 ", "25000 the same"},
	} {
		t.Run(line, func(t *testing.T) {
			cmd, out := start(t, strings.Fields(line)...)
			for text := ""; !strings.Contains(text, c.late); {
				var err error
				if text, err = out.ReadString('\n'); err != nil {
					t.Fatal(err, text)
				}
			}
			if peak := peakMemory(t, cmd); peak > limit {
				t.Errorf("took %d MB", peak/1e6)
			}
			if rest, _ := io.ReadAll(out); !strings.Contains(string(rest), c.end) {
				t.Errorf("the output ends in\n%s", rest[max(0, len(rest)-1000):])
			}
		})
	}
	t.Run("serve", func(t *testing.T) {
		cmd, out := start(t, "serve", "--listen", "127.0.0.1:0")
		line, _ := out.ReadString('\n')
		response, err := http.Get(regexp.MustCompile(`http://[\d.:]+`).FindString(line) + "/runs/long?denied")
		if err != nil {
			t.Fatal(err, line)
		}
		defer response.Body.Close()
		if page, _ := io.ReadAll(response.Body); !strings.Contains(string(page), "Tainted by") {
			t.Errorf("got\n%.2000s", page)
		}
		if peak := peakMemory(t, cmd); peak > limit {
			t.Errorf("took %d MB", peak/1e6)
		}
	})
}
