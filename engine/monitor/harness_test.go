package monitor

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sentinel/sentinel/engine/monitor/registry"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/ecosystem"
	"github.com/sentinel/sentinel/internal/registrytest"
)

// field is a state directory, a registry and its servers. No request leaves
// the process, so that watches can run on the fake clock of synctest.
type field struct {
	ecosystem.World
	registry registrytest.Registry
	opts     WatchOptions

	mu     sync.Mutex
	alerts []Alert
}

func newField(t *testing.T) *field {
	t.Setenv("SENTINEL_STATE_DIR", t.TempDir())
	f := &field{World: ecosystem.World{Gap: time.Second, Contact: "ops@example.com"}}
	f.opts = WatchOptions{
		Once: true, Interval: time.Hour, Gap: f.Gap, Timeout: 30 * time.Second, Rate: 5,
		UserAgent: "Sentinel " + f.Contact, transport: f,
		Progress: func(Progress) {}, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		Alert: func(a Alert) error {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.alerts = append(f.alerts, a)
			return nil
		},
	}
	t.Cleanup(func() {
		if breaches := f.Breaches(); breaches != nil {
			t.Errorf("impolite: %.500q", breaches)
		}
	})
	return f
}

func (f *field) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body == nil {
		r.Body = http.NoBody
	}
	r.Host = r.URL.Host
	w := httptest.NewRecorder()
	f.ServeHTTP(w, r)
	return w.Result(), r.Context().Err()
}

// list publishes com.example/sN at https://hK.example.com/sN, for n servers on so many hosts.
func (f *field) list(t *testing.T, n, hosts int) {
	for i := range n {
		f.registry.Publish(registrytest.At(fmt.Sprint("com.example/s", i), "1.0.0",
			fmt.Sprintf("https://h%d.example.com/s%d", i%hosts, i)))
	}
	f.sync(t)
}

func open(t *testing.T) *Monitor {
	m, err := Open(state.Open())
	check(t, err)
	return m
}

// sweep is one run of the command.
func (f *field) sweep(t *testing.T) WatchResult {
	t.Helper()
	tally, err := open(t).Watch(t.Context(), f.opts)
	check(t, err)
	return tally
}

// watchFor runs the schedule.
func (f *field) watchFor(t *testing.T, d time.Duration) {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	defer cancel()
	opts := f.opts
	opts.Once = false
	_, err := open(t).Watch(ctx, opts)
	check(t, err)
}

// alerted returns the servers and worst rules of the alerts since it was last called.
func (f *field) alerted() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var names []string
	for _, a := range f.alerts {
		names = append(names, strings.TrimPrefix(a.Server, "com.example/")+":"+string(a.Findings[0].Rule))
	}
	f.alerts = nil
	return strings.Join(names, " ")
}

func assess(t *testing.T, query string) Assessment {
	t.Helper()
	found, err := open(t).Find(t.Context(), query)
	check(t, err)
	if len(found) == 0 {
		t.Fatalf("nothing is known of %s", query)
	}
	return found[0]
}

func optOut(t *testing.T, text string) {
	check(t, os.WriteFile(filepath.Join(os.Getenv("SENTINEL_STATE_DIR"), "opt-out.txt"), []byte(text), 0o600))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func (f *field) sync(t *testing.T) {
	site := httptest.NewServer(&f.registry)
	defer site.Close()
	_, err := registry.Sync(t.Context(), site.URL, registry.Options{State: state.Open(), Full: true})
	check(t, err)
}
