package wire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const answer = `{"jsonrpc":"2.0","id":1,"result":{"ok":true}}`

func flood(w io.Writer) {
	for range MaxMessage>>20 + 1 {
		fmt.Fprint(w, strings.Repeat("x", 1<<20))
	}
}

// stdioServers each read one request before they run.
var stdioServers = map[string]func(input *bufio.Scanner){
	"unterminated": func(*bufio.Scanner) { fmt.Print("\ufeff" + answer) },
	"batch":        func(*bufio.Scanner) { fmt.Print(`[{"jsonrpc":"2.0","id":9,"result":{}},` + answer + "]\r\n") },
	"bad neighbour": func(input *bufio.Scanner) {
		input.Scan()
		fmt.Println(`[{"id":2,"result":{"a":1,"a":2}},{"id":2,"result":{},"Result":{}},` + answer + "]")
	},
	"unended batch":  func(*bufio.Scanner) { fmt.Println("[" + answer) },
	"progress bar":   func(*bufio.Scanner) { fmt.Println("10%\r20%\n\r" + answer) },
	"after a return": func(*bufio.Scanner) { fmt.Println("20%\r" + answer + "\n" + answer) },
	"inside another": func(*bufio.Scanner) { fmt.Println(`{"method":"a","params":` + "\r" + answer + "\r}\n" + answer) },
	"flood":          func(*bufio.Scanner) { flood(os.Stdout) },
	"deaf": func(*bufio.Scanner) {
		os.Stdin.Close()
		fmt.Println(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)
		time.Sleep(time.Minute)
	},
	"asks": func(input *bufio.Scanner) {
		fmt.Println(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)
		input.Scan()
		fmt.Printf(`{"jsonrpc":"2.0","id":1,"result":%s}`+"\n", input.Text())
	},
}

func TestMain(m *testing.M) {
	run, ok := stdioServers[os.Args[len(os.Args)-1]]
	if !ok {
		m.Run()
		return
	}
	input := bufio.NewScanner(os.Stdin)
	input.Scan()
	run(input)
}

func agree(c *Conn, m Message) { c.Post(Message{ID: m.ID}) }

// outcome returns the result of one call on c, or its error.
func outcome(t *testing.T, c *Conn, err error) string {
	var result Object
	if err == nil {
		defer c.Close()
		result, err = c.Start("tools/list", Object{})(t.Context())
	}
	if err != nil {
		return err.Error()
	}
	return string(result.Bytes())
}

func serve(t *testing.T, h http.HandlerFunc) Endpoint {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return Endpoint{URL: server.URL, Header: http.Header{"Authorization": {"Bearer token"}}}
}

func events(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	fmt.Fprint(w, text)
	_ = http.NewResponseController(w).Flush()
}

func spawn(t *testing.T, server string) *Conn {
	self, _ := os.Executable()
	p := &testProcess{cmd: exec.Command(self, server), done: make(chan struct{})}
	p.cmd.Env = []string{"GORACE=atexit_sleep_ms=0"}
	stdin, err := p.cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	// Unlike cmd.StdoutPipe, this pipe stays readable after the exit.
	stdout, stdoutEnd, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stdout.Close() })
	defer stdoutEnd.Close()
	p.cmd.Stdout = stdoutEnd
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.done)
	}()
	c := OverPipes(stdin, stdout, p, agree)
	t.Cleanup(c.Close)
	return c
}

type testProcess struct {
	cmd  *exec.Cmd
	done chan struct{}
}

func (p *testProcess) Done() <-chan struct{} { return p.done }
func (p *testProcess) Stderr() string        { return "" }

func (p *testProcess) Status() string {
	<-p.done
	return p.cmd.ProcessState.String()
}

func (p *testProcess) Stop() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

func TestStdio(t *testing.T) {
	for server, want := range map[string]string{
		"unterminated":   `{"ok":true}`,
		"batch":          `{"ok":true}`,
		"asks":           `{"jsonrpc":"2.0","id":1,"result":{}}`,
		"deaf":           "exited (it closed its input)",
		"flood":          ErrTooLarge.Error(),
		"unended batch":  "a batch is not valid JSON",
		"progress bar":   `{"ok":true}`,
		"after a return": errCarriageReturn.Error(),
		"inside another": errCarriageReturn.Error(),
	} {
		if got := outcome(t, spawn(t, server), nil); got != want {
			t.Errorf("%s: got %s, want %s", server, got, want)
		}
	}
}

func TestAnUnreadableAnswerEndsOnlyItsRequest(t *testing.T) {
	c := spawn(t, "bad neighbour")
	first, second := c.Start("tools/list", Object{}), c.Start("tools/list", Object{})
	if _, err := first(t.Context()); err != nil {
		t.Errorf("the first: %v", err)
	}
	if _, err := second(t.Context()); err == nil || !strings.Contains(err.Error(), "duplicate key") {
		t.Errorf("the second: %v", err)
	}
}

func TestTheUnaskedStreamOutlastsAnOutage(t *testing.T) {
	var outage atomic.Bool
	heard := make(chan string, 1)
	c := Dial(serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method != http.MethodGet:
		case !outage.Swap(true):
			w.WriteHeader(http.StatusBadGateway)
		default:
			events(w, `data: {"method":"changed"}`+"\n\n")
			<-r.Context().Done()
		}
	}), func(_ *Conn, m Message) { heard <- m.Method })
	defer c.Close()
	if err := c.Notify(t.Context(), "notifications/initialized"); err != nil {
		t.Fatal(err)
	}
	select {
	case <-heard:
	case <-time.After(time.Minute):
		t.Error("the stream was not opened again")
	}
}

func TestStreamable(t *testing.T) {
	for name, c := range map[string]struct {
		server http.HandlerFunc
		want   string
	}{
		"stream left open": {func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			events(w, "data: "+answer+"\n\n")
			<-r.Context().Done()
		}, `{"ok":true}`},
		"stream resumed": {func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Last-Event-ID") == "1" {
				events(w, "id: 2\ndata: "+answer+"\n\n")
			} else if r.Method == http.MethodPost {
				events(w, "id: 1\nretry: 1\ndata:\n\nid: 2\ndata: {")
			}
		}, `{"ok":true}`},
		"resumed as a page": {func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				events(w, "id: 1\nretry: 1\ndata:\n\n")
			}
		}, ErrNoResponse.Error()},
		"stream lost": {func(w http.ResponseWriter, _ *http.Request) { events(w, ": bye\n\n") }, ErrNoResponse.Error()},
		"no body":     {func(http.ResponseWriter, *http.Request) {}, ErrNoResponse.Error()},
		"another id": {func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"id":2,"result":{}}`)
		}, ErrNoResponse.Error()},
		"huge body":  {func(w http.ResponseWriter, _ *http.Request) { flood(w) }, ErrTooLarge.Error()},
		"huge event": {func(w http.ResponseWriter, _ *http.Request) { events(w, "data: "); flood(w) }, ErrTooLarge.Error()},
		"redirect": {func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/mcp/" {
				http.Redirect(w, r, "/mcp/", http.StatusTemporaryRedirect)
			} else if r.Header.Get("Authorization") != "" {
				fmt.Fprint(w, answer)
			}
		}, `{"ok":true}`},
		"redirect loop": {http.RedirectHandler("/", http.StatusTemporaryRedirect).ServeHTTP, "too many redirects"},
		"redirect to GET": {
			http.RedirectHandler("/", http.StatusFound).ServeHTTP, "refused a redirect that turns POST into GET",
		},
	} {
		if got := outcome(t, Dial(serve(t, c.server), agree), nil); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestStatusErrorKeepsChallengeAndBody(t *testing.T) {
	c := Dial(serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Bearer scope="notes"`)
		http.Error(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"who?"}}`, http.StatusUnauthorized)
	}), agree)
	defer c.Close()
	_, err := c.Start("tools/list", Object{})(t.Context())
	s, ok := errors.AsType[*StatusError](err)
	if !ok || s.Code != 401 || s.Challenge != `Bearer scope="notes"` || s.RPC.Message != "who?" {
		t.Errorf("got %#v", err)
	}
}

func TestSessionIsCarriedAndEnded(t *testing.T) {
	seen := make(chan string, 3)
	c := Dial(serve(t, func(w http.ResponseWriter, r *http.Request) {
		seen <- strings.Join([]string{r.Method, r.Header.Get("Mcp-Session-Id"), r.Header.Get("Mcp-Protocol-Version")}, ",")
		w.Header().Set("Mcp-Session-Id", "s1")
		fmt.Fprint(w, answer)
	}), agree)
	_, err := c.Start("initialize", Object{})(t.Context())
	c.SetVersion("2025-06-18")
	if err := errors.Join(err, c.Notify(t.Context(), "notifications/cancelled")); err != nil {
		t.Fatal(err)
	}
	c.Close()
	close(seen)
	got := []string{<-seen, <-seen, <-seen}
	want := []string{"POST,,", "POST,s1,2025-06-18", "DELETE,s1,2025-06-18"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCredentialsStayAtTheirOrigin(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the other origin was sent a request") }).URL
	redirects := serve(t, http.RedirectHandler(other, http.StatusTemporaryRedirect).ServeHTTP)
	points := serve(t, func(w http.ResponseWriter, _ *http.Request) { events(w, "event: endpoint\ndata: "+other+"\n\n") })
	got := []string{outcome(t, Dial(redirects, agree), nil)}
	for _, endpoint := range []Endpoint{redirects, points} {
		c, err := DialSSE(t.Context(), endpoint, agree)
		got = append(got, outcome(t, c, err))
	}
	for _, text := range got {
		if !strings.Contains(text, "another origin") {
			t.Errorf("got %s, want a refusal", text)
		}
	}
}
