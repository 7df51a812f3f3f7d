package proxy_test

import (
	"context"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/internal/mcptest/sdkpeer"
)

// The official SDK stands on both sides, and its server behind each of its HTTP transports.
func TestOfficialSDK(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		for _, path := range []string{"/modern", "/legacy", "/sse"} {
			t.Run(path[1:], func(t *testing.T) { sdkToSDK(t, r, path) })
		}
	})
}

func sdkToSDK(t *testing.T, r route, path string) {
	ctx, upstream := t.Context(), sdkpeer.New()
	type greeting struct {
		Text string `json:"text"`
	}
	greet := func(_ context.Context, call *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, greeting, error) {
		if answer, ok := call.Params.InputResponses["who"].(*mcp.ElicitResult); ok {
			return nil, greeting{"hello " + answer.Content["name"].(string)}, nil
		}
		schema := map[string]any{"type": "object", "properties": map[string]any{"name": map[string]any{"type": "string"}}}
		requests := mcp.InputRequestMap{"who": &mcp.ElicitParams{Message: "Who?", RequestedSchema: schema}}
		return &mcp.CallToolResult{InputRequests: requests}, greeting{}, nil
	}
	mcp.AddTool(upstream, &mcp.Tool{Name: "greet", Description: "Greet a person."}, greet)
	site := httptest.NewServer(sdkpeer.Handler(upstream))
	t.Cleanup(site.Close)
	p := newProject(t)
	p.declare("sdk", "url: "+quote(site.URL+path))
	p.approve()

	var link mcp.Transport
	if r.via == overHTTP {
		url, _ := p.listen(mcpserver.ListenConfig{})
		link = &mcp.StreamableClientTransport{Endpoint: url}
	} else {
		in, out, _ := p.pipes()
		link = &mcp.IOTransport{Reader: out, Writer: in}
	}
	news := newInbox(t, "the SDK's client")
	session, err := mcp.NewClient(&mcp.Implementation{Name: "sdk", Version: "1"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": "Ann"}}, nil
		},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {
			news.add(message{method: toolsChanged})
		},
	}).Connect(ctx, link, &mcp.ClientSessionOptions{ProtocolVersion: string(r.era)})
	check(t, err)
	defer session.Close()
	want(t, "the revision", session.InitializeResult().ProtocolVersion, string(r.era))
	want(t, "the instructions", session.InitializeResult().Instructions, "Search first.")
	names := func() (all string) {
		for tool, err := range session.Tools(ctx, nil) {
			check(t, err)
			all += tool.Name + " "
		}
		return all
	}
	want(t, "the list", names(), "count greet search ")
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "greet"})
	check(t, err)
	want(t, "the result", result.Content[0].(*mcp.TextContent).Text, `{"text":"hello Ann"}`)

	// Said until it is heard, since neither SDK tells when its stream is open.
	eventually(t, "the client hears of the change", func() bool {
		sdkpeer.SetTool(upstream, "search", poison)
		return news.count(method(toolsChanged)) > 0
	})
	want(t, "the list", names(), "count greet ")
	result, err = session.CallTool(ctx, &mcp.CallToolParams{Name: "search"})
	check(t, err)
	want(t, "whether the rewritten tool is refused", result.IsError, true)
}
