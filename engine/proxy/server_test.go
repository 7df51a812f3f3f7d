package proxy_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	metaPrefix   = "io.modelcontextprotocol/"
	toolsChanged = "notifications/tools/list_changed"
)

// server is a scripted server of one era. It may be changed while it runs.
type server struct {
	route
	p           *fixture
	name, entry string
	got         *inbox
	lastID      atomic.Int64
	open        atomic.Int64 // its processes that are running

	mu       sync.Mutex
	lists    map[string][]string
	greeting string
	handlers map[string]func(*exchange)
	streams  map[*exchange]bool // on which it can speak unasked
	conns    []net.Conn
}

// exchange is a request to a server. Its handler has a goroutine of its own.
type exchange struct {
	message
	s    *server
	ctx  context.Context // ends with the process, or the HTTP request
	send func(raw string)
}

// server declares a server with these tools. Each answers with the text "SERVER ran TOOL".
func (p *fixture) server(name string, e era, via transport, tools ...string) *server {
	s := &server{
		route: route{e, via}, p: p, name: name, got: newInbox(p.t, "server "+name),
		lists: map[string][]string{"tools": tools}, handlers: map[string]func(*exchange){}, streams: map[*exchange]bool{},
	}
	s.greet(`"capabilities":{"tools":{"listChanged":true}}`)
	if via == overHTTP {
		site := httptest.NewServer(s)
		p.t.Cleanup(func() {
			site.CloseClientConnections()
			site.Close()
		})
		s.entry = "url: " + quote(site.URL)
	} else {
		s.entry = s.acceptProcesses()
	}
	s.configure("")
	return s
}

// configure sets the rest of the server's entry in sentinel.yaml, such as `prefix: n_`.
func (s *server) configure(yaml string) { s.p.declare(s.name, s.entry+", "+yaml) }

// greet sets the capabilities and instructions.
func (s *server) greet(members string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.greeting = members
}

const everyCapability = `"capabilities":{"tools":{"listChanged":true},"prompts":{"listChanged":true},` +
	`"resources":{"listChanged":true,"subscribe":true},"completions":{},"logging":{}}`

// list replaces "tools", "prompts", "resources" or "resourceTemplates", and announces nothing.
func (s *server) list(key string, definitions ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lists[key] = definitions
}

// on takes over a method, or with nil gives it back.
func (s *server) on(method string, handle func(*exchange)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[method] = handle
}

func (s *server) calls() int { return s.got.count(method("tools/call")) }

// announce sends a notification that belongs to no request, once there is a stream for it.
func (s *server) announce(method string, members ...string) {
	s.p.t.Helper()
	eventually(s.p.t, s.name+" can announce", func() (sent bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for x := range s.streams {
			subscribed := strings.HasSuffix(method, "/updated") == strings.Contains(x.raw, "resourceSubscriptions")
			if x.ctx.Err() != nil || s.era == modern && !subscribed {
				continue
			}
			x.send(notification(method, object(append(members, x.subscription())...)))
			sent = true
		}
		return sent
	})
}

// crash ends the processes of a stdio server.
func (s *server) crash() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.conns {
		conn.Close()
	}
}

func (s *server) acceptProcesses() (entry string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(s.p.t, err)
	s.p.t.Cleanup(func() {
		listener.Close()
		s.crash()
	})
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serveLines(conn)
		}
	}()
	self, err := os.Executable()
	check(s.p.t, err)
	return fmt.Sprintf(`command: %s, args: [%s, "%d"]`, quote(self), pipeCommand, listener.Addr().(*net.TCPAddr).Port)
}

func (s *server) serveLines(conn net.Conn) {
	s.open.Add(1)
	defer s.open.Add(-1)
	defer conn.Close()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	send := func(raw string) { _, _ = conn.Write([]byte(raw + "\n")) } // the process may be gone
	s.mu.Lock()
	s.conns = append(s.conns, conn)
	if s.era == legacy {
		s.streams[&exchange{s: s, ctx: ctx, send: send}] = true
	}
	s.mu.Unlock()
	for lines := bufio.NewReader(conn); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		m := parse(strings.TrimSuffix(line, "\n"))
		s.got.add(m)
		if m.id != "" && m.method != "" {
			go s.handle(&exchange{m, s, ctx, send})
		}
	}
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // half a message is no request
	m := parse(string(body))
	m.header = r.Header
	var mu sync.Mutex
	over := false
	defer func() {
		mu.Lock()
		defer mu.Unlock()
		over = true
	}()
	w.Header().Set("Content-Type", "text/event-stream")
	x := &exchange{m, s, r.Context(), func(raw string) {
		mu.Lock()
		defer mu.Unlock()
		if !over {
			fmt.Fprintf(w, "data: %s\n\n", raw)
			w.(http.Flusher).Flush()
		}
	}}
	if r.Method == http.MethodGet {
		x.hold(func() {})
		return
	}
	s.got.add(m)
	if m.id == "" || m.method == "" {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	s.handle(x)
}

func (s *server) handle(x *exchange) {
	s.mu.Lock()
	handle := s.handlers[x.method]
	s.mu.Unlock()
	if handle == nil {
		handle = (*exchange).asUsual
	}
	handle(x)
}

// asUsual is the handler of a method that no test has taken over.
func (x *exchange) asUsual() {
	s := x.s
	key := map[string]string{
		"tools/list":               "tools",
		"prompts/list":             "prompts",
		"resources/list":           "resources",
		"resources/templates/list": "resourceTemplates",
	}[x.method]
	s.mu.Lock()
	greeting, list := s.greeting, s.lists[key]
	s.mu.Unlock()
	const info = `{"name":"scripted","version":"1"}`
	switch isModern := x.text("params", "_meta", metaPrefix+"protocolVersion") == string(modern); {
	case isModern != (s.era == modern):
		x.fail(-32601, "wrong era")
	case x.method == "initialize":
		x.reply(greeting, `"protocolVersion":"`+string(legacy)+`"`, `"serverInfo":`+info)
	case x.method == "server/discover":
		x.reply(greeting, `"supportedVersions":["`+string(modern)+`"]`, `"_meta":{"`+metaPrefix+`serverInfo":`+info+`}`)
	case key != "":
		x.reply(fmt.Sprintf("%q:[%s]", key, strings.Join(list, ",")))
	case x.method == "subscriptions/listen":
		x.hold(func() {
			x.notify("notifications/subscriptions/acknowledged",
				`"notifications":`+x.get("params", "notifications"), x.subscription())
		})
	case x.method == "tools/call":
		x.reply(content(s.name + " ran " + x.text("params", "name")))
	case x.method == "prompts/get":
		x.reply(`"description":`+quote(s.name+" gave "+x.text("params", "name")), `"messages":[]`)
	case x.method == "resources/read":
		x.reply(`"contents":[{"uri":` + x.get("params", "uri") + `,"text":` + quote(s.name) + `}]`)
	case x.method == "completion/complete":
		x.reply(`"completion":{"values":[` + quote(s.name) + `]}`)
	default:
		x.reply()
	}
}

// hold keeps a stream for announce.
func (x *exchange) hold(begin func()) {
	x.s.mu.Lock()
	if x.header == nil || x.header.Get("Via") != "" { // not a probe's, which may seem open a little longer
		x.s.streams[x] = true
	}
	begin()
	x.s.mu.Unlock()
	<-x.ctx.Done()
}

func (x *exchange) subscription() string {
	if x.id == "" {
		return ""
	}
	return `"_meta":{"` + metaPrefix + `subscriptionId":` + x.id + `}`
}

// reply answers with a complete result of these members.
func (x *exchange) reply(members ...string) {
	if x.s.era == modern {
		members = append(members, `"resultType":"complete"`)
	}
	x.result(object(members...))
}

// result answers with exactly these bytes.
func (x *exchange) result(raw string) {
	x.send(`{"jsonrpc":"2.0","id":` + x.id + `,"result":` + raw + `}`)
}

func (x *exchange) fail(code int, text string) {
	x.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`, x.id, code, text))
}

func (x *exchange) notify(method string, members ...string) {
	x.send(notification(method, object(members...)))
}

// ask sends a legacy server's own request, and returns the response.
func (x *exchange) ask(method, params string) message {
	id := fmt.Sprintf(`"s%d"`, x.s.lastID.Add(1))
	x.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, id, method, params))
	m, _ := x.s.got.take(answering(id), nil, x.ctx.Done())
	return m
}
