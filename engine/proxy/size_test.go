package proxy_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/internal/mcptest"
)

const limit = 64 << 20

// These run one at a time, for the memory that they take.

func TestLargeResult(t *testing.T) {
	result := `{"content":[{"type":"text","text":"` + strings.Repeat("x", 20<<20) + `"}]}`
	for _, r := range []route{{legacy, overStdio}, {modern, overHTTP}} {
		c, s := through(t, r, r)
		s.on("tools/call", func(x *exchange) { x.result(result) })
		want(t, "whether the result is whole, "+r.String(),
			strings.HasSuffix(c.call("search", `{}`).raw, `"result":`+result+`}`), true)
	}
}

func TestMessageOverTheLimit(t *testing.T) {
	padding := `{"text":"` + strings.Repeat("x", limit) + `"}`
	for _, r := range []route{{legacy, overStdio}, {modern, overHTTP}} {
		t.Run(r.String(), func(t *testing.T) {
			c, s := through(t, r, r)
			// The id comes last, as the TypeScript SDK writes it.
			request := `{"method":"tools/call","params":{"name":"search","arguments":` + padding +
				`},"jsonrpc":"2.0","id":"big"}`
			if r.via == overHTTP {
				c.roundTrip(t.Context(), http.MethodPost, request, c.headerFor(message{method: "tools/call"}))
			} else {
				c.send(request)
			}
			refused := c.response(`"big"`)
			wantError(t, refused, -32600)
			want(t, "whether the error gives the limit", strings.Contains(refused.raw, "64 MiB"), true)
			want(t, "the number of calls", s.calls(), 0)

			s.on("tools/call", func(x *exchange) { x.send(`{"result":` + padding + `,"jsonrpc":"2.0","id":` + x.id + `}`) })
			wantError(t, c.call("search", `{}`), -32603)
			greetings := s.got.count(method("initialize"))
			s.on("tools/call", nil)
			wantServed(t, c.call("search", `{}`))
			want(t, "the number of handshakes", s.got.count(method("initialize")), greetings)
		})
	}
}

// This transport has one stream, which such a message ends.
func TestMessageOverTheLimitOverSSE(t *testing.T) {
	p := newProject(t)
	p.write("notes.json", `{"tools":[`+search+`],"prompts":[{"name":"brief"}]}`)
	site := httptest.NewServer(mcptest.Handler(
		"-reply", `tools/call={"jsonrpc":"2.0","id":$ID,"result":{"text":"`+strings.Repeat("x", limit)+`"}}`,
		"-reply", `prompts/get={"jsonrpc":"2.0","id":$ID,"result":{"messages":[]}}`, p.path("notes.json")))
	t.Cleanup(site.Close)
	p.declare("notes", "url: "+quote(site.URL+"/sse"))
	p.approve()
	c := p.connect(legacy, overStdio)
	wantError(t, c.call("search", `{}`), -32603)
	wantServed(t, c.request("prompts/get", `"name":"brief"`))
}
