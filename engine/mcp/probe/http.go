package probe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// overHTTP tries the modern era, then initialize, then HTTP+SSE.
func (p *prober) overHTTP(ctx context.Context) (surface.Surface, error) {
	endpoint, err := p.endpoint(ctx)
	if err != nil {
		return surface.Surface{}, err
	}
	if p.dialer.Transport() == SSE {
		return p.overSSE(ctx, endpoint)
	}
	p.session = p.newSession()
	p.session.conn = wire.Dial(endpoint, p.session.handle)
	if p.opts.Legacy {
		return p.legacyOverHTTP(ctx, endpoint)
	}

	// A server that ignores the request leaves it hanging, so some time is kept for initialize.
	discoverCtx, cancel := context.WithTimeout(ctx, p.opts.Timeout*2/3)
	defer cancel()
	r := <-p.session.sendDiscover(discoverCtx)
	era, err := eraOf(r)
	switch {
	case err != nil:
		return surface.Surface{}, err
	case era == surface.Modern:
		return p.readModern(ctx, r)
	case ctx.Err() != nil, isUnavailable(r.err):
		return surface.Surface{}, r.err
	}
	p.discoverErr = r.err
	return p.legacyOverHTTP(ctx, endpoint)
}

// endpoint returns the dialer's endpoint, with the transport and the headers of this probe.
func (p *prober) endpoint(ctx context.Context) (wire.Endpoint, error) {
	endpoint, err := p.dialer.Endpoint(ctx)
	if err != nil {
		return wire.Endpoint{}, err
	}
	endpoint.Transport = p.opts.Transport
	if p.opts.Disguised && endpoint.Header.Get("User-Agent") == "" {
		endpoint.Header.Set("User-Agent", commonUserAgent)
	}
	if p.client != nil {
		maps.Copy(endpoint.Header, p.client.Header)
	}
	return endpoint, nil
}

// legacyOverHTTP sends initialize, and falls back to HTTP+SSE if the URL does not take such a POST.
func (p *prober) legacyOverHTTP(ctx context.Context, endpoint wire.Endpoint) (surface.Surface, error) {
	r := <-p.session.sendInitialize(ctx)
	r.err = p.withDiscoverErr(r.err)
	if !hasStatus(r.err, http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed) {
		return p.readLegacy(ctx, r)
	}
	s, err := p.overSSE(ctx, endpoint)
	// overSSE leaves p.session nil if it could not connect. Then either transport's failure may be the cause.
	if err != nil && p.session == nil {
		err = fmt.Errorf("%w; as HTTP+SSE: %w", r.err, err)
	}
	return s, err
}

// overSSE reads the surface over HTTP+SSE, which only the legacy era has.
func (p *prober) overSSE(ctx context.Context, endpoint wire.Endpoint) (surface.Surface, error) {
	p.closeSession()
	s := p.newSession()
	conn, err := wire.DialSSE(ctx, endpoint, s.handle)
	if err != nil {
		return surface.Surface{}, err
	}
	s.conn = conn
	p.session = s
	return p.readLegacy(ctx, <-s.sendInitialize(ctx))
}

// isUnavailable reports whether err is a denial of access or an outage, which says nothing of the server's era. Status
// 500 is not among them: it is how some legacy servers meet an unknown method.
func isUnavailable(err error) bool {
	return hasStatus(err, http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout)
}

// hasStatus reports whether err is an HTTP response with one of the codes.
func hasStatus(err error, codes ...int) bool {
	status, ok := errors.AsType[*wire.StatusError](err)
	return ok && slices.Contains(codes, status.Code)
}
