package proxy

import (
	"context"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// logLevels are those of MCP, from the most verbose.
var logLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

// setLogLevel serves logging/setLevel.
func (s *session) setLogLevel(r *mcpserver.Request) (wire.Object, *wire.Error) {
	level := r.Params.Text("level")
	if !slices.Contains(logLevels, level) {
		return wire.Object{}, mcpserver.Errorf(wire.InvalidParams, "the level must be one of %q", logLevels)
	}
	s.logLevel.Store(&level)
	var pending []func(context.Context)
	for _, st := range s.currentTable().servers {
		if st.phase == up {
			pending = append(pending, st.conn.sendLogLevel())
		}
	}
	for _, await := range pending {
		await(r.Context())
	}
	return wire.Object{}, nil
}

// sendLogLevel tells a legacy server the client's level, and returns the function that waits a moment for the response.
// A modern client sets a level on each request, so for it the server logs everything, and wantsLog chooses.
func (c *connection) sendLogLevel() (await func(context.Context)) {
	s := c.upstream.session
	level := s.logLevel.Load()
	if !s.legacy.Load() {
		level = &logLevels[0]
	}
	if level == nil || c.modern() || !c.capability("logging").Present() {
		return func(context.Context) {}
	}
	awaitResponse := c.link.Start("logging/setLevel", wire.Object{}.With("level", wire.Quote(*level)))
	return func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, _ = awaitResponse(ctx) // a server that refuses logs as it likes
	}
}

// wantsLog reports whether a modern request asked for log messages of the level that m has.
func wantsLog(r *mcpserver.Request, m wire.Message) bool {
	wanted := slices.Index(logLevels, r.Meta.Text(wire.MetaLogLevel))
	return wanted >= 0 && slices.Index(logLevels, m.Params.Text("level")) >= wanted
}
