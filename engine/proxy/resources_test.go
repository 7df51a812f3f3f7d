package proxy_test

import (
	"fmt"
	"strings"
	"testing"
)

// library adds a server with one of everything, under its own name.
func (p *fixture) library(name string, r route) *server {
	s := p.server(name, r.era, r.via, tool(name+"_tool", "Search."))
	s.greet(everyCapability + `,"instructions":"Use ` + name + ` first."`)
	s.list("prompts", `{"name":"`+name+`_prompt"}`)
	s.list("resources", `{"name":"index","uri":"`+name+`://index"}`)
	s.list("resourceTemplates", `{"name":"page","uriTemplate":"`+name+`://page/{id}"}`)
	return s
}

func (c *client) read(uri string) message { return c.request("resources/read", `"uri":`+quote(uri)) }

func TestEverythingReachesItsOwnServer(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		p := newProject(t)
		servers := []*server{p.library("a", route{legacy, overStdio}), p.library("b", route{modern, overHTTP})}
		p.approve()
		c := p.connect(r.era, r.via)
		for _, s := range servers {
			name := s.name
			want(t, "whether the instructions are there",
				strings.Contains(c.greeting.text("result", "instructions"), "Use "+name+" first."), true)
			want(t, "the prompt",
				c.request("prompts/get", `"name":"`+name+`_prompt"`).text("result", "description"), name+" gave "+name+"_prompt")
			for _, uri := range []string{name + "://index", name + "://page/7", name + "://unlisted"} {
				want(t, "the source of "+uri, c.read(uri).text("result", "contents", "0", "text"), name)
			}
			for _, ref := range []string{
				`{"type":"ref/prompt","name":"` + name + `_prompt"}`,
				`{"type":"ref/resource","uri":"` + name + `://page/{id}"}`,
			} {
				want(t, "the completion",
					c.request("completion/complete", `"ref":`+ref).text("result", "completion", "values", "0"), name)
			}
			want(t, "the number of reads", s.got.count(method("resources/read")), 3)
		}
		want(t, "the prompts", c.request("prompts/list").each("prompts", "name"), "a_prompt b_prompt")
		want(t, "the resources", c.request("resources/list").each("resources", "uri"), "a://index b://index")
		want(t, "the templates",
			c.request("resources/templates/list").each("resourceTemplates", "uriTemplate"), "a://page/{id} b://page/{id}")

		notFound := map[era]int{legacy: -32002, modern: -32602}
		wantError(t, c.read("c://index"), notFound[r.era])
		for _, s := range servers {
			want(t, "what "+s.name+" saw of another's URI", s.got.count(holding("c://")), 0)
			s.on("resources/read", func(x *exchange) { x.fail(notFound[s.era], "no such page") })
			wantError(t, c.read(s.name+"://page/8"), notFound[r.era])
		}
	})
}

func TestResourcePagesAndLinks(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	a, b := p.library("a", route{legacy, overStdio}), p.library("b", route{modern, overStdio})
	a.on("resources/list", func(x *exchange) {
		if x.text("params", "cursor") == "more" {
			x.reply(`"resources":[{"name":"two","uri":"a://two"}]`)
		} else {
			x.reply(`"resources":[{"name":"one","uri":"a://one"}]`, `"nextCursor":"more"`)
		}
	})
	b.on("tools/call", func(x *exchange) {
		x.reply(`"content":[{"type":"resource_link","name":"r","uri":"tmp://report"}]`)
	})
	p.approve()
	c := p.connect(modern, overStdio)
	first := c.request("resources/list")
	second := c.request("resources/list", `"cursor":`+first.get("result", "nextCursor"))
	want(t, "the pages",
		first.each("resources", "uri")+" | "+second.each("resources", "uri")+second.get("result", "nextCursor"),
		"a://one b://index | a://two")
	wantError(t, c.request("resources/list", `"cursor":"more"`), -32602)

	wantServed(t, c.call("b_tool", `{}`))
	want(t, "the source of a link", c.read("tmp://report").text("result", "contents", "0", "text"), "b")
}

func TestSubscription(t *testing.T) {
	eachPair(t, func(t *testing.T, from, to route) {
		p := newProject(t)
		s := p.library("a", to)
		p.approve()
		c := p.connect(from.era, from.via)
		var id string
		if from.era == legacy {
			wantServed(t, c.request("resources/subscribe", `"uri":"a://index"`))
		} else {
			id = c.begin("subscriptions/listen", `"notifications":{"resourceSubscriptions":["a://index"],"taskIds":["1"]}`)
			honoured := c.got.await(method("notifications/subscriptions/acknowledged")).get("params", "notifications")
			want(t, "what is honoured", honoured, `{"resourceSubscriptions":["a://index"]}`)
		}
		subscribed := s.got.await(holding("a://index"))
		s.announce("notifications/resources/updated", `"uri":"a://unwatched"`)
		s.announce("notifications/resources/updated", `"uri":"a://index"`)
		news := c.got.await(method("notifications/resources/updated"))
		want(t, "the news",
			fmt.Sprint(news.text("params", "uri"), news.get("params", "_meta", metaPrefix+"subscriptionId")),
			"a://index"+id)

		if from.era == legacy {
			wantServed(t, c.request("resources/unsubscribe", `"uri":"a://index"`))
		} else {
			c.cancel(id)
		}
		if to.era == legacy {
			s.got.await(method("resources/unsubscribe"))
		} else if to.via == overStdio {
			want(t, "what is cancelled",
				s.got.await(method("notifications/cancelled")).get("params", "requestId"), subscribed.id)
		}
	})
}

func TestSubscriptionOutlastsACrash(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	s := p.library("a", route{legacy, overStdio})
	p.approve()
	c := p.connect(legacy, overStdio)
	wantServed(t, c.request("resources/subscribe", `"uri":"a://index"`))
	s.got.await(method("resources/subscribe"))
	s.crash()
	s.got.await(method("resources/subscribe"))
	s.announce("notifications/resources/updated", `"uri":"a://index"`)
	c.got.await(method("notifications/resources/updated"))
}
