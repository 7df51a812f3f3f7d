package probe_test

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/probe"
	"github.com/sentinel/sentinel/engine/project/clients"
)

const secret = "correct-horse-battery"

func TestBannersAreSkipped(t *testing.T) {
	for _, banner := range []string{
		"Server running on stdio\r\n\n\x1b[32mready\x1b[0m \xff",
		`{"level":"info","id":1,"msg":"ready"}`,
		`[debug] sent {"jsonrpc":"2.0","id":1,"result":{}}`,
		"[1, 2]\n{'port': 0}\n{\n42",
	} {
		if got := wantSurface(t, stdio(t, notes, "-banner", banner), probe.Options{}, notes); got.ProtocolVersion != modern {
			t.Errorf("after the banner %q: got revision %q, want %q", banner, got.ProtocolVersion, modern)
		}
	}
}

// What a server lists depends on these messages, so a change to them is drift in every lock.
func TestWhatAProbeSends(t *testing.T) {
	log := write(t, "")
	wantSurface(t, stdio(t, notes, "-era=legacy", "-log", log), probe.Options{Resources: true}, notes)
	var methods []string
	var params []*tree.Value
	for _, line := range lines(t, log) {
		m, _ := tree.Parse([]byte(line))
		methods, params = append(methods, m.Get("method").Text()), append(params, m.Get("params"))
	}
	want := strings.Fields("server/discover initialize notifications/initialized " +
		"tools/list prompts/list resources/templates/list resources/list")
	if !slices.Equal(methods, want) {
		t.Fatalf("got %q, want %q", methods, want)
	}
	const capabilities = `{"elicitation":{"form":{},"url":{}},` +
		`"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}},` +
		`"roots":{"listChanged":true},"sampling":{"context":{},"tools":{}}}`
	for _, got := range []*tree.Value{
		params[0].Get("_meta").Get("io.modelcontextprotocol/clientCapabilities"),
		params[1].Get("capabilities"),
	} {
		if got.String() != capabilities {
			t.Errorf("got capabilities %s, want %s", got, capabilities)
		}
	}
}

func TestExitIsReportedWithRedactedStderr(t *testing.T) {
	launch := stdio(t, notes, "-exit=7", "-stderr", "first line\n"+strings.Repeat("noise\n", 50)+"rejected $NOTES_TOKEN")
	launch.Env["NOTES_TOKEN"] = secret
	got := wantError(t, launch, probe.Options{}, "exit status 7", "noise\nrejected ")
	if strings.Contains(got, secret) || strings.Contains(got, "first line") {
		t.Errorf("got %q, want only the end of stderr, without the secret", got)
	}
}

func TestSecretsThatAServerRepeatsAreNotKept(t *testing.T) {
	withSecret := func(launch clients.Launch) clients.Launch {
		launch.Env["NOTES_TOKEN"] = secret
		return launch
	}
	s, err := target(t, withSecret(stdio(t, `{"instructions":"Use `+secret+`."}`))).Probe(t.Context(), probe.Options{})
	if err != nil {
		t.Fatal(err)
	}
	shown := []string{s.List("instructions")[0].Definition.Text()}
	for _, flag := range []string{
		refusal("tools/list", `{"code":1,"message":"`+strings.Repeat(".", 470)+secret+`"}`),
		result("tools/list", `{"tools":[],"nextCursor":"`+strings.Repeat(".", 50)+secret+`"}`),
	} {
		shown = append(shown, wantError(t, withSecret(stdio(t, notes, flag)), probe.Options{}, "tools/list"))
	}
	for _, text := range shown {
		if strings.Contains(text, secret[:7]) {
			t.Errorf("%q holds some of the secret", text)
		}
	}
}

func TestMissingCommand(t *testing.T) {
	wantError(t, clients.Launch{Command: "no-such-server"}, probe.Options{}, `"no-such-server" was not found`)
}

func TestTimeout(t *testing.T) {
	together(t, transports, func(t *testing.T, over transport) {
		for _, flag := range []string{"-hang", "-reply=tools/list="} {
			wantError(t, over(t, notes, flag), probe.Options{Timeout: 600 * time.Millisecond}, "timed out after 600ms")
		}
	})
}

func TestCancelledProbeStartsNothing(t *testing.T) {
	started := filepath.Join(t.TempDir(), "started")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errors.New("interrupted"))
	_, err := target(t, stdio(t, notes, "-touch", started)).Probe(ctx, probe.Options{})
	_, statErr := os.Stat(started)
	if err == nil || !strings.Contains(err.Error(), "interrupted") || !errors.Is(statErr, fs.ErrNotExist) {
		t.Errorf("got error %v; looking for a sign of the server gave %v", err, statErr)
	}
}

func TestCredentials(t *testing.T) {
	together(t, map[string]transport{"http": streamable, "sse": sse}, func(t *testing.T, over transport) {
		launch := over(t, notes, "-token", secret)
		wantError(t, launch, probe.Options{}, "HTTP 401", "needs credentials")
		launch.Headers = map[string]string{"Authorization": "Bearer " + secret}
		wantSurface(t, launch, probe.Options{}, notes)
	})
}

func TestStatusThatSaysNothingOfTheEraEndsTheProbe(t *testing.T) {
	for _, status := range []int{401, 403, 429, 503} {
		var requests atomic.Int64
		url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.WriteHeader(status)
		}))
		wantError(t, clients.Launch{URL: url}, probe.Options{}, http.StatusText(status))
		if requests.Load() != 1 {
			t.Errorf("HTTP %d: got %d requests, want 1", status, requests.Load())
		}
	}
}

func TestURLThatIsNoServer(t *testing.T) {
	page := func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>Sign in</html>")) }
	drop := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	for cause, h := range map[string]http.HandlerFunc{
		"it is a web page": page, "HTTP 404": http.NotFound, "initialize: ": drop,
	} {
		server := httptest.NewServer(h)
		got := wantError(t, clients.Launch{URL: server.URL + "/private-path"}, probe.Options{}, cause)
		if strings.Contains(got, "private-path") {
			t.Errorf("%q shows the URL, which can hold a secret", got)
		}
		server.Close()
	}
}

func TestRecordedSurface(t *testing.T) {
	wantSurface(t, clients.Launch{Surface: write(t, notes)}, probe.Options{}, notes)
	partial := write(t, `{"tools":[],"nextCursor":"2"}`)
	wantError(t, clients.Launch{Surface: partial}, probe.Options{}, "goes on after its nextCursor")
}
