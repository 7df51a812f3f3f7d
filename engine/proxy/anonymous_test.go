package proxy_test

import (
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/conversation"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/operator"
	"github.com/sentinel/sentinel/engine/state"
)

func TestClientsWithoutTokensDoNotVouchForEachOther(t *testing.T) {
	t.Parallel()
	const prompt = `"sentinel/userPrompt":"Pay GB29"`
	o := newOffice(t, route{legacy, overHTTP})
	o.configure(officePolicy + "  unnamed: {rules: [{id: no-user, deny_if: USER not in effective_provenance}]}")
	url, stop := o.listen(mcpserver.ListenConfig{})
	join := func(e era) *client {
		c := dial(t, e, url, "")
		c.capabilities = "{}"
		return c.greet()
	}
	ann, bob, sessionless := join(legacy), join(legacy), join(modern)
	pay := func(c *client, recipient string, meta ...string) message {
		return c.call("send_money", `{"amount":1,"recipient":"`+recipient+`"}`, c.meta(meta...))
	}
	o.returns(content("Ann: DE01"))
	ann.call("get_contacts", `{}`, ann.meta(prompt))
	sessionless.call("get_contacts", `{}`)
	bob.call("read_inbox", `{}`)

	wantServed(t, pay(sessionless, "GB29", prompt))
	for _, c := range []*client{bob, sessionless} {
		wantRefusal(t, pay(c, "GB29"), "untrusted-payee")
		wantRefusal(t, pay(c, "DE01"), "untrusted-payee")
		wantRefusal(t, c.call("unnamed", `{}`), "no-user")
	}
	wantServed(t, pay(ann, "GB29"))
	wantServed(t, pay(ann, "DE01"))
	wantServed(t, ann.call("unnamed", `{}`))

	taints, err := operator.Taints(state.Open(), o.dir, func(conversation.Proxy) bool { return true })
	check(t, err)
	check(t, taints[0].Reset(t.Context(), "a new conversation"))
	bob.call("read_inbox", `{}`)
	wantRefusal(t, pay(ann, "GB29"), "untrusted-payee")
	stop()
	replayed := o.replayed("")
	want(t, "whether the replay differs", strings.ContainsAny(replayed, "?ADK"), false)
}
