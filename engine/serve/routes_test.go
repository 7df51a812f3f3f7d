package serve_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/monitor"
)

func TestHostileTextStaysText(t *testing.T) {
	_, run := history(t)
	s := listen(t, nil)
	for _, path := range []string{
		"/servers?q=" + url.QueryEscape(poison), "/servers/" + turned.ID(), "/servers/" + alias.ID(),
		"/runs", "/runs/" + run, "/ledger/9",
	} {
		page, api := s.get(t, path, 200), s.get(t, "/api"+path, 200)
		contains(t, page, "POISON&lt;script&gt;", `\u202e`)
		contains(t, api, "POISON<script>", `\u202e`)
		hidden := func(r rune) bool { return r != '\n' && visible.Hidden(r) }
		if strings.Contains(page, "<script") || strings.ContainsFunc(page+api, hidden) {
			t.Errorf("%s holds markup or an invisible character:\n%s\n%s", path, page, api)
		}
	}
}

func TestDriftAndTaint(t *testing.T) {
	_, run := history(t)
	s := listen(t, nil)
	contains(t, s.get(t, "/servers/"+honest.ID(), 200),
		"<ins><bdi> all</bdi></ins>", `href="/ledger/4"`, "no rule matched")
	contains(t, s.get(t, "/api/servers/"+honest.ID(), 200), `"added": " all"`, `"components"`)
	contains(t, s.get(t, "/runs/"+run+"?denied", 200), `Tainted by <a href="?span=3#span-3">`, "read_inbox")
	contains(t, s.get(t, "/api/runs/"+run+"?denied", 200), `"total": 1,`, `"taint"`, `"read_inbox"`)
}

func TestLinkFindsItsSpanOnAnotherPage(t *testing.T) {
	j := emptyState(t).NewJournal(evidence.Span{ID: 1, Kind: evidence.StartSpan})
	for id := range evidence.SpanID(450) {
		check(t, j.Emit(evidence.Span{ID: id + 2, Kind: evidence.PromptSpan}))
	}
	defer j.Close()
	contains(t, listen(t, nil).get(t, "/runs/"+j.Run()+"?span=201", 200),
		`id="span-201"`, "Page 2 of 3", `href="?page=3"`, "running")
}

// ecosystem records servers with three probes each.
func ecosystem(t testing.TB, n int) (last monitor.Subject) {
	l := emptyState(t)
	var subjects []monitor.Subject
	var entries []evidence.Payload
	for i := range n {
		last = monitor.Subject{Name: fmt.Sprintf("com.example/s%05d", i), URL: fmt.Sprintf("https://s%d.example.com/mcp", i)}
		subjects, entries = append(subjects, last), append(entries, probed(last, 1), probed(last, 1), probed(last, 1))
	}
	publish(t, subjects...)
	check(t, l.Append(t.Context(), entries...))
	return last
}

func TestList(t *testing.T) {
	ecosystem(t, 120)
	s := listen(t, nil)
	contains(t, s.get(t, "/?q=com&page=2", 200),
		"s00050", "s00099", `href="?page=1&amp;q=com"`, `href="?page=3&amp;q=com"`)
	contains(t, s.get(t, "/api/servers?q=S0011+example", 200), `"total": 10,`)
	contains(t, s.get(t, "/api/servers?verdict=dangerous", 200), `"total": 0,`, `"no-findings": 120`, `"servers": []`)
	contains(t, s.get(t, "/api/servers?page=9223372036854775807", 200), `"servers": []`)
	for path, status := range map[string]int{
		"/servers?page=0": 400, "/servers?page=x": 400, "/servers?verdict=safe": 400,
		"/servers/none": 404, "/runs/..%2fledger": 404, "/ledger/0": 404, "/ledger/9999": 404, "/web/layout.html": 404,
	} {
		s.get(t, path, status)
		contains(t, s.get(t, "/api"+path, status), `"error"`)
	}
}

func TestDoor(t *testing.T) {
	const token = "0123456789abcdef"
	emptyState(t)
	s := listen(t, map[string]string{"ann": token})
	nothing := func(*http.Request) {}
	password := func(r *http.Request) { r.SetBasicAuth("", token) }
	for _, path := range []string{"/", "/api/servers", "/style.css"} {
		_, header := s.request(t, "GET", path+"?token="+token, 401, nothing)
		contains(t, header.Get("WWW-Authenticate"), "Basic")
		s.request(t, "GET", path, 401, func(r *http.Request) { r.SetBasicAuth(token, "wrong") })
		s.request(t, "GET", path, 200, func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+token) })
		_, header = s.request(t, "HEAD", path, 200, password)
		contains(t, header.Get("Content-Security-Policy"), "default-src 'none'")
		s.request(t, "GET", path, 403, func(r *http.Request) { password(r); r.Host = "rebound.example" })
		s.request(t, "GET", path, 403, func(r *http.Request) { password(r); r.Header.Set("Origin", "https://other.example") })
		for _, method := range []string{"POST", "PUT", "DELETE", "OPTIONS"} {
			s.request(t, method, path, 405, password)
		}
	}
	s.request(t, "POST", "/mcp", 401, password)
	if body := s.get(t, "/healthz", 200); body != "ok\n" {
		t.Errorf("the health route said %q", body)
	}
}

func BenchmarkTenThousandServers(b *testing.B) {
	last := ecosystem(b, 10_000)
	b.Run("first request", func(b *testing.B) {
		for b.Loop() {
			listen(b, nil).get(b, "/", 200)
		}
	})
	s := listen(b, nil)
	s.get(b, "/", 200)
	for name, path := range map[string]string{
		"list": "/?page=100", "search": "/?q=s0999", "server": "/servers/" + last.ID(),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s.get(b, path, 200)
			}
		})
	}
}
