package proxy_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
)

var search = tool("search", "Search the notes.")

// through returns a client whose proxy fronts one approved server, with the tool "search".
func through(t *testing.T, from, to route) (*client, *server) {
	t.Helper()
	p := newProject(t)
	s := p.server("notes", to.era, to.via, search)
	p.approve()
	return p.connect(from.era, from.via), s
}

func TestCall(t *testing.T) {
	eachPair(t, func(t *testing.T, from, to route) {
		c, s := through(t, from, to)
		want(t, "the list", c.tools(), "search")
		want(t, "the result", c.call("search", `{}`).text("result", "content", "0", "text"), "notes ran search")
		want(t, "the number of calls", s.calls(), 1)
	})
}

const oddities = `"n":9007199254740993, "f":1.50, "s":"\u00e9\/<\ud83d", "x-unknown":{"b":null,"a":[ ]}`

func TestPayloadsPassByteForByte(t *testing.T) {
	eachPair(t, func(t *testing.T, from, to route) {
		definition := `{"x-unknown":{"b":1.50, "a":null},"name":"search",` +
			`"inputSchema":{"maximum":9007199254740993,"type":"object"},"_meta":{"k":"\u00e9"}}`
		p := newProject(t)
		s := p.server("notes", to.era, to.via, definition)
		result := `{"content":[],"structuredContent":{` + oddities + `},"x-result":1e2,"_meta":{"k":9007199254740993}}`
		s.on("tools/call", func(x *exchange) { x.result(result) })
		p.approve()
		c := p.connect(from.era, from.via)
		want(t, "the definition", c.request("tools/list").get("result", "tools", "0"), definition)

		line := c.line("9007199254740993", "tools/call",
			`"name":"search"`, `"arguments":{`+oddities+`}`, `"x-param":1.0`, c.meta(`"x/k":1.0`))
		c.send(line)
		got, sent := c.response("9007199254740993"), s.got.await(method("tools/call"))
		for _, path := range [][]string{{"params", "arguments"}, {"params", "x-param"}, {"params", "_meta", "x/k"}} {
			want(t, fmt.Sprint(path), sent.get(path...), parse(line).get(path...))
		}
		if from.era == to.era {
			want(t, "params", sent.get("params"), parse(line).get("params"))
		}
		if from.era == modern && to.era == legacy {
			result = strings.TrimSuffix(result, "}") + `,"resultType":"complete"}`
			want(t, "the modern members that a legacy server got", s.got.count(func(m message) bool {
				return m.method == "tools/call" && strings.Contains(m.raw, metaPrefix)
			}), 0)
		}
		want(t, "the result", got.get("result"), result)

		failure := `{"message":"no","code":7,"data":{` + oddities + `},"x-error":1.0}`
		s.on("tools/call", func(x *exchange) { x.send(`{"jsonrpc":"2.0","id":` + x.id + `,"error":` + failure + `}`) })
		want(t, "the error", c.call("search", `{}`).get("error"), failure)
	})
}

func TestResultsAreBridged(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.server("notes", modern, overStdio, tool("search", "Search the notes.", `"outputSchema":{"type":"array"}`))
	s.on("tools/call", func(x *exchange) { x.reply(content("[1]"), `"structuredContent":[1]`) })
	p.approve()

	old := p.connect(legacy, overStdio)
	want(t, "a legacy list", old.request("tools/list").get("result"), `{"tools":[`+search+`]}`)
	want(t, "a legacy result", old.call("search", `{}`).get("result"), object(content("[1]")))

	list := p.connect(modern, overStdio).request("tools/list")
	want(t, "the modern schema", list.get("result", "tools", "0", "outputSchema"), `{"type":"array"}`)
	want(t, "the lifetime of a list", list.get("result", "ttlMs")+list.get("result", "cacheScope"), `0"private"`)
}

func TestCallsRunConcurrently(t *testing.T) {
	eachPair(t, func(t *testing.T, from, to route) {
		c, s := through(t, from, to)
		const calls = 8
		var arrived sync.WaitGroup
		arrived.Add(calls)
		s.on("tools/call", func(x *exchange) {
			arrived.Done()
			arrived.Wait()
			x.reply(content(x.get("params", "arguments", "id")))
		})
		ids := []string{`1`, `"1"`, `2`, `"2"`, `0`, `""`, `-1`, `"é"`}
		for _, id := range ids {
			c.send(c.line(id, "tools/call", `"name":"search"`, `"arguments":{"id":`+id+`}`))
		}
		for _, id := range ids {
			want(t, "the answer to "+id, c.response(id).text("result", "content", "0", "text"), id)
		}
	})
}

func TestProgressAndLogsPrecedeTheResult(t *testing.T) {
	eachPair(t, func(t *testing.T, from, to route) {
		p := newProject(t)
		s := p.server("notes", to.era, to.via, search)
		s.greet(everyCapability)
		s.on("tools/call", func(x *exchange) {
			x.notify("notifications/progress", `"progressToken":"another"`, `"progress":9`)
			x.notify("notifications/progress", `"progressToken":`+x.get("params", "_meta", "progressToken"), `"progress":0.50`)
			x.notify("notifications/message", `"level":"error"`, `"data":1.0`)
			x.asUsual()
		})
		p.approve()
		c := p.connect(from.era, from.via)
		level := `"` + metaPrefix + `logLevel":"warning"`
		if from.era == legacy {
			level = ""
			wantServed(t, c.request("logging/setLevel", `"level":"warning"`))
		}
		wantServed(t, c.call("search", `{}`, c.meta(`"progressToken":9007199254740993`, level)))
		want(t, "the progress", c.got.count(holding(`{"progressToken":9007199254740993,"progress":0.50}`)), 1)
		want(t, "all progress", c.got.count(method("notifications/progress")), 1)
		want(t, "the logs", c.got.count(holding(`{"level":"error","data":1.0}`)), 1)
		if to.era == modern {
			want(t, "the level", s.got.await(method("tools/call")).text("params", "_meta", metaPrefix+"logLevel"), "warning")
		} else if from.era == legacy {
			want(t, "the level", s.got.await(method("logging/setLevel")).text("params", "level"), "warning")
		}
	})
}

func TestModernClientGetsNoLogsUnasked(t *testing.T) {
	t.Parallel()
	c, s := through(t, route{modern, overStdio}, route{legacy, overStdio})
	s.on("tools/call", func(x *exchange) {
		x.notify("notifications/message", `"level":"info"`, `"data":"chatter"`)
		x.asUsual()
	})
	wantServed(t, c.call("search", `{}`))
	wantServed(t, c.call("search", `{}`, c.meta(`"`+metaPrefix+`logLevel":"error"`)))
	want(t, "the logs", c.got.count(holding("chatter")), 0)
}

func TestLogRightBehindAResultIsNotLost(t *testing.T) {
	t.Parallel()
	c, s := through(t, route{legacy, overStdio}, route{legacy, overStdio})
	s.on("tools/call", func(x *exchange) {
		x.send(`{"jsonrpc":"2.0","id":` + x.id + `,"result":{"content":[]}}` + "\n" +
			notification("notifications/message", `{"level":"info","data":"done"}`))
	})
	for range 20 {
		wantServed(t, c.call("search", `{}`))
		c.got.await(method("notifications/message"))
	}
}

func TestCancellation(t *testing.T) {
	eachPair(t, func(t *testing.T, from, to route) {
		c, s := through(t, from, to)
		running := make(chan *exchange, 1)
		s.on("tools/call", func(x *exchange) {
			running <- x
			<-x.ctx.Done()
		})
		id := c.begin("tools/call", `"name":"search"`)
		x := <-running
		c.cancel(id)
		if to == (route{modern, overHTTP}) {
			<-x.ctx.Done()
		} else {
			want(t, "the cancelled id", s.got.await(method("notifications/cancelled")).get("params", "requestId"), x.id)
		}
		x.reply(content("late"))
		s.on("tools/call", nil)
		wantServed(t, c.call("search", `{}`))
		want(t, "the answers to a cancelled call", c.got.count(answering(id)), 0)
	})
}

func TestUnknownMethodsAndExtensionsStopAtTheProxy(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		p := newProject(t)
		s := p.server("notes", r.era, r.via, search)
		s.greet(`"capabilities":{"tools":{},"tasks":{"list":{}},` +
			`"experimental":{"x":{}},"extensions":{"` + metaPrefix + `tasks":{}}}`)
		p.approve()
		c := p.start(r.era, r.via)
		c.capabilities = `{"tasks":{},"extensions":{"` + metaPrefix + `tasks":{}}}`
		want(t, "the capabilities", c.greet().greeting.get("result", "capabilities"), `{"tools":{"listChanged":true}}`)
		for _, name := range []string{"tasks/get", "skills/list", "Tools/Call", "tools/call "} {
			if r.via == overStdio || name == strings.TrimSpace(name) { // a header cannot end in a space
				wantError(t, c.request(name, `"x":"tasks"`), -32601)
			}
		}
		c.send(notification("notifications/tasks", `{}`))
		c.send(notification("tools/call", `{"name":"search","x":"tasks"}`))
		wantServed(t, c.call("search", `{}`, `"task":{"x":"tasks"}`))
		want(t, "what the server heard of tasks", s.got.count(holding("tasks")), 0)

		s.on("tools/call", func(x *exchange) {
			x.notify("notifications/tasks", `"statusMessage":"unchecked"`)
			wantError(t, x.ask("skills/run", `{"text":"unchecked"}`), -32601)
			x.result(`{"resultType":"task","statusMessage":"unchecked"}`)
		})
		wantRefusal(t, c.call("search", `{}`))
		want(t, "what the client heard", c.got.count(holding("unchecked")), 0)
	})
}

// A client may give up on server/discover, or prefer a legacy revision from its answer.
func TestInitializeAfterDiscover(t *testing.T) {
	t.Parallel()
	c, s := through(t, route{modern, overStdio}, route{legacy, overStdio})
	c.era = legacy
	c.greet()
	s.on("tools/call", func(x *exchange) { x.reply(content(x.ask("roots/list", `{}`).get("result"))) })
	id := c.begin("tools/call", `"name":"search"`)
	asked := c.got.await(func(m message) bool { return m.method == "roots/list" || m.id == id })
	want(t, "the server's request", asked.method, "roots/list")
	c.send(`{"jsonrpc":"2.0","id":` + asked.id + `,"result":{"roots":[]}}`)
	wantServed(t, c.response(id))
	s.list("tools")
	s.announce(toolsChanged)
	c.got.await(method(toolsChanged))
}

func TestFirstMessageMayBeACall(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.server("notes", legacy, overStdio, search)
	p.approve()
	wantServed(t, p.start(modern, overStdio).call("search", `{}`))
}
