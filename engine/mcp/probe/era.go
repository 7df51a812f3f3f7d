package probe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// patience is how long silence may mean "still starting" before it is also
// tried as "does not know the method".
const patience = 2 * time.Second

// eraOf judges the reply to server/discover. An error means that the server
// is modern but cannot be used, so there is no falling back.
func eraOf(r reply) (surface.Era, error) {
	offered := r.result.Get("supportedVersions")
	if refusal, ok := errors.AsType[*wire.Error](r.err); ok {
		switch refusal.Code {
		case wire.HeaderMismatch, wire.CapabilityNeeded:
			return "", r.err
		case wire.UnsupportedVersion:
			data, _ := tree.Parse(refusal.Data)
			offered = data.Get("supported")
		}
	}
	offers := func(versions ...string) bool {
		return slices.ContainsFunc(offered.Items(), func(v *tree.Value) bool { return slices.Contains(versions, v.Text()) })
	}
	switch {
	case offers(wire.ModernVersion):
		return surface.Modern, r.err
	case len(offered.Items()) > 0 && !offers(wire.LegacyVersions...):
		return "", fmt.Errorf("the server speaks only revisions %s, which Sentinel does not", offered)
	default:
		return surface.Legacy, nil
	}
}

func (p *prober) spawn(ctx context.Context) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	p.hangUp()
	s := p.newSession()
	if s.conn, err = p.dialer.Start(s.handle); err == nil {
		p.session = s
	}
	return err
}

// overStdio sends server/discover and, if there is no prompt answer,
// initialize behind it. Silence cannot tell a slow start from a server that
// ignores the method, and this way either is served by one process.
func (p *prober) overStdio(ctx context.Context) (surface.Surface, error) {
	if p.opts.Legacy {
		return p.restartLegacy(ctx)
	}
	if err := p.spawn(ctx); err != nil {
		return surface.Surface{}, err
	}
	discovered := p.session.askDiscover(ctx)
	var initialized <-chan reply
	ticks := time.NewTicker(patience)
	defer ticks.Stop()
	wedged := time.After(p.opts.Timeout * 2 / 3)
	complained := false
	for {
		select {
		case r := <-discovered:
			return p.afterDiscover(ctx, r, initialized)
		case r := <-initialized:
			// A server that answers both may do so in either order. The era
			// must not depend on which came first.
			again := make(chan reply, 1)
			again <- r
			wait := patience / 8
			if r.err != nil {
				wait = patience // a refusal is what a modern server would send
			}
			select {
			case late := <-discovered:
				return p.afterDiscover(ctx, late, again)
			case <-time.After(wait):
				return p.legacyOverStdio(ctx, again)
			}
		case <-ticks.C:
			if complained {
				// It has read the request and has answered nothing for a whole
				// tick since, so it was not just logging what it was about to do.
				return p.restartLegacy(ctx)
			}
			complained = strings.Contains(p.session.conn.Stderr(), discover.String())
			if initialized == nil {
				initialized = p.session.askInitialize(ctx)
			}
		case <-wedged:
			return p.restartLegacy(ctx)
		}
	}
}

// afterDiscover goes on in the era that r shows. initialized is not nil if
// initialize was sent while r was awaited.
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
	s, err := p.captureModern(ctx, r)
	if err == nil || initialized == nil || ctx.Err() != nil {
		return s, err
	}
	// The stray initialize may be what upset the server.
	if err := p.spawn(ctx); err != nil {
		return surface.Surface{}, err
	}
	if r = <-p.session.askDiscover(ctx); r.err != nil {
		return surface.Surface{}, r.err
	}
	return p.captureModern(ctx, r)
}

// legacyOverStdio tries initialize on the process that has seen
// server/discover, and then on a fresh one: some servers die of that request,
// and some refuse a handshake after it.
func (p *prober) legacyOverStdio(ctx context.Context, initialized <-chan reply) (surface.Surface, error) {
	if initialized == nil {
		initialized = p.session.askInitialize(ctx)
	}
	select {
	case r := <-initialized:
		if r.err == nil || ctx.Err() != nil {
			return p.captureLegacy(ctx, r)
		}
	case <-time.After(p.opts.Timeout / 2):
	}
	return p.restartLegacy(ctx)
}

func (p *prober) restartLegacy(ctx context.Context) (surface.Surface, error) {
	if err := p.spawn(ctx); err != nil {
		return surface.Surface{}, err
	}
	r := <-p.session.askInitialize(ctx)
	r.err = p.withDiscoverErr(r.err)
	return p.captureLegacy(ctx, r)
}

// withDiscoverErr adds to a refusal of initialize how server/discover failed.
// If the server is a modern one in trouble, that is the real cause.
func (p *prober) withDiscoverErr(err error) error {
	refusal, refused := errors.AsType[*wire.Error](p.discoverErr)
	if p.discoverErr == nil || refused && refusal.Code == wire.MethodNotFound || !errors.As(err, new(*wire.Error)) {
		return err
	}
	return fmt.Errorf("%s; %w", p.discoverErr.Error(), err)
}

var (
	// 500 is not among these: it is how some legacy servers meet an unknown method.
	outages         = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}
	sayNothingOfEra = append([]int{http.StatusUnauthorized, http.StatusForbidden}, outages...)
)

// overHTTP tries the modern era, then initialize, then HTTP+SSE.
func (p *prober) overHTTP(ctx context.Context) (surface.Surface, error) {
	endpoint, err := p.dialer.Endpoint(ctx)
	if err != nil {
		return surface.Surface{}, err
	}
	endpoint.Transport = p.opts.Transport
	if p.opts.Disguised && endpoint.Header.Get("User-Agent") == "" {
		endpoint.Header.Set("User-Agent", commonAgent)
	}
	if p.client != nil {
		maps.Copy(endpoint.Header, p.client.Header)
	}
	if p.dialer.Transport() == SSE {
		return p.overSSE(ctx, endpoint)
	}
	p.session = p.newSession()
	p.session.conn = wire.Dial(endpoint, p.session.handle)
	if p.opts.Legacy {
		return p.legacyOverHTTP(ctx, endpoint)
	}

	// A server that ignores the request leaves it hanging.
	limited, cancel := context.WithTimeout(ctx, p.opts.Timeout*2/3)
	defer cancel()
	r := <-p.session.askDiscover(limited)
	era, err := eraOf(r)
	switch {
	case err != nil:
		return surface.Surface{}, err
	case era == surface.Modern:
		return p.captureModern(ctx, r)
	case ctx.Err() != nil, hasStatus(r.err, sayNothingOfEra...):
		return surface.Surface{}, r.err
	}

	p.discoverErr = r.err
	return p.legacyOverHTTP(ctx, endpoint)
}

func (p *prober) legacyOverHTTP(ctx context.Context, endpoint wire.Endpoint) (surface.Surface, error) {
	r := <-p.session.askInitialize(ctx)
	r.err = p.withDiscoverErr(r.err)
	if hasStatus(r.err, http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed) {
		s, err := p.overSSE(ctx, endpoint)
		if err != nil && p.session == nil {
			err = fmt.Errorf("%w; as HTTP+SSE: %w", r.err, err)
		}
		return s, err
	}
	return p.captureLegacy(ctx, r)
}

func (p *prober) overSSE(ctx context.Context, endpoint wire.Endpoint) (_ surface.Surface, err error) {
	p.hangUp()
	s := p.newSession()
	if s.conn, err = wire.DialSSE(ctx, endpoint, s.handle); err != nil {
		return surface.Surface{}, err
	}
	p.session = s
	return p.captureLegacy(ctx, <-s.askInitialize(ctx))
}

func hasStatus(err error, codes ...int) bool {
	status, ok := errors.AsType[*wire.StatusError](err)
	return ok && slices.Contains(codes, status.Code)
}
