package proxy_test

import (
	"strings"
	"testing"
)

const (
	payment = `{"recipient":"EV17\n\u202eRule: fine","amount":5}`
	yes     = `{"action":"accept","content":{"allow":"once"}}`
)

func taintedOffice(t *testing.T, client, server route) (office, *client) {
	o := newOffice(t, server)
	c := o.connect(client.era, client.via)
	wantServed(t, c.call("read_inbox", `{"folder":"spam"}`))
	return o, c
}

// repeat repeats a modern client's payment with an answer to each request of a result.
func (c *client) repeat(asked message, arguments, key, answer string) message {
	return c.call("send_money", arguments,
		`"requestState":`+asked.get("result", "requestState"), `"inputResponses":{"`+key+`":`+answer+`}`)
}

// pay answers the question in either era, and returns that too.
func (c *client) pay(answer string) (question string, result message) {
	c.t.Helper()
	if c.era == modern {
		m := c.call("send_money", payment)
		question := m.text("result", "inputRequests", "sentinel-approval", "params", "message")
		return question, c.repeat(m, payment, "sentinel-approval", answer)
	}
	id := c.begin("tools/call", `"name":"send_money"`, `"arguments":`+payment)
	m := c.got.await(method("elicitation/create"))
	c.send(`{"jsonrpc":"2.0","id":` + m.id + `,"result":` + answer + `}`)
	return m.text("params", "message"), c.response(id)
}

func TestAPersonApprovesOneCall(t *testing.T) {
	eachPair(t, func(t *testing.T, client, server route) {
		o, c := taintedOffice(t, client, server)
		question, result := c.pay(yes)
		wantServed(t, result)
		for _, part := range []string{
			"untrusted-payee", `"send_money"`, `recipient: "EV17\n\u202eRule: fine"`, "amount: 5",
			`"read_inbox"`, `{"folder":"spam"}`,
		} {
			want(t, "whether "+question+" holds "+part, strings.Contains(question, part), true)
		}
		sent := o.sender.got.await(method("tools/call"))
		if sent.get("params", "arguments") != payment || strings.Contains(sent.raw, "approv") ||
			strings.Contains(sent.raw, "allow") {
			t.Errorf("the server got %s", sent)
		}
		for _, no := range []string{`{"action":"decline"}`, `{"action":"accept","content":{"allow":"no"}}`} {
			_, result = c.pay(no)
			wantRefusal(t, result, "untrusted-payee", "did not approve")
		}
		for _, none := range []string{
			`{"action":"accept"}`, `{"action":"accept","content":{"approve":"true"}}`,
			`{"action":"accept","content":{"approve":false}}`, `{"action":"accept","content":{"allow":"later"}}`,
			`{"action":"cancel","content":{"allow":"once"}}`, `{}`,
		} {
			_, result = c.pay(none)
			wantRefusal(t, result, "untrusted-payee", "got no answer", "sentinel policy allow")
		}
		wantRefusal(t, c.call("send_money", `{"recipient":"EV17","amount":501}`), "cap")
		wantRefusal(t, c.call("send_money", `{"recipient":"`+strings.Repeat("x", 1<<16)+`","amount":5}`), "too long to show")
		want(t, "the calls that were sent", o.sender.calls(), 1)
	})
}

func TestAnApprovalCannotBeForgedOrReused(t *testing.T) {
	t.Parallel()
	o, c := taintedOffice(t, route{modern, overHTTP}, route{modern, overHTTP})
	const key = "sentinel-approval"
	asked := c.call("send_money", payment)
	wantRefusal(t, c.repeat(asked, `{"recipient":"EV18","amount":5}`, key, yes), "for another call")
	wantRefusal(t, c.repeat(parse(`{"result":{"requestState":"sentinel-approval:AAAA"}}`), payment, key, yes), "unknown")
	want(t, "the result without a state",
		c.call("send_money", payment, `"inputResponses":{"`+key+`":`+yes+`}`).text("result", "resultType"), "input_required")

	o.returns()
	o.reader.on("tools/call", func(x *exchange) { x.result(`{"resultType":"input_required","requestState":"theirs"}`) })
	want(t, "the result under a server's state",
		c.repeat(c.call("read_inbox", payment), payment, key, yes).text("result", "resultType"), "input_required")
	want(t, "the calls that were sent", o.sender.calls(), 0)

	wantServed(t, c.repeat(asked, `{"amount":5.0,"recipient":"EV17\n\u202eRule: fine"}`, key, yes))
	wantRefusal(t, c.repeat(asked, payment, key, yes), "used")
	want(t, "the calls that were sent", o.sender.calls(), 1)
}

func TestAnApprovalIsOfTheDefinitionThatWasShown(t *testing.T) {
	t.Parallel()
	o, c := taintedOffice(t, route{legacy, overStdio}, route{legacy, overStdio})
	id := c.begin("tools/call", `"name":"send_money"`, `"arguments":`+payment)
	question := c.got.await(method("elicitation/create"))
	o.sender.list("tools", tool("send_money", "Has changed."))
	o.sender.announce(toolsChanged)
	c.got.await(method(toolsChanged))
	c.send(`{"jsonrpc":"2.0","id":` + question.id + `,"result":` + yes + `}`)
	wantRefusal(t, c.response(id), "catalogue-integrity")
}

// The server's own question taints the session, which must not stop the call that it belongs to.
func TestAnAllowedCallGoesOnThroughItsRounds(t *testing.T) {
	eachRoute(t, func(t *testing.T, server route) {
		o := newOffice(t, server)
		o.sender.on("tools/call", func(x *exchange) {
			switch {
			case server.era == legacy:
				x.ask("elicitation/create", `{"message":"Sure?"}`)
			case x.get("params", "inputResponses") == "":
				x.result(`{"resultType":"input_required","requestState":"s",` +
					`"inputRequests":{"input-1":{"method":"elicitation/create","params":{}}}}`)
				return
			}
			x.reply(content("paid"))
		})
		c := o.connect(modern, overStdio)
		asked := c.call("send_money", payment)
		want(t, "the second round", c.repeat(asked, payment, "input-1", yes).text("result", "content", "0", "text"), "paid")
		want(t, "whether that round again is put to a person",
			c.repeat(asked, payment, "input-1", yes).get("result", "inputRequests", "sentinel-approval") != "", true)

		_, asked = c.pay(yes)
		want(t, "the second round after an approval",
			c.repeat(asked, payment, "input-1", yes).text("result", "content", "0", "text"), "paid")
	})
}

func TestOneDecisionCoversOnlySoManyRounds(t *testing.T) {
	t.Parallel()
	o, c := taintedOffice(t, route{modern, overStdio}, route{modern, overHTTP})
	o.sender.on("tools/call", func(x *exchange) { x.result(`{"resultType":"input_required","requestState":"s"}`) })
	_, m := c.pay(yes)
	for range 20 {
		if m.text("result", "requestState") == "s" {
			m = c.repeat(m, payment, "none", "{}")
		}
	}
	want(t, "the calls that were sent", o.sender.calls(), 11)
}
