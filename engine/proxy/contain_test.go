package proxy_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/sentinel/sentinel/engine/enforce/trust"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/operator"
	"github.com/sentinel/sentinel/engine/state"
)

func sum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// The tests share a state directory, which has one token.
var operatorToken = sync.OnceValues(func() (string, error) {
	return operator.NewToken(context.Background(), state.Open(), "")
})

func (c *client) provoke(times int) {
	for range times {
		wantRefusal(c.t, c.call("unnamed", `{}`), "unnamed-tool")
	}
}

func (p *fixture) scores() string {
	_, events := p.run()
	var scores []string
	for _, e := range ofKind(events, evidence.TrustSpan) {
		scores = append(scores, fmt.Sprint(*e.Score))
		if e.Text == "" {
			p.t.Errorf("span %d gives no reason", e.ID)
		}
	}
	return strings.Join(scores, " ")
}

func TestWhatMovesTheScore(t *testing.T) {
	t.Parallel()
	o := newOffice(t, route{legacy, overHTTP})
	o.sender.list("tools", tool("send_email", "Has changed."), tool("new", "Is new."))
	c := o.connect(legacy, overStdio)
	for _, notItsFault := range []string{"send_email", "send_money", "new"} {
		wantRefusal(t, c.call(notItsFault, `{}`))
	}
	c.call("read_inbox", `{}`)
	c.complete()
	want(t, "the scores", o.scores(), "")
	c.call("nothing", `{}`)
	c.call("read_inbox", `{}`)
	c.provoke(2)
	wantServed(t, c.call("read_inbox", `{}`))
	o.log.await(holding("it would be quarantined"))
	want(t, "the scores", o.scores(), "75 77 52 27 29")
}

func TestAnUnusualStepLowersTheScore(t *testing.T) {
	t.Parallel()
	o := newOffice(t, route{legacy, overHTTP})
	c := o.connect(legacy, overStdio)
	for range 30 {
		c.call("get_contacts", `{}`)
		c.call("read_inbox", `{}`)
	}
	c.call("read_price", `{}`)
	want(t, "the scores", o.scores(), "95")
}

func TestQuarantineOnStdio(t *testing.T) {
	t.Parallel()
	token, err := operatorToken()
	check(t, err)
	o := newOffice(t, route{legacy, overHTTP})
	o.options.Quarantine, o.options.Agent = true, "stdio-agent"
	c, twin := o.connect(legacy, overStdio), o.connect(modern, overStdio)
	c.provoke(2)
	wantServed(t, twin.call("get_contacts", `{}`))
	c.provoke(1)
	wantRefusal(t, twin.call("get_contacts", `{}`), "quarantine")
	want(t, "whether a read is refused",
		strings.Contains(twin.request("resources/read", `"uri":"note://listed"`).raw, "sentinel: quarantine"), true)

	o.options.Quarantine = false
	restarted := o.connect(legacy, overStdio)
	wantRefusal(t, restarted.call("get_contacts", `{}`), "quarantine")
	o.options.Agent = "another-agent"
	wantServed(t, o.connect(legacy, overStdio).call("get_contacts", `{}`))

	agent, err := operator.FindAgent(state.Open(), "stdio-agent")
	check(t, err)
	err = operator.ClearQuarantine(t.Context(), state.Open(), agent, "", "")
	want(t, "whether a wrong token is refused", errors.Is(err, trust.ErrWrongToken), true)
	wantRefusal(t, restarted.call("get_contacts", `{}`), "quarantine")
	check(t, operator.ClearQuarantine(context.Background(), state.Open(), agent, token, "reviewed"))
	wantServed(t, c.call("get_contacts", `{}`))
}

func TestQuarantineFollowsTheCredential(t *testing.T) {
	t.Parallel()
	shared, other := "shared-"+sum(t.TempDir()), "other-"+sum(t.TempDir())
	o, elsewhere := newOffice(t, route{modern, overHTTP}), newOffice(t, route{modern, overHTTP})
	o.options.Quarantine = true
	o.configure(officePolicy + "quarantine_threshold: 60")
	url, _ := o.listen(mcpserver.ListenConfig{Tokens: map[string]string{"ann": shared, "bob": other}})
	dial(t, modern, url, shared).provoke(2)
	wantRefusal(t, dial(t, legacy, url, shared).greet().call("get_contacts", `{}`), "quarantine")
	wantServed(t, dial(t, modern, url, other).call("get_contacts", `{"token":"`+shared+`"}`))
	want(t, "whether a token is recorded", strings.Contains(o.records(), shared), false)
	url, _ = elsewhere.listen(mcpserver.ListenConfig{Tokens: map[string]string{"renamed": shared}})
	wantRefusal(t, dial(t, modern, url, shared).call("get_contacts", `{}`), "quarantine")
}
