// Package serve shows the stored evidence: to agents as an MCP server, and to
// people as a page with a JSON API. It starts no process and probes nothing.
//
// A person is shown what servers wrote, escaped. An agent never is.
package serve

import (
	"cmp"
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
	Version string    // that it gives as its own
	// Log is told the errors that an agent is not, since they may hold paths and hostile text.
	Log *slog.Logger
}

// Server answers from the user's state directory, and holds no file open.
type Server struct {
	opts    Options
	ledger  *ledger.Ledger
	store   *evidence.Store
	monitor *monitor.Monitor

	integrity recent[integrity]
	directory recent[directory]
}

// New returns a server of the state directory, which need not exist yet.
func New(opts Options) (*Server, error) {
	l, errLedger := ledger.Open(opts.State)
	store, errStore := evidence.Open(opts.State)
	m, errMonitor := monitor.Open(opts.State)
	s := &Server{opts: opts, ledger: l, store: store, monitor: m}
	s.integrity.compute, s.integrity.patience = s.verify, time.Second/4
	s.directory.compute, s.directory.patience = s.list, time.Minute
	return s, cmp.Or(errLedger, errStore, errMonitor)
}

// ServeStdio serves one agent, until it leaves or ctx ends.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) {
	mcpserver.ServeStdio(ctx, in, out, s.open)
}

// Site says where to serve HTTP, and to whom.
type Site = mcpserver.ListenConfig

// Listen serves MCP, the page and the API until ctx ends.
func (s *Server) Listen(ctx context.Context, site Site, listening func(net.Addr)) error {
	listener, door, err := mcpserver.Listen(site)
	if err != nil {
		return err
	}
	listening(listener.Addr())
	return mcpserver.ServeWithPages(ctx, listener, door, s.open, guarded(door, s.routes()))
}
