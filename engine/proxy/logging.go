package proxy

import (
	"context"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

var logLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

func (s *session) setLevel(r *mcpserver.Request) (wire.Object, *wire.Error) {
	level := r.Params.Text("level")
	if !slices.Contains(logLevels, level) {
		return wire.Object{}, wire.Errorf(wire.InvalidParams, "sentinel: the level must be one of %q", logLevels)
	}
	s.logLevel.Store(&level)
	var taken []func()
	for _, st := range s.current().standings {
		if st.phase == up {
			taken = append(taken, st.setLevel())
		}
	}
	for _, wait := range taken {
		wait()
	}
	return wire.Object{}, nil
}

// setLevel tells a legacy server the client's level, and returns the function
// that waits a moment for it to be taken. A modern client sets one on each
// request, so for it the server logs everything, and wantsLog chooses.
func (c *connection) setLevel() (wait func()) {
	level := c.session.logLevel.Load()
	if !c.session.legacy.Load() {
		level = &logLevels[0]
	}
	if level == nil || c.modern() || !c.offers("logging").Present() {
		return func() {}
	}
	taken := c.link.Start("logging/setLevel", wire.Object{}.With("level", wire.Quote(*level)))
	return func() {
		ctx, cancel := context.WithTimeout(c.ctx, time.Second)
		defer cancel()
		_, _ = taken(ctx) // a server that refuses logs as it likes
	}
}

// wantsLog reports whether a modern request asked for a log message of this level.
func wantsLog(r *mcpserver.Request, m wire.Message) bool {
	wanted := slices.Index(logLevels, r.Meta.Text(wire.MetaLogLevel))
	return wanted >= 0 && slices.Index(logLevels, m.Params.Text("level")) >= wanted
}
