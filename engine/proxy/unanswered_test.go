package proxy_test

import (
	"net/http"
	"testing"

	"github.com/sentinel/sentinel/engine/evidence"
)

// openCall returns a client with a call that its server never answers.
func openCall(t *testing.T, clientRoute, serverRoute route) (p *fixture, s *server, c *client, id string) {
	p = newProject(t)
	s = p.server("notes", serverRoute.era, serverRoute.via, search)
	p.approve()
	s.on("tools/call", func(x *exchange) { <-x.ctx.Done() })
	c = p.connect(clientRoute.era, clientRoute.via)
	id = c.begin("tools/call", `"name":"search"`)
	s.got.await(method("tools/call"))
	return p, s, c, id
}

func (p *fixture) wantUnanswered(why string) {
	p.t.Helper()
	_, events := p.run()
	spans := ofKind(events, evidence.UnansweredSpan)
	if len(spans) != 1 {
		p.t.Fatalf("the spans of unanswered calls are %+v", spans)
	}
	decisions := ofKind(events, evidence.DecisionSpan)
	want(p.t, "the call of the span", spans[0].Of, decisions[len(decisions)-1].ID)
	wantWith(p.t, "the timeline", p.timeline(), "may have run", why)
}

func TestAnOpenCallIsAnsweredWhenTheProxyEnds(t *testing.T) {
	eachPair(t, func(t *testing.T, client, server route) {
		p, s, c, id := openCall(t, client, server)
		c.stop()
		wantRefusal(t, c.response(id), "may have run")
		p.wantUnanswered("the session ended")
		if server != (route{modern, overHTTP}) { // there, to hang up is to cancel
			s.got.await(method("notifications/cancelled"))
		}
	})
}

func TestAnOpenCallIsAnsweredAfterStdinCloses(t *testing.T) {
	t.Parallel()
	p, s, c, id := openCall(t, route{legacy, overStdio}, route{legacy, overStdio})
	check(t, c.in.Close())
	wantRefusal(t, c.response(id), "may have run")
	s.got.await(method("notifications/cancelled"))
	c.stop()
	p.wantUnanswered("the session ended")
}

func TestAnOpenCallIsAnsweredWhenItsSessionIsDeleted(t *testing.T) {
	t.Parallel()
	p, s, c, id := openCall(t, route{legacy, overHTTP}, route{legacy, overStdio})
	c.roundTrip(t.Context(), http.MethodDelete, "", c.headerFor(message{}))
	wantRefusal(t, c.response(id), "may have run")
	s.got.await(method("notifications/cancelled"))
	c.stop()
	p.wantUnanswered("the session ended")
}

func TestACancelledCallIsOnRecord(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		p, s, c, id := openCall(t, r, route{legacy, overStdio})
		c.cancel(id)
		s.got.await(method("notifications/cancelled"))
		c.stop()
		p.wantUnanswered("the client cancelled it")
	})
}

func TestACallThatItsServerDropsIsOnRecord(t *testing.T) {
	t.Parallel()
	p, s, c, id := openCall(t, route{legacy, overStdio}, route{legacy, overStdio})
	s.crash()
	wantRefusal(t, c.response(id), "may have run")
	c.stop()
	p.wantUnanswered("server-unavailable")
}

func TestACallThatWaitsForInputIsOnRecord(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.server("notes", legacy, overStdio, search)
	p.approve()
	s.on("tools/call", func(x *exchange) { x.ask("elicitation/create", `{"message":"Sure?"}`) })
	c := p.connect(modern, overStdio)
	want(t, "the result", c.call("search", `{}`).text("result", "resultType"), "input_required")
	c.stop()
	s.got.await(method("notifications/cancelled"))
	p.wantUnanswered("the session ended")
}
