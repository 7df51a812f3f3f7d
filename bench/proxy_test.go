package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// era is the protocol that both the client and the server speak.
type era struct {
	name, revision string
	meta           string // what every request adds to its params
}

var (
	legacy = era{"legacy", "2025-11-25", ""}
	modern = era{"modern", "2026-07-28", `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
		`"io.modelcontextprotocol/clientCapabilities":{},` +
		`"io.modelcontextprotocol/clientInfo":{"name":"bench","version":"1"}}`}
)

// BenchmarkProxy times calls, one at a time, through the stdio proxy and
// through a relay that only copies lines.
func BenchmarkProxy(b *testing.B) {
	for _, pace := range []struct {
		name  string
		pause time.Duration
	}{{"back-to-back", 0}, {"paced", 25 * time.Millisecond}} {
		for _, e := range []era{legacy, modern} {
			for _, t := range Tools {
				b.Run(pace.name+"/"+e.name+"/"+t.Name, func(b *testing.B) {
					relay, proxy := connectBoth(b, e)
					compare(b, tool{t.Name, t.Text()}, pace.pause, relay, proxy)
				})
			}
		}
	}
}

// BenchmarkFloor puts in the proxy's place a relay that only makes its system calls.
func BenchmarkFloor(b *testing.B) {
	_, peer := programs(b)
	server := []string{peer, "serve", legacy.name, "0s"}
	relay := exec.Command(peer, append([]string{"relay"}, server...)...)
	floor := exec.Command(peer, append([]string{"record", filepath.Join(b.TempDir(), "journal")}, server...)...)
	compare(b, tool{Tools[0].Name, Tools[0].Text()}, 0, connect(b, legacy, relay), connect(b, legacy, floor))
}

func connectBoth(b *testing.B, e era) (relay, proxy *client) {
	sentinel, peer := programs(b)
	server := []string{peer, "serve", e.name, "0s"}
	dir := newProject(b, sentinel, 1, server)
	b.Cleanup(func() { reportUnscreened(b, sentinel) }) // after the proxy has ended
	relay = connect(b, e, exec.Command(peer, append([]string{"relay"}, server...)...))
	proxy = connect(b, e, wrapped(sentinel, dir, 0, server))
	return relay, proxy
}

// wrapped returns the command of a project's nth server, as its client would run it.
func wrapped(sentinel, dir string, n int, server []string) *exec.Cmd {
	return exec.Command(sentinel, append([]string{"-C", dir, "proxy", "--server", serverName(n), "--"}, server...)...)
}

func serverName(n int) string { return fmt.Sprint("server", n) }

// BenchmarkStart times how long a client waits for the tools of all its servers, with and without Sentinel.
func BenchmarkStart(b *testing.B) {
	for _, count := range []int{1, 7} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			sentinel, peer := programs(b)
			server := []string{peer, "serve", legacy.name, "300ms"}
			dir := newProject(b, sentinel, count, server)
			var bare, proxied []time.Duration
			for b.Loop() {
				bare = append(bare, startAll(b, count, func(int) *exec.Cmd { return exec.Command(peer, server[1:]...) }))
				proxied = append(proxied, startAll(b, count, func(n int) *exec.Cmd {
					return wrapped(sentinel, dir, n, server)
				}))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(p50(bare)/1000, "bare-ms")
			b.ReportMetric(p50(proxied)/1000, "wrapped-ms")
		})
	}
}

// startAll starts some servers at once, and returns how long it takes until all have listed their tools.
func startAll(b *testing.B, count int, command func(n int) *exec.Cmd) time.Duration {
	start := time.Now()
	var clients sync.WaitGroup
	for n := range count {
		clients.Go(func() {
			list, _ := connect(b, legacy, command(n)).request("tools/list", "")
			if !bytes.Contains(list, []byte(Tools[0].Name)) {
				b.Errorf("the tools are not listed: %s", list)
			}
		})
	}
	clients.Wait()
	return time.Since(start)
}

// newProject returns a directory with some copies of a server, which are approved and wrapped. It has no settings.
func newProject(b *testing.B, sentinel string, count int, server []string) string {
	dir := b.TempDir()
	servers := map[string]any{}
	for n := range count {
		servers[serverName(n)] = map[string]any{"command": server[0], "args": server[1:]}
	}
	text, err := json.Marshal(map[string]any{"mcpServers": servers})
	if err != nil {
		b.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, ".mcp.json"), text, 0o600); err != nil {
		b.Fatal(err)
	}
	for _, command := range [][]string{{"approve", "--yes"}, {"wrap"}} {
		if out, err := exec.Command(sentinel, append([]string{"-C", dir}, command...)...).CombinedOutput(); err != nil {
			b.Fatalf("sentinel %s: %v\n%s", command[0], err, out)
		}
	}
	return dir
}

// reportUnscreened gives the share of results that the shield did not read whole, since skipped work is no speed.
func reportUnscreened(b *testing.B, sentinel string) {
	var list struct {
		Runs []struct{ Results, Screened float64 }
	}
	out, err := exec.Command(sentinel, "runs", "list", "--format", "json").Output()
	if err != nil || json.Unmarshal(out, &list) != nil || len(list.Runs) != 1 {
		b.Fatalf("sentinel runs list: %v\n%s", err, out)
	}
	b.ReportMetric(100*(1-list.Runs[0].Screened/list.Runs[0].Results), "%-unscreened")
}

// compare has the two take turns, so that both meet the same load. A turn is
// several calls long: what the proxy does after an answer must delay its own
// next call, and not the relay's.
func compare(b *testing.B, t tool, pause time.Duration, relay, proxy *client) {
	relay.turn(t, 0) // the first calls wait for the server to start
	proxy.turn(t, 0)
	var relayed, proxied []time.Duration
	for b.Loop() {
		relayed = append(relayed, relay.turn(t, pause)...)
		proxied = append(proxied, proxy.settledTurn(t, pause)...)
	}
	b.ReportMetric(0, "ns/op") // it would be the sum of two turns
	b.ReportMetric(p50(relayed), "relay-p50-µs")
	b.ReportMetric(p50(proxied), "proxy-p50-µs")
	b.ReportMetric(p50(proxied)/p50(relayed), "ratio")
}

// turn lasts ten times as long as the proxy lets the work after an answer wait.
func (c *client) turn(t tool, pause time.Duration) (times []time.Duration) {
	const fewest, shortest = 20, 50 * time.Millisecond
	for start := time.Now(); len(times) < fewest || time.Since(start) < shortest; {
		time.Sleep(pause)
		times = append(times, c.call(t))
	}
	return times
}

// settledTurn waits out the recording and screening of the last results, or the next turn would pay for them.
func (c *client) settledTurn(t tool, pause time.Duration) []time.Duration {
	const least, perByte = 20 * time.Millisecond, 20 * time.Nanosecond
	times := c.turn(t, pause)
	time.Sleep(least + time.Duration(len(times)*len(t.text))*perByte)
	return times
}

type tool struct {
	name string
	text []byte
}

type client struct {
	b           *testing.B
	era         era
	in          io.Writer
	out         *bufio.Reader
	pid, lastID int
}

func connect(b *testing.B, e era, cmd *exec.Cmd) *client {
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		in.Close()
		if err := cmd.Wait(); err != nil {
			b.Errorf("%s: %v", cmd, err)
		}
	})
	c := &client{b: b, era: e, in: in, out: bufio.NewReaderSize(out, 2<<20), pid: cmd.Process.Pid}
	if e == legacy {
		c.request("initialize",
			`"protocolVersion":"`+e.revision+`","capabilities":{},"clientInfo":{"name":"bench","version":"1"}`)
		fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	}
	return c
}

// request returns the next line, which lasts until the next request, and how long it took to come.
func (c *client) request(method, params string) ([]byte, time.Duration) {
	c.lastID++
	line := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s%s}}`+"\n",
		c.lastID, method, params, c.era.meta)
	start := time.Now()
	if _, err := c.in.Write(line); err != nil {
		c.b.Fatal(err)
	}
	answer, err := c.out.ReadSlice('\n')
	took := time.Since(start)
	if err != nil {
		c.b.Fatal(err)
	}
	return answer, took
}

// call fails unless the whole result arrives: a refusal would be fast too.
func (c *client) call(t tool) time.Duration {
	path := fmt.Sprintf("notes/%d.md", c.lastID)
	answer, took := c.request("tools/call", fmt.Sprintf(`"name":%q,"arguments":{"path":%q}`, t.name, path))
	if _, text, _ := bytes.Cut(answer, []byte(`"text":"`+path+" ")); !bytes.HasPrefix(text, t.text) {
		c.b.Fatalf("%s did not return its text: %.500s", t.name, answer)
	}
	return took
}
