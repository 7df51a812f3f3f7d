package bench

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/sentinel/sentinel/engine/ledger"
	"github.com/sentinel/sentinel/internal/ecosystem"
	"github.com/sentinel/sentinel/internal/registrytest"
)

// BenchmarkLongRun compares the proxy around its 1,000th call and around its
// last. The relay takes turns with it there, to show what the machine has done meanwhile.
func BenchmarkLongRun(b *testing.B) {
	for b.Loop() {
		relay, proxy := connectBoth(b, legacy)
		for _, at := range []struct {
			name  string
			calls int
		}{{"early", 1000}, {"late", 100_000}} {
			const window = 1000
			for proxy.lastID < at.calls-window/2 {
				proxy.call(tools[0])
			}
			var relayed, proxied []time.Duration
			for range window / turn {
				relayed, proxied = append(relayed, relay.turn(tools[0], 0)...), append(proxied, proxy.turn(tools[0], 0)...)
			}
			b.ReportMetric(p50(proxied), at.name+"-p50-µs")
			b.ReportMetric(p50(relayed), at.name+"-relay-µs")
			b.ReportMetric(resident(b, proxy.pid), at.name+"-MB")
		}
	}
	b.ReportMetric(0, "ns/op")
}

func resident(b *testing.B, pid int) (megabytes float64) {
	var size, pages int
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if _, err := fmt.Sscan(string(text), &size, &pages); err != nil {
		b.Fatal(err)
	}
	return float64(pages*os.Getpagesize()) / 1e6
}

// weigh prints the most kilobytes that a command has held. Linux counts the parent's
// memory for a child too, so a small process stands between it and the benchmark.
func weigh(cmd *exec.Cmd) error {
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	fmt.Println(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	os.Exit(cmd.ProcessState.ExitCode())
	return nil
}

// BenchmarkTenfold compares the time and the memory of some work with those of ten times as much.
func BenchmarkTenfold(b *testing.B) {
	// Every parameter changes, so that each tool is judged twice, and its schemas are compared.
	changed := func(b *testing.B, s shape) work {
		return work{0, []string{program(b), "diff", s.write(b, "integer"), s.write(b, "number")}}
	}
	for _, c := range []struct {
		name string
		work func(b *testing.B, times int) work
	}{
		{"tools", func(b *testing.B, n int) work { return changed(b, shape{500 * n, 3, 4}) }},
		{"description", func(b *testing.B, n int) work { return changed(b, shape{50, 40 * n, 4}) }},
		{"schema", func(b *testing.B, n int) work { return changed(b, shape{50, 3, 40 * n}) }},
		{"ledger", func(b *testing.B, n int) work { return verifyLedger(b, 10_000*n) }},
		{"watch", func(b *testing.B, n int) work { return sweep(b, 200*n) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			var works [2]work
			for i, times := range []int{1, 10} {
				works[i] = c.work(b, times)
				works[i].args = slices.Concat([]string{self, "weigh", "env", "SENTINEL_STATE_DIR=" + os.Getenv("SENTINEL_STATE_DIR")}, works[i].args)
			}
			var took [2][]time.Duration
			var held [2][]float64
			for b.Loop() {
				for i, w := range works {
					var kilobytes float64
					t, out := w.run(b)
					if _, err := fmt.Fscan(bytes.NewReader(out), &kilobytes); err != nil {
						b.Fatal(err)
					}
					took[i], held[i] = append(took[i], t), append(held[i], kilobytes)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(p50(took[0])/1000, "usual-ms")
			b.ReportMetric(median(held[0])/1000, "usual-MB")
			b.ReportMetric(p50(took[1])/p50(took[0]), "time-ratio")
			b.ReportMetric(median(held[1])/median(held[0]), "memory-ratio")
		})
	}
}

func verifyLedger(b *testing.B, entries int) work {
	sentinel := program(b)
	l, err := ledger.Open()
	for i := 0; err == nil && i < entries; i += 1000 {
		err = l.Append(slices.Repeat([]ledger.Payload{ledger.Action{Action: "new-token"}}, 1000)...)
	}
	if err != nil {
		b.Fatal(err)
	}
	return work{0, []string{sentinel, "ledger", "verify"}}
}

// sweep has five servers on each of many loopback hosts, and no rate to hold it back.
func sweep(b *testing.B, servers int) work {
	const perHost, contact = 5, "ops@example.com"
	sentinel, world := program(b), &ecosystem.World{Contact: contact}
	site := &http.Server{Handler: world}
	b.Cleanup(func() { site.Close() })
	var listed registrytest.Registry
	for host := range servers / perHost {
		listener, err := net.Listen("tcp", fmt.Sprintf("127.1.%d.%d:0", host/250, 1+host%250))
		if err != nil {
			b.Fatal(err)
		}
		go func() { _ = site.Serve(listener) }() // until it is closed
		for i := range perHost {
			path := fmt.Sprintf("/s%d-%d", host, i)
			listed.Publish(registrytest.At("com.example"+path, "1.0.0", "http://"+listener.Addr().String()+path))
			world.Set(path, ecosystem.Server{})
		}
	}
	registry := httptest.NewServer(&listed)
	defer registry.Close()
	b.Setenv("SENTINEL_WEBHOOK_URL", "")
	b.Setenv("NO_PROXY", "*")
	work{0, []string{sentinel, "sync", "--registry", registry.URL}}.run(b)
	return work{0, []string{sentinel, "-C", b.TempDir(), "watch", "--all", "--once", "--allow-private", "--contact", contact, "--rate", "100000", "--gap", "1ms"}}
}
