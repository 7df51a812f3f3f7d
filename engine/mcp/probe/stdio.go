package probe

import (
	"context"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// silenceTimeout is how long silence may mean "still starting" before it is also tried as "does not know the method".
const silenceTimeout = 2 * time.Second

// overStdio sends server/discover and, if there is no prompt answer, initialize behind it. Silence cannot tell a slow
// start from a server that ignores the method, and this way one process serves in either case.
func (p *prober) overStdio(ctx context.Context) (surface.Surface, error) {
	if p.opts.Legacy {
		return p.restartLegacy(ctx)
	}
	if err := p.restart(ctx); err != nil {
		return surface.Surface{}, err
	}
	discovered := p.session.sendDiscover(ctx)
	var initialized <-chan reply // nil until initialize is sent
	ticker := time.NewTicker(silenceTimeout)
	defer ticker.Stop()
	stuck := time.After(p.opts.Timeout * 2 / 3)
	loggedDiscover := false
	for {
		select {
		case r := <-discovered:
			return p.afterDiscover(ctx, r, initialized)
		case r := <-initialized:
			return p.afterInitialize(ctx, r, discovered)
		case <-ticker.C:
			if loggedDiscover {
				// The server has read the request and has answered nothing for a whole tick since. So its log line
				// was a complaint, and not a note of what it was about to do.
				return p.restartLegacy(ctx)
			}
			loggedDiscover = strings.Contains(p.session.conn.Stderr(), discover.String())
			if initialized == nil {
				initialized = p.session.sendInitialize(ctx)
			}
		case <-stuck:
			return p.restartLegacy(ctx)
		}
	}
}

// afterInitialize goes on when r, the reply to initialize, has come before the reply to server/discover. A server that
// answers both may do so in either order, and the era must not depend on that, so the other reply gets a little longer.
func (p *prober) afterInitialize(ctx context.Context, r reply, discovered <-chan reply) (surface.Surface, error) {
	initialized := make(chan reply, 1)
	initialized <- r
	wait := silenceTimeout / 8
	if r.err != nil {
		wait = silenceTimeout // a refusal is what a modern server would send
	}
	select {
	case late := <-discovered:
		return p.afterDiscover(ctx, late, initialized)
	case <-time.After(wait):
		return p.legacyOverStdio(ctx, initialized)
	}
}

// afterDiscover goes on in the era that r, the reply to server/discover, shows. initialized is nil unless initialize
// was sent while r was awaited.
func (p *prober) afterDiscover(ctx context.Context, r reply, initialized <-chan reply) (surface.Surface, error) {
	era, err := eraOf(r)
	switch {
	case err != nil:
		return surface.Surface{}, err
	case ctx.Err() != nil:
		return surface.Surface{}, context.Cause(ctx)
	case era == surface.Legacy:
		p.discoverErr = r.err
		return p.legacyOverStdio(ctx, initialized)
	}
	s, err := p.readModern(ctx, r)
	if err == nil || initialized == nil || ctx.Err() != nil {
		return s, err
	}
	// The stray initialize may be what upset the server.
	return p.restartModern(ctx)
}

// legacyOverStdio tries initialize on the process that has seen server/discover, and then on a fresh one: some servers
// die of that request, and some refuse a handshake after it. initialized is nil if initialize is yet to be sent.
func (p *prober) legacyOverStdio(ctx context.Context, initialized <-chan reply) (surface.Surface, error) {
	if initialized == nil {
		initialized = p.session.sendInitialize(ctx)
	}
	select {
	case r := <-initialized:
		if r.err == nil || ctx.Err() != nil {
			return p.readLegacy(ctx, r)
		}
	case <-time.After(p.opts.Timeout / 2):
	}
	return p.restartLegacy(ctx)
}

// restartModern reads the surface from a fresh process, which is never sent initialize.
func (p *prober) restartModern(ctx context.Context) (surface.Surface, error) {
	if err := p.restart(ctx); err != nil {
		return surface.Surface{}, err
	}
	r := <-p.session.sendDiscover(ctx)
	if r.err != nil {
		return surface.Surface{}, r.err
	}
	return p.readModern(ctx, r)
}

// restartLegacy reads the surface from a fresh process, which is never sent server/discover.
func (p *prober) restartLegacy(ctx context.Context) (surface.Surface, error) {
	if err := p.restart(ctx); err != nil {
		return surface.Surface{}, err
	}
	r := <-p.session.sendInitialize(ctx)
	r.err = p.withDiscoverErr(r.err)
	return p.readLegacy(ctx, r)
}

// restart ends the server's process, if there is one, and opens a session with a new one.
func (p *prober) restart(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	p.closeSession()
	s := p.newSession()
	conn, err := p.dialer.Start(s.handle)
	if err != nil {
		return err
	}
	s.conn = conn
	p.session = s
	return nil
}
