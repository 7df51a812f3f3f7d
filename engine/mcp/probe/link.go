package probe

import (
	"context"
	"errors"
	"net/http"

	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// Client is whoever takes over a connection once the server's surface has been read.
type Client struct {
	// Capabilities, if present, replace a probe's roots, sampling and elicitation in a legacy handshake.
	Capabilities wire.Object
	// Header is added to every HTTP request.
	Header http.Header
	// Handle receives the server's requests and other notifications, from the start of the connection.
	Handle wire.Handler
	// OnListChanged is called with the method of each list_changed notification.
	OnListChanged func(method string)
}

// Link is a connection that stays open after the probe, so that the server that is called is the one that was listed.
// Unlike a plain probe, a Link reads only the lists that the server declares.
type Link struct {
	*wire.Conn
	Surface surface.Surface // as first read

	prober *prober
}

// Attach reads a server's surface as [Surface] does, and hands the connection to client. With [Options.Legacy], it
// falls back to the modern era if the server has no other.
func Attach(ctx context.Context, dialer Dialer, opts Options, client Client) (*Link, error) {
	p := newProber(dialer, opts, &client)
	s, err := p.open(ctx)
	if errors.Is(err, ErrNoLegacy) {
		opts.Legacy = false
		return Attach(ctx, dialer, opts, client)
	}
	if err != nil {
		return nil, err
	}
	return &Link{Conn: p.session.conn, Surface: s, prober: p}, nil
}

// Reread reads the server's lists again. Calls to Reread must not overlap.
func (l *Link) Reread(ctx context.Context) (surface.Surface, error) {
	p := l.prober
	ctx, cancel := p.withTimeout(ctx)
	defer cancel()
	p.session.bytesRead.Store(0)
	p.session.valuesRead.Store(0)
	s, err := p.session.readSurface(ctx, p.opts.Resources)
	if err != nil {
		return surface.Surface{}, l.Explain(err)
	}
	return p.sanitize(s), nil
}

// Announce handles a notification that arrived on a stream which the client opened itself, as if it had arrived
// unasked. A reading that is under way then learns that a list has changed.
func (l *Link) Announce(m wire.Message) { l.prober.session.handle(l.Conn, m) }

// Meta returns the _meta with which Sentinel makes its own requests in the modern era.
func (l *Link) Meta() wire.Object { return wire.Marshal(l.prober.session.modernMeta()) }

// Explain turns a failure of the connection into an error that holds no secret.
func (l *Link) Explain(err error) error { return l.prober.explain(err, "") }
