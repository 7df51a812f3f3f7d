//go:build interop

package interop

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/internal/ecosystem"
	"github.com/sentinel/sentinel/internal/registrytest"
)

// TestEcosystem syncs and sweeps 10,000 servers with the real program. Only Linux has all of 127/8 on loopback.
func TestEcosystem(t *testing.T) {
	const servers, hosts, rate, contact = 10_000, 2_000, 2_000, "ops@example.com"
	world, state := &ecosystem.World{Gap: 100 * time.Millisecond, Contact: contact}, t.TempDir()
	site := &http.Server{Handler: world}
	defer site.Close()
	var addresses []string
	for i := range hosts {
		listener, err := net.Listen("tcp", fmt.Sprintf("127.1.%d.%d:0", i/250, 1+i%250))
		if err != nil {
			t.Fatal(err)
		}
		go func() { _ = site.Serve(listener) }() // until it is closed
		addresses = append(addresses, listener.Addr().String())
	}
	var listed registrytest.Registry
	name := func(i int) string { return fmt.Sprint("com.example/s", i) }
	for i := range servers {
		listed.Publish(registrytest.At(name(i), "1.0.0", fmt.Sprintf("http://%s/s%d", addresses[i%hosts], i)))
		world.Set(fmt.Sprint("/s", i), map[int]ecosystem.Server{
			1: {Delay: 400 * time.Millisecond}, 2: {Status: 500}, 3: {Status: 401},
			4: {Status: 429, RetryAfter: "1"}, 5: {Legacy: true}, 6: {Legacy: true},
		}[i%53])
	}
	registry := httptest.NewServer(&listed)
	defer registry.Close()
	var mu sync.Mutex
	posted, posts := map[string]int{}, 0
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		posts++
		if posts%40 == 0 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		body, _ := io.ReadAll(r.Body)
		posted[serverOfAlert(t, body)]++
	}))
	defer webhook.Close()

	run := func(status int, args ...string) []byte {
		t.Helper()
		var stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), sentinel, args...)
		cmd.Dir = state
		cmd.Stderr = &stderr
		cmd.Env = append(os.Environ(), "SENTINEL_STATE_DIR="+state, "HTTP_PROXY=", "http_proxy=")
		began := time.Now()
		out, err := cmd.Output()
		megabytes := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10
		t.Logf("%s: %s, %d MB; %s",
			args[0], time.Since(began).Round(10*time.Millisecond), megabytes, strings.TrimSpace(stderr.String()))
		if cmd.ProcessState.ExitCode() != status || megabytes >= 300 {
			t.Fatalf("got %v, want status %d in under 300 MB\n%.1000s", err, status, out)
		}
		return out
	}
	shown := map[string]int{}
	sweep := func(status int, which ...string) {
		t.Helper()
		for line := range bytes.Lines(run(status, append([]string{"watch", "--once", "--allow-private", "--contact", contact,
			"--format", "json",
			"--rate", fmt.Sprint(rate), "--gap", world.Gap.String(), "--webhook", webhook.URL}, which...)...)) {
			shown[serverOfAlert(t, line)]++
		}
		times := world.Requests()
		// A busy machine may deliver a few requests late, and so beside later ones.
		const window = 5
		busiest := ecosystem.Busiest(times, window*time.Second) / window
		t.Logf("%d requests, which the rate allows in %.1f s; at most %d a second",
			len(times), float64(len(times))/rate, busiest)
		if breaches := world.Breaches(); breaches != nil || busiest > rate*110/100 {
			t.Fatalf("impolite: %.1000q", breaches)
		}
	}

	run(0, "sync", "--registry", registry.URL)
	sweep(3, "--all")
	planted := map[string]int{}
	for i := 0; i < servers; i += 53 {
		world.Set(fmt.Sprint("/s", i+7), ecosystem.Server{Description: ecosystem.Reworded})
		if i%2 == 0 {
			world.Set(fmt.Sprint("/s", i), ecosystem.Server{Description: ecosystem.Poisoned})
			planted[name(i)] = 1
		}
	}
	sweep(1, "--all")
	sweep(1, append(slices.Collect(maps.Keys(planted)), name(7))...)
	if !maps.Equal(shown, planted) || !maps.Equal(posted, planted) {
		t.Errorf("%d rug pulls were planted; shown: %v; posted: %v", len(planted), shown, posted)
	}
	t.Logf("%d rug pulls", len(planted))
	run(1, "score", name(0))
	run(0, "score", name(7))
	run(0, "ledger", "verify")
}

func serverOfAlert(t *testing.T, text []byte) string {
	var alert struct {
		Server string `json:"server"`
	}
	if err := json.Unmarshal(text, &alert); err != nil {
		t.Errorf("%v: %s", err, text)
	}
	return alert.Server
}
