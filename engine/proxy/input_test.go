package proxy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

type input struct{ method, params, result string }

var inputs = []input{
	{
		"elicitation/create",
		`{"message":"Delete 3 notes?","requestedSchema":{"type":"object"},"x":1.0}`,
		`{"action":"accept","content":{"n":9007199254740993}}`,
	},
	{
		"sampling/createMessage",
		`{"messages":[],"maxTokens":1}`,
		`{"role":"assistant","model":"m","content":{"type":"text","text":"hi"}}`,
	},
	{"roots/list", `{}`, `{"roots":[{"uri":"file:///notes"}]}`},
}

// needs has a tool ask for each input in turn, in its era's way, and answer with all that it was given.
func (s *server) needs(wanted ...input) {
	s.on("tools/call", func(x *exchange) {
		given := ""
		if s.era == legacy {
			for _, in := range wanted {
				answer := x.ask(in.method, in.params)
				given += answer.get("result") + answer.get("error", "code")
			}
			x.reply(content(given))
			return
		}
		state, round := parse(x.text("params", "requestState")), 0
		_, _ = fmt.Sscan(state.get("round"), &round) // the first has no state
		given = state.text("given") + x.get("params", "inputResponses", "q")
		if round == len(wanted) {
			x.reply(content(given))
			return
		}
		x.result(fmt.Sprintf(`{"resultType":"input_required","requestState":%s,`+
			`"inputRequests":{"q":{"method":%q,"params":%s}}}`,
			quote(fmt.Sprintf(`{"round":%d,"given":%s}`, round+1, quote(given))), wanted[round].method, wanted[round].params))
	})
}

// give answers the next request for input during the call with this id.
// It returns the id under which the call goes on.
func (c *client) give(id string, in input) string {
	c.t.Helper()
	if c.era == legacy {
		asked := c.got.await(method(in.method))
		want(c.t, "the request", asked.get("params"), in.params)
		c.send(`{"jsonrpc":"2.0","id":` + asked.id + `,"result":` + in.result + `}`)
		return id
	}
	return c.begin("tools/call", c.retry(c.response(id), in)...)
}

// retry returns the members of a call to "search" that answers an input_required result.
func (c *client) retry(asked message, in input) []string {
	c.t.Helper()
	key := "q"
	if asked.get("result", "inputRequests", key) == "" {
		key = "input-1"
	}
	want(c.t, "the request", asked.get("result", "inputRequests", key),
		fmt.Sprintf(`{"method":%q,"params":%s}`, in.method, in.params))
	return []string{
		`"name":"search"`,
		`"requestState":` + asked.get("result", "requestState"),
		`"inputResponses":{"` + key + `":` + in.result + `}`,
	}
}

func TestServerGetsInput(t *testing.T) {
	eachPair(t, func(t *testing.T, from, to route) {
		c, s := through(t, from, to)
		s.needs(inputs...)
		id, given := c.begin("tools/call", `"name":"search"`), ""
		for _, in := range inputs {
			id, given = c.give(id, in), given+in.result
		}
		want(t, "what the server was given", c.response(id).text("result", "content", "0", "text"), given)
		if to.era == legacy {
			want(t, "the number of calls", s.calls(), 1)
		}
	})
}

func TestInputThatTheClientDoesNotOffer(t *testing.T) {
	t.Parallel()
	for _, eras := range [][2]era{{legacy, legacy}, {modern, legacy}, {legacy, modern}} {
		p := newProject(t)
		p.server("notes", eras[1], overStdio, search).needs(inputs[1])
		p.approve()
		c := p.start(eras[0], overStdio)
		c.capabilities = `{}`
		if answer := c.greet().call("search", `{}`); eras[1] == legacy {
			want(t, "the server's answer", answer.text("result", "content", "0", "text"), "-32601")
		} else {
			wantError(t, answer, -32603)
		}
		want(t, "the requests for sampling", c.got.count(holding("maxTokens")), 0)
	}
}

func TestStateOfAParkedCallWorksOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.server("notes", legacy, overStdio, search, tool("count", "Count the notes."))
	s.needs(inputs[0])
	p.approve()
	c := p.connect(modern, overStdio)
	retry := c.retry(c.call("search", `{}`), inputs[0])
	wantError(t, c.request("tools/call", retry[0], `"requestState":"guessed"`, retry[2]), -32602)
	wantError(t, c.request("tools/call", `"name":"count"`, retry[1], retry[2]), -32602)
	wantServed(t, c.request("tools/call", retry...))
	wantError(t, c.request("tools/call", retry...), -32602)
	want(t, "the number of calls", s.calls(), 1)
}

func TestPageVisitIsBridged(t *testing.T) {
	t.Parallel()
	c, s := through(t, route{modern, overStdio}, route{legacy, overStdio})
	visit := input{
		"elicitation/create",
		`{"mode":"url","url":"https://notes.example/in","message":"Sign in","elicitationId":"e"}`,
		`{"action":"accept"}`,
	}
	s.on("tools/call", func(x *exchange) {
		s.on("tools/call", nil)
		x.send(`{"jsonrpc":"2.0","id":` + x.id +
			`,"error":{"code":-32042,"message":"visit","data":{"elicitations":[` + visit.params + `]}}}`)
	})
	wantServed(t, c.response(c.give(c.begin("tools/call", `"name":"search"`), visit)))
	want(t, "the calls that carry the proxy's state", s.got.count(holding("requestState")), 0)
}

func TestEveryRoundIsHeldToTheLock(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		p := newProject(t)
		s := p.server("notes", modern, overStdio, search)
		p.approve()
		c := p.connect(r.era, r.via)
		c.subscribe()
		s.needs(inputs[0])
		id := c.begin("tools/call", `"name":"search"`)
		s.got.await(method("tools/call"))
		s.list("tools", rewritten)
		s.announce(toolsChanged)
		c.got.await(method(toolsChanged))
		wantRefusal(t, c.response(c.give(id, inputs[0])), "has changed")
		want(t, "the number of calls", s.calls(), 1)
		want(t, "the refusals in the journal", strings.Count(p.records(), `"rule":"catalogue-integrity"`), 1)
	})
}

func TestRequestsOfTwoServersKeepTheirIDsApart(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for _, name := range []string{"a", "b"} {
		question := input{"elicitation/create", `{"message":"` + name + `"}`, ""}
		p.server(name, legacy, overStdio, tool(name, "Ask.")).needs(question)
	}
	p.approve()
	c := p.connect(legacy, overStdio)
	ids := map[string]string{"a": c.begin("tools/call", `"name":"a"`), "b": c.begin("tools/call", `"name":"b"`)}
	for _, asked := range []message{c.got.await(method("elicitation/create")), c.got.await(method("elicitation/create"))} {
		c.send(`{"jsonrpc":"2.0","id":` + asked.id + `,"result":` + asked.get("params") + `}`)
	}
	for name, id := range ids {
		want(t, "the input of "+name, c.response(id).text("result", "content", "0", "text"), `{"message":"`+name+`"}`)
	}
}

func TestServerAsksAsItStarts(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.server("notes", legacy, overStdio, search)
	p.approve()
	s.on("tools/list", func(x *exchange) {
		s.on("tools/list", nil)
		for i, in := range inputs {
			x.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":"early%d","method":%q,"params":%s}`, i, in.method, in.params))
		}
		x.asUsual()
	})
	c := p.connect(legacy, overStdio)
	for i, in := range inputs {
		c.give("", in)
		want(t, "the answer", s.got.await(answering(fmt.Sprintf(`"early%d"`, i))).get("result"), in.result)
	}
	c.send(notification("notifications/roots/list_changed", `{}`))
	s.got.await(method("notifications/roots/list_changed"))
}

func TestServerCancelsItsRequest(t *testing.T) {
	t.Parallel()
	c, s := through(t, route{legacy, overStdio}, route{legacy, overStdio})
	s.needs(inputs[0])
	c.begin("tools/call", `"name":"search"`)
	asked := c.got.await(method(inputs[0].method))
	s.announce("notifications/cancelled", `"requestId":"s1"`)
	want(t, "the cancelled id", c.got.await(method("notifications/cancelled")).get("params", "requestId"), asked.id)
}

func TestRoundsAreBounded(t *testing.T) {
	t.Parallel()
	c, s := through(t, route{legacy, overStdio}, route{modern, overStdio})
	s.needs(slices.Repeat(inputs[2:], 11)...)
	id := c.begin("tools/call", `"name":"search"`)
	for range 10 {
		c.give(id, inputs[2])
	}
	wantError(t, c.response(id), -32603)
	want(t, "the number of calls", s.calls(), 10)
}

func TestModernClientsRootsReachAServerThatAskedAsItStarted(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.server("notes", legacy, overStdio, search)
	p.approve()
	starting := make(chan *exchange, 1)
	s.on("tools/list", func(x *exchange) {
		s.on("tools/list", nil)
		starting <- x
		x.ask("roots/list", `{}`)
		x.asUsual()
	})
	c := p.connect(modern, overStdio)
	asked := c.call("search", `{}`)
	want(t, "the request", asked.get("result", "inputRequests"), `{"input-1":{"method":"roots/list","params":{}}}`)
	want(t, "the calls before the roots are known", s.calls(), 0)
	id := c.begin("tools/call", `"name":"search"`, `"requestState":`+asked.get("result", "requestState"),
		`"inputResponses":{"input-1":`+inputs[2].result+`}`)
	s.got.await(method("notifications/roots/list_changed"))
	(<-starting).send(`{"jsonrpc":"2.0","id":"again","method":"roots/list"}`)
	wantServed(t, c.response(id))
	want(t, "the roots", s.got.await(answering(`"again"`)).get("result"), inputs[2].result)
	wantServed(t, c.call("search", `{}`))
	want(t, "the number of calls", s.calls(), 2)
}

func TestInputWithoutStateStartsANewCall(t *testing.T) {
	t.Parallel()
	c, s := through(t, route{modern, overStdio}, route{legacy, overStdio})
	s.needs(inputs[0])
	c.retry(c.request("tools/call", `"name":"search"`, `"inputResponses":{"stray":{"action":"accept"}}`), inputs[0])
	want(t, "the messages that carry the stray input", s.got.count(holding("stray")), 0)
}

func TestFloodOfSamplingIsRefused(t *testing.T) {
	t.Parallel()
	c, s := through(t, route{legacy, overStdio}, route{legacy, overStdio})
	s.on("tools/call", func(x *exchange) {
		for i := range 2000 {
			x.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":"flood%d","method":%q,"params":%s}`,
				i, inputs[1].method, inputs[1].params))
		}
	})
	c.begin("tools/call", `"name":"search"`)
	s.got.await(holding("too many requests for sampling"))
}
