package oauth

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sentinel/sentinel/engine/mcp/wire"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/oauthtest"
)

// With TEST_TOKEN_FOR, the test binary is another process that needs a token.
func TestMain(m *testing.M) {
	if address := os.Getenv("TEST_TOKEN_FOR"); address != "" {
		fmt.Println(NewSource(Config{State: state.Open(), URL: address}).Token(context.Background()))
		return
	}
	m.Run()
}

// newSite returns a site, and gives the test a state directory of its own.
func newSite(t *testing.T) *oauthtest.Site {
	t.Setenv("SENTINEL_STATE_DIR", t.TempDir())
	site := oauthtest.New(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusAccepted)
	}))
	t.Cleanup(site.Close)
	return site
}

// bystander returns the address of a server that must be sent nothing.
func bystander(t *testing.T) string {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	t.Cleanup(func() {
		server.Close()
		equal(t, "requests to a bystander", requests.Load(), 0)
	})
	return server.URL
}

// visit returns the status of a page and where it redirects to.
func visit(t *testing.T, page string) (status int, location string) {
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, page, nil)
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		t.Error(err)
		return 0, ""
	}
	resp.Body.Close()
	return resp.StatusCode, resp.Header.Get("Location")
}

// paster is a person whose browser is on another machine.
func paster(t *testing.T) PromptFunc {
	return func(_ context.Context, p Prompt) string {
		_, back := visit(t, p.Page)
		return back
	}
}

func signedIn(t *testing.T, site *oauthtest.Site) *Source {
	t.Helper()
	s := NewSource(Config{State: state.Open(), Name: "notes", URL: site.URL})
	must(t, s.Login(t.Context(), paster(t)))
	return s
}

// use sends the server one message.
func use(t *testing.T, s *Source) error {
	conn := wire.Dial(wire.Endpoint{URL: s.config.URL, Credentials: s}, func(*wire.Conn, wire.Message) {})
	defer conn.Close()
	return conn.Notify(t.Context(), "notifications/progress")
}

func stored(t *testing.T) []string {
	files, err := filepath.Glob(filepath.Join(os.Getenv("SENTINEL_STATE_DIR"), "*", "*.json"))
	must(t, err)
	return files
}

func wantGrants(t *testing.T, site *oauthtest.Site, want ...string) {
	t.Helper()
	site.Do(func() { equal(t, "grants", site.Grants, want) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}
