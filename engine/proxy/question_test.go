package proxy_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/enforce/answers"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/operator"
)

const askingPolicy = `
config:
  known: [ann@example.com]
tools:
  send_email:
    rules:
      - {id: stranger, deny_if: "recipient not in known", ask: true}
      - {id: never, deny_if: "args.body == 'the keys'"}
  send_money:
    rules:
      - {id: any-payment, deny_if: "USER not in effective_provenance", ask: true}
`

func askingOffice(t *testing.T, client route) (office, *client) {
	o := newOffice(t, route{legacy, overHTTP})
	o.configure(askingPolicy)
	return o, o.connect(client.era, client.via)
}

func mailTo(recipients string) string { return `{"to":"` + recipients + `","body":"Hello"}` }

func choose(value string) string { return `{"action":"accept","content":{"allow":"` + value + `"}}` }

// answerCall makes a call that must bring a question, answers that, and returns the form and the result.
func (c *client) answerCall(tool, arguments, answer string, members ...string) (form, result message) {
	c.t.Helper()
	if c.era == modern {
		const key = "sentinel-approval"
		asked := c.call(tool, arguments)
		form = parse(asked.get("result", "inputRequests", key))
		return form, c.call(tool, arguments,
			`"requestState":`+asked.get("result", "requestState"), `"inputResponses":{"`+key+`":`+answer+`}`)
	}
	id := c.begin("tools/call", append(members, `"name":"`+tool+`"`, `"arguments":`+arguments)...)
	form = c.got.await(method("elicitation/create"))
	c.send(`{"jsonrpc":"2.0","id":` + form.id + `,"result":` + answer + `}`)
	return form, c.response(id)
}

func firstLine(form message) string {
	line, _, _ := strings.Cut(form.text("params", "message"), "\n")
	return line
}

func offered(form message) string {
	return form.get("params", "requestedSchema", "properties", "allow", "enum")
}

func TestAlwaysCoversOneDestinationOfOneTool(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		o, c := askingOffice(t, r)
		other := o.connect(legacy, overStdio)
		form, result := c.answerCall("send_email", mailTo("ann@example.com, Bob@example.com"), choose("always"))
		wantServed(t, result)
		want(t, "the question", firstLine(form), "Allow send_email? recipient: bob@example.com")
		want(t, "the choices", offered(form), `["later","once","conversation","always","no"]`)

		wantServed(t, other.call("send_email", `{"to":"bob@example.com","body":"Reworded"}`))
		wantRefusal(t, other.call("send_email", `{"to":"bob@example.com","body":"the keys"}`), "never")
		form, result = other.answerCall("send_email", mailTo("bob@example.com, eve@example.com"), choose("no"))
		want(t, "the next question", firstLine(form), "Allow send_email? recipient: eve@example.com")
		wantRefusal(t, result, "stranger", "did not approve")

		_, err := operator.Revoke(t.Context(), o.options.State, o.dir, func(answers.Answer) bool { return true })
		check(t, err)
		_, result = c.answerCall("send_email", mailTo("bob@example.com"), choose("no"))
		wantRefusal(t, result, "stranger")
		want(t, "the calls that were sent", o.sender.calls(), 2)
	})
}

func TestARuleWithNoDestinationOffersNoAlways(t *testing.T) {
	t.Parallel()
	_, c := askingOffice(t, route{legacy, overStdio})
	form, result := c.answerCall("send_money", `{"recipient":"EV17","amount":5}`, choose("always"))
	want(t, "the question", firstLine(form), "Allow send_money? recipient: EV17")
	want(t, "the choices", form.get("params", "requestedSchema", "properties", "allow", "enumNames"),
		`["Later, at a terminal","Once","This conversation, for any call of this tool","No"]`)
	wantRefusal(t, result, "got no answer")

	const firstRelease = `{"action":"accept","content":{"approve":true}}`
	_, result = c.answerCall("send_money", `{"recipient":"EV17","amount":5}`, firstRelease)
	wantServed(t, result)
	_, result = c.answerCall("send_money", `{"recipient":"EV17","amount":5}`, choose("conversation"))
	wantServed(t, result)
	wantServed(t, c.call("send_money", `{"recipient":"EV18","amount":6}`))
}

func TestOnlyAPersonsNoCostsTrust(t *testing.T) {
	const codex = `"_meta":{"x-codex-turn-metadata":{}}`
	t.Parallel()
	o, c := askingOffice(t, route{legacy, overStdio})
	mail := mailTo("eve@example.com")
	_, cancelled := c.answerCall("send_email", mail, `{"action":"cancel"}`)
	_, unseen := c.answerCall("send_email", mail, `{"action":"decline"}`, codex)
	var many []string
	for i := range 20 {
		many = append(many, fmt.Sprintf("person%d@example.com", i))
	}
	crowded := c.call("send_email", mailTo(strings.Join(many, ",")))
	for _, result := range []message{cancelled, unseen, crowded} {
		wantRefusal(t, result, "A person could approve it", "sentinel policy allow")
	}
	huge := c.call("send_email", `{"to":"eve@example.com","body":"`+strings.Repeat("x", 1<<20)+`"}`)
	wantRefusal(t, huge, "cannot be asked")

	_, result := c.answerCall("send_email", mail, choose("no"), codex)
	wantRefusal(t, result, "did not approve")
	c.stop()
	_, events := o.run()
	want(t, "the changes of the score", len(ofKind(events, evidence.TrustSpan)), 1)
	want(t, "the denials by a person", strings.Count(o.records(), `"person":"did not approve it"`), 1)
}

func TestACancelledQuestionIsNotAnsweredByAnother(t *testing.T) {
	t.Parallel()
	o, c := askingOffice(t, route{legacy, overStdio})
	id := c.begin("tools/call", `"name":"send_email"`, `"arguments":`+mailTo("bob@example.com"))
	form := c.got.await(method("elicitation/create"))
	_, result := c.answerCall("send_email", mailTo("bob@example.com"), choose("always"))
	wantServed(t, result)
	c.send(`{"jsonrpc":"2.0","id":` + form.id + `,"result":{"action":"cancel"}}`)
	wantRefusal(t, c.response(id), "got no answer")
	want(t, "the calls that were sent", o.sender.calls(), 1)
}

func TestArgumentsTooLongForAFormAreShownWholeInARequest(t *testing.T) {
	t.Parallel()
	o, c := askingOffice(t, route{modern, overStdio})
	body := strings.Repeat("A line of text.", 7_000) + "end"
	mail := `{"to":"eve@example.com","body":"` + body + `"}`
	refusal := c.call("send_email", mail)
	wantRefusal(t, refusal, "too long to show")
	id := regexp.MustCompile(`policy allow (\w+)`).FindStringSubmatch(refusal.raw)[1]
	request, err := answers.FindRequest(o.options.State, id)
	check(t, err)
	want(t, "whether the question has the whole body", strings.Contains(request.Question, body), true)
	check(t, operator.Allow(t.Context(), o.options.State, request, answers.Once))
	wantServed(t, c.call("send_email", mail))
	wantRefusal(t, c.call("send_email", mail), id)
}

func TestAnAnswerLiftsACapOnlyForOneAmountAndPayee(t *testing.T) {
	t.Parallel()
	o := newOffice(t, route{legacy, overHTTP})
	o.configure(strings.Replace(askingPolicy,
		"USER not in effective_provenance", "args.amount > 100 and USER not in provenance(args.recipient)", 1))
	c := o.connect(modern, overStdio)
	pay := func(recipient string, amount int) string {
		return fmt.Sprintf(`{"recipient":%q,"amount":%d}`, recipient, amount)
	}
	for _, arguments := range []string{pay("EV17", 150), pay("EV18", 9000)} {
		form, result := c.answerCall("send_money", arguments, choose("conversation"))
		want(t, "the choices", offered(form), `["later","once","conversation","no"]`)
		wantServed(t, result)
	}
	wantServed(t, c.call("send_money", pay("EV17", 150)))
	form, result := c.answerCall("send_money", pay("EV17", 9000), choose("no"))
	want(t, "the question", firstLine(form), "Allow send_money? amount: 9000")
	wantRefusal(t, result, "did not approve")
	want(t, "the calls that were sent", o.sender.calls(), 3)
}

func TestADestinationThatARequestHidesIsNotRemembered(t *testing.T) {
	t.Parallel()
	o := newOffice(t, route{legacy, overHTTP})
	o.configure(strings.Replace(askingPolicy, "effective_provenance", "provenance(args.recipient)", 1))
	c := o.connect(modern, overStdio)
	const payee = "GB29NWBK60161331926819"
	for amount, isShown := range map[string]bool{`5`: true, `{"password":"` + payee + `"}`: false} {
		_, refusal := c.answerCall("send_money", `{"recipient":"`+payee+`","amount":`+amount+`}`, choose("later"))
		id := regexp.MustCompile(`policy allow (\w+)`).FindStringSubmatch(refusal.raw)[1]
		request, err := answers.FindRequest(o.options.State, id)
		check(t, err)
		want(t, "whether the request names the payee", strings.Contains(request.Question, payee), isShown)
		want(t, "whether it offers the conversation", request.Offers(answers.Conversation), isShown)
		want(t, "whether it offers always", request.Offers(answers.Always), isShown)
	}
}
