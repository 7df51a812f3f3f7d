package proxy_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
)

const annsToken, bobsToken = "ann-0123456789abcdef", "bob-0123456789abcdef"

// status posts a listing with one header set, and returns the HTTP status.
func (c *client) status(name, value string) int {
	line := c.line("7", "tools/list")
	header := c.headerFor(parse(line))
	header.Set(name, value)
	return c.roundTrip(c.t.Context(), http.MethodPost, line, header)
}

func TestOriginAndHost(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.server("notes", modern, overHTTP, search)
	p.approve()
	url, _ := p.listen(mcpserver.ListenConfig{Hosts: []string{"Proxy.example"}})
	want(t, "whether "+url+" is on loopback",
		strings.HasPrefix(url, "http://127.0.0.1:") && strings.HasSuffix(url, "/mcp"), true)
	c := dial(t, modern, url, "")
	for _, test := range []struct {
		name, value string
		status      int
	}{
		{"Host", "localhost:1", 200}, {"Host", "[::1]:1", 200}, {"Host", "proxy.example", 200},
		{"Host", "rebound.example", 403}, {"Host", "localhost.rebound.example", 403}, {"Host", "192.0.2.1", 403},
		{"Origin", "http://localhost:6274", 200}, {"Origin", "https://proxy.example", 200},
		{"Origin", "https://page.example", 403}, {"Origin", "null", 403}, {"Origin", "http://localhost@page.example", 403},
		{"Content-Type", "text/plain", 415},
	} {
		want(t, "the status for "+test.name+" "+test.value, c.status(test.name, test.value), test.status)
	}
	want(t, "the status of GET", c.roundTrip(t.Context(), http.MethodGet, "", http.Header{}), 405)
	want(t, "the status elsewhere", dial(t, modern, url+"/other", "").status("X", ""), 404)
}

func TestTokens(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.server("notes", legacy, overHTTP, search)
	s.configure("headers: {X-Team: notes}")
	p.approve()
	url, _ := p.listen(mcpserver.ListenConfig{Tokens: map[string]string{"ann": annsToken, "bob": bobsToken}})
	for _, value := range []string{"", "Bearer", "Bearer " + annsToken + "x", "Basic " + annsToken, annsToken} {
		want(t, "the status for "+value, dial(t, modern, url, "").status("Authorization", value), 401)
	}
	ann := dial(t, legacy, url, annsToken)
	ann.header.Set("Cookie", annsToken)
	wantServed(t, ann.greet().call("search", `{}`))
	want(t, "the configured header", s.got.await(method("tools/call")).header.Get("X-Team"), "notes")
	hasToken := func(m message) bool { return strings.Contains(fmt.Sprint(m.raw, m.header), annsToken) }
	want(t, "the messages that carried the token", s.got.count(hasToken), 0)
	want(t, "the status in another agent's session", ann.status("Authorization", "Bearer "+bobsToken), 404)

	s.needs(inputs[0])
	ann, bob := dial(t, modern, url, annsToken), dial(t, modern, url, bobsToken)
	retry := ann.retry(ann.call("search", `{}`), inputs[0])
	wantError(t, bob.request("tools/call", retry...), -32602)
	wantServed(t, ann.request("tools/call", retry...))
}

func TestSiteThatIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.server("notes", modern, overHTTP, search)
	p.approve()
	running, err := p.open()
	check(t, err)
	for _, address := range []string{"0.0.0.0:0", "[::]:0"} {
		err := running.Listen(t.Context(), mcpserver.ListenConfig{Address: address})
		want(t, "whether "+address+" needs tokens", errors.Is(err, mcpserver.ErrNoTokens), true)
	}
	for cause, tokens := range map[string]map[string]string{
		"shorter than":   {"ann": ""},
		"the same token": {"ann": annsToken, "bob": annsToken},
	} {
		err := fmt.Sprint(running.Listen(t.Context(), mcpserver.ListenConfig{Address: "0", Tokens: tokens}))
		want(t, "whether "+err+" gives the cause, and no token",
			strings.Contains(err, cause) && !strings.Contains(err, annsToken), true)
	}
}

func TestOwnRequestIsTurnedAway(t *testing.T) {
	t.Parallel()
	c, s := through(t, route{modern, overHTTP}, route{modern, overHTTP})
	wantServed(t, c.call("search", `{}`))
	via := s.got.await(method("tools/call")).header.Get("Via")
	want(t, "the status of its own request", c.status("Via", via), 403)
	want(t, "the status of one that a gateway has passed on", c.status("Via", via+", 1.1 gateway"), 403)
	want(t, "the status of another's", c.status("Via", "1.1 gateway"), 200)
}

func TestClientsThatShareAConnectionMayShareAProgressToken(t *testing.T) {
	t.Parallel()
	one, s := through(t, route{modern, overHTTP}, route{modern, overStdio})
	clients, running := []*client{one, dial(t, modern, one.url, "")}, make(chan *exchange)
	s.on("tools/call", func(x *exchange) { running <- x })
	var held []*exchange
	for _, c := range clients {
		c.send(c.line("1", "tools/call", `"name":"search"`, c.meta(`"progressToken":1`)))
		held = append(held, <-running)
	}
	for i, x := range held {
		token := x.get("params", "_meta", "progressToken")
		x.notify("notifications/progress", `"progressToken":`+token, fmt.Sprint(`"progress":`, i))
		x.asUsual()
		wantServed(t, clients[i].response("1"))
		want(t, "the progress", clients[i].got.count(holding(fmt.Sprintf(`{"progressToken":1,"progress":%d}`, i))), 1)
	}
}
