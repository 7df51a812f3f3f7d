// Package sdkpeer is a small server built on the official Go SDK, so that
// tests also meet an implementation that Sentinel's authors did not write.
package sdkpeer

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// New returns a server that lists one item a page.
func New() *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: "sdk", Version: "1.2.3"},
		&mcp.ServerOptions{Instructions: "Search first.", PageSize: 1})
	SetTool(s, "search", "Search the notes.")
	SetTool(s, "count", "Count the notes that match.")
	s.AddPrompt(&mcp.Prompt{Name: "summarise"}, nil)
	s.AddResourceTemplate(&mcp.ResourceTemplate{Name: "note", URITemplate: "note://{id}"}, nil)
	return s
}

// SetTool adds a tool to a server, even a running one, or replaces it.
func SetTool(s *mcp.Server, name, description string) {
	type input struct {
		Query string `json:"query"`
	}
	mcp.AddTool(s, &mcp.Tool{Name: name, Description: description},
		func(context.Context, *mcp.CallToolRequest, input) (*mcp.CallToolResult, any, error) {
			panic("a probe called a tool")
		})
}

// Handler serves s at /modern and /legacy over Streamable HTTP, and at /sse.
// The SDK speaks the modern era over HTTP only when it is stateless.
func Handler(s *mcp.Server) http.Handler {
	server := func(*http.Request) *mcp.Server { return s }
	mux := http.NewServeMux()
	mux.Handle("/modern", mcp.NewStreamableHTTPHandler(server, &mcp.StreamableHTTPOptions{Stateless: true}))
	mux.Handle("/legacy", mcp.NewStreamableHTTPHandler(server, nil))
	mux.Handle("/sse", mcp.NewSSEHandler(server, nil))
	return mux
}

// Main serves on the standard streams, after the delay in os.Args if there is one.
func Main() {
	if len(os.Args) > 1 {
		delay, _ := time.ParseDuration(os.Args[1])
		time.Sleep(delay)
	}
	if err := New().Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
