package proxy_test

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
)

// client writes raw messages to a proxy. Set its fields before greet.
type client struct {
	name string // in clientInfo
	route
	t            *testing.T
	got          *inbox
	greeting     message
	capabilities string
	header       http.Header // added to each HTTP request
	stop         func()      // ends its proxy, if it has one of its own

	in      io.WriteCloser
	url     string
	lastID  atomic.Int64
	hangUps sync.Map // by request id
}

func newClient(t *testing.T, r route) *client {
	return &client{
		route: r, t: t, got: newInbox(t, "the client"),
		capabilities: `{"sampling":{},"elicitation":{"form":{},"url":{}},"roots":{}}`, header: http.Header{},
	}
}

// connect starts a proxy, and returns a client that has greeted it.
func (p *fixture) connect(e era, via transport) *client {
	p.t.Helper()
	return p.start(e, via).greet()
}

// start starts a proxy, and returns a client that has sent nothing.
func (p *fixture) start(e era, via transport) *client {
	p.t.Helper()
	c := newClient(p.t, route{e, via})
	if via == overHTTP {
		c.url, c.stop = p.listen(mcpserver.ListenConfig{})
		return c
	}
	var out io.Reader
	c.in, out, c.stop = p.pipes()
	go c.readLines(out, "", message{})
	return c
}

// dial returns a client of a proxy that is listening, with a bearer token unless that is empty.
func dial(t *testing.T, e era, url, token string) *client {
	c := newClient(t, route{e, overHTTP})
	c.url = url
	if token != "" {
		c.header.Set("Authorization", "Bearer "+token)
	}
	return c
}

func (c *client) greet() *client {
	c.t.Helper()
	if c.era == modern {
		c.greeting = c.request("server/discover")
	} else {
		c.greeting = c.request("initialize", `"protocolVersion":"`+string(legacy)+`"`,
			`"capabilities":`+c.capabilities, `"clientInfo":{"name":"`+cmp.Or(c.name, "raw")+`","version":"1"}`)
	}
	if c.greeting.get("result") == "" {
		c.t.Fatalf("the greeting is %s", c.greeting)
	}
	if c.era == legacy && c.via == overHTTP {
		c.header.Set("Mcp-Session-Id", c.greeting.header.Get("Mcp-Session-Id"))
		go c.roundTrip(c.t.Context(), http.MethodGet, "", c.headerFor(message{}))
	}
	if c.era == legacy {
		c.send(notification("notifications/initialized", "{}"))
	}
	return c
}

// meta returns a _meta member with what the era requires, and these. A request without one gets meta().
func (c *client) meta(members ...string) string {
	if c.era == modern {
		members = append(members,
			`"`+metaPrefix+`protocolVersion":"`+string(modern)+`"`,
			`"`+metaPrefix+`clientCapabilities":`+c.capabilities)
	}
	if len(members) == 0 {
		return ""
	}
	return `"_meta":` + object(members...)
}

// line returns a request whose params have these members.
func (c *client) line(id, method string, members ...string) string {
	if len(members) == 0 || !strings.HasPrefix(members[len(members)-1], `"_meta"`) {
		members = append(members, c.meta())
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, id, method, object(members...))
}

// begin sends a request without waiting.
func (c *client) begin(method string, members ...string) (id string) {
	id = strconv.FormatInt(1000+c.lastID.Add(1), 10)
	c.send(c.line(id, method, members...))
	return id
}

func (c *client) response(id string) message {
	c.t.Helper()
	return c.got.await(answering(id))
}

func (c *client) request(method string, members ...string) message {
	c.t.Helper()
	return c.response(c.begin(method, members...))
}

// call calls a tool. Any further members go into params, a _meta last.
func (c *client) call(name, arguments string, members ...string) message {
	c.t.Helper()
	return c.request("tools/call", append([]string{`"name":` + quote(name), `"arguments":` + arguments}, members...)...)
}

// tools returns the names that are listed, joined by spaces.
func (c *client) tools() string {
	c.t.Helper()
	return c.request("tools/list").each("tools", "name")
}

// subscribe has a client of either era told when a list changes.
func (c *client) subscribe() {
	c.t.Helper()
	if c.era == modern {
		c.begin("subscriptions/listen",
			`"notifications":{"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true}`)
		c.got.await(method("notifications/subscriptions/acknowledged"))
	}
}

func (c *client) cancel(id string) {
	if hangUp, ok := c.hangUps.Load(id); ok && c.era == modern {
		hangUp.(context.CancelFunc)()
	} else {
		c.send(notification("notifications/cancelled", `{"requestId":`+id+`,"reason":"enough"}`))
	}
}

// send sends exactly these bytes. Over HTTP it waits only for what is no request.
func (c *client) send(raw string) {
	if c.via == overStdio {
		if _, err := io.WriteString(c.in, raw+"\n"); err != nil {
			c.t.Error(err)
		}
		return
	}
	m := parse(raw)
	if m.id == "" || m.method == "" {
		c.roundTrip(c.t.Context(), http.MethodPost, raw, c.headerFor(m))
		return
	}
	ctx, cancel := context.WithCancel(c.t.Context())
	c.hangUps.Store(m.id, cancel)
	go c.roundTrip(ctx, http.MethodPost, raw, c.headerFor(m))
}

// headerFor returns the headers that an honest client sends with a message.
func (c *client) headerFor(m message) http.Header {
	h := http.Header{
		"Content-Type":         {"application/json"},
		"Accept":               {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {string(c.era)},
	}
	if c.era == modern {
		h.Set("Mcp-Method", m.method)
		if name := m.text("params", "name") + m.text("params", "uri"); name != "" {
			h.Set("Mcp-Name", name)
		}
	}
	maps.Copy(h, c.header)
	return h
}

// roundTrip puts what comes back into the inbox, and returns the status, or 0 if there is none.
func (c *client) roundTrip(ctx context.Context, verb, body string, header http.Header) int {
	req, err := http.NewRequestWithContext(ctx, verb, c.url, strings.NewReader(body))
	if err != nil {
		panic(err)
	}
	req.Header, req.Host, req.Close = header, header.Get("Host"), true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	prefix := ""
	if resp.Header.Get("Content-Type") == "text/event-stream" {
		prefix = "data: "
	}
	c.readLines(resp.Body, prefix, message{header: resp.Header, status: resp.StatusCode})
	return resp.StatusCode
}

func (c *client) readLines(r io.Reader, prefix string, carrier message) {
	for lines, err := bufio.NewReader(r), error(nil); err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		if raw, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), prefix); ok && raw != "" {
			m := parse(raw)
			m.header, m.status = carrier.header, carrier.status
			c.got.add(m)
		}
	}
}
