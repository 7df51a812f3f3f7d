// Package serve shows the stored evidence: to agents as an MCP server, and to people as web pages with a JSON API.
// It only reads. It starts no process and probes nothing.
//
// Start at [Server]. The MCP server has one tool, declared in tool.json and answered in mcp.go. The pages and the
// API share the views that routes.go lists, and the pages' templates are in web/.
//
// Text that a server wrote is hostile. A person is shown it escaped. An agent is never shown it, since it could
// be a prompt injection. Nothing is shown from a ledger that fails verification.
package serve

import (
	"context"
	"io"
	"log/slog"
	"net"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/monitor"
	"github.com/sentinel/sentinel/engine/state"
)

// Options adjust a server.
type Options struct {
	State   state.Dir // holds all that is served
	Version string    // that the MCP server reports
	// Log receives the errors that are withheld from agents, since they may hold paths and hostile text.
	Log *slog.Logger
}

// Server answers from the user's state directory, and holds no file open.
type Server struct {
	opts    Options
	ledger  *ledger.Ledger
	store   *evidence.Store
	monitor *monitor.Monitor

	integrity cache[integrity]
	index     cache[serverIndex]
}

// New returns a server of the state directory, which need not exist yet.
func New(opts Options) (*Server, error) {
	l, err := ledger.Open(opts.State)
	if err != nil {
		return nil, err
	}
	store, err := evidence.Open(opts.State)
	if err != nil {
		return nil, err
	}
	m, err := monitor.Open(opts.State)
	if err != nil {
		return nil, err
	}
	s := &Server{opts: opts, ledger: l, store: store, monitor: m}
	s.integrity = cache[integrity]{compute: s.verify, maxWait: time.Second / 4}
	s.index = cache[serverIndex]{compute: s.buildIndex, maxWait: time.Minute}
	return s, nil
}

// ServeStdio serves one agent, until it leaves or ctx ends.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) {
	mcpserver.ServeStdio(ctx, in, out, s.openSession)
}

// Listen serves MCP, the page and the API until ctx ends. It calls listening once the address is bound.
func (s *Server) Listen(ctx context.Context, config mcpserver.ListenConfig, listening func(net.Addr)) error {
	listener, access, err := mcpserver.Listen(config)
	if err != nil {
		return err
	}
	listening(listener.Addr())
	return mcpserver.ServeWithPages(ctx, listener, access, s.openSession, withAccessControl(access, s.routes()))
}
