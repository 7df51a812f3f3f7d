package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/sentinel/sentinel/internal/ecosystem"
	"github.com/sentinel/sentinel/internal/ledgertest"
	"github.com/sentinel/sentinel/internal/registrytest"
)

// BenchmarkLongRun has a proxy around its 100,000th call take turns with several
// around their 1,000th, since one window is too short to tell a trend from noise.
func BenchmarkLongRun(b *testing.B) {
	const window = 1000
	small := tool{Tools[0].Name, Tools[0].Text()}
	aged := func(calls int) *client {
		_, proxy := connectBoth(b, legacy)
		for proxy.lastID < calls-window/2 {
			proxy.call(small)
		}
		return proxy
	}
	late := aged(100_000)
	lateMB := resident(b, late.pid)
	var earlyTimes, lateTimes []time.Duration
	var earlyMB []float64
	for b.Loop() {
		early := aged(1000)
		for end := len(earlyTimes) + window; len(earlyTimes) < end; {
			lateTimes = append(lateTimes, late.settledTurn(small, 0)...)
			earlyTimes = append(earlyTimes, early.settledTurn(small, 0)...)
		}
		earlyMB = append(earlyMB, resident(b, early.pid))
	}
	b.ReportMetric(p50(earlyTimes), "early-p50-µs")
	b.ReportMetric(p50(lateTimes), "late-p50-µs")
	b.ReportMetric(median(earlyMB), "early-MB")
	b.ReportMetric(lateMB, "late-MB")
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

// BenchmarkTenfold compares the time and the memory of some work with those of ten times as much.
func BenchmarkTenfold(b *testing.B) {
	sentinel, peer := programs(b)
	// Every parameter changes, so that each tool is judged twice, and its schemas are compared.
	changed := func(b *testing.B, s shape) work {
		return work{0, []string{sentinel, "diff", s.write(b, "integer"), s.write(b, "number")}}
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
				wrapper := []string{peer, "weigh", "env", "SENTINEL_STATE_DIR=" + os.Getenv("SENTINEL_STATE_DIR")}
				works[i].args = slices.Concat(wrapper, works[i].args)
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
	sentinel, _ := programs(b)
	action := json.RawMessage(`{"action":"new-token","by":{"user":""}}`)
	payloads := slices.Repeat([]json.RawMessage{action}, entries)
	if err := ledgertest.Append(os.Getenv("SENTINEL_STATE_DIR"), "operator", payloads...); err != nil {
		b.Fatal(err)
	}
	return work{0, []string{sentinel, "ledger", "verify"}}
}

// sweep has five servers on each of many loopback hosts, and no rate to hold it back.
func sweep(b *testing.B, servers int) work {
	const perHost, contact = 5, "ops@example.com"
	sentinel, _ := programs(b)
	world := &ecosystem.World{Contact: contact}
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
	return work{0, []string{
		sentinel, "-C", b.TempDir(), "watch", "--all", "--once", "--allow-private",
		"--contact", contact, "--rate", "100000", "--gap", "1ms",
	}}
}
