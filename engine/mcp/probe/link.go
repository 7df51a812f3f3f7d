package probe

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// Client is whoever takes over a connection once its surface has been read.
type Client struct {
	// Capabilities replace a probe's roots, sampling and elicitation in a legacy handshake, if present.
	Capabilities wire.Object
	// Header is added to every HTTP request.
	Header http.Header
	// Handle receives all that the server sends unasked, from the start.
	Handle wire.Handler
	// OnListChanged is called when the server says that a list has changed.
	OnListChanged func(method string)
}

func (c *Client) capabilities() jsontext.Value {
	declared := wire.ObjectOf([]byte(capabilities))
	if c != nil && c.Capabilities.Present() {
		for _, name := range []string{"roots", "sampling", "elicitation"} {
			declared = declared.With(name, c.Capabilities.Get(name))
		}
	}
	return declared.Bytes()
}

// Link is a connection that stays open, so that what is called is what was
// listed. It reads only the lists that the server declares.
type Link struct {
	*wire.Conn
	Surface surface.Surface // as first read

	prober *prober
}

// Attach reads a server's surface as a probe does, and hands over the
// connection. With Options.Legacy, it takes the modern era if there is no other.
func Attach(ctx context.Context, dialer Dialer, opts Options, client Client) (*Link, error) {
	p := &prober{dialer: dialer, opts: opts, client: &client}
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

// Reread reads the lists again. Calls must not overlap.
func (l *Link) Reread(ctx context.Context) (surface.Surface, error) {
	p := l.prober
	ctx, cancel := p.opts.limit(ctx)
	defer cancel()
	p.session.read.Store(0)
	p.session.values.Store(0)
	s, err := p.session.capture(ctx, p.session.greeting, p.opts.Resources)
	if err != nil {
		return surface.Surface{}, l.Explain(err)
	}
	return s.MapText(p.dialer.Unexpand()).Bounded(), nil
}

// Announce takes the news of a change that came on a stream of the client's own.
func (l *Link) Announce(m wire.Message) { l.prober.session.handle(l.Conn, m) }

// Meta returns the _meta with which Sentinel makes its own requests in the modern era.
func (l *Link) Meta() wire.Object {
	return wire.Marshal(meta{modernMeta.ProtocolVersion, modernMeta.Capabilities, l.prober.session.client})
}

// Explain turns a failure of the connection into an error that holds no secret.
func (l *Link) Explain(err error) error { return l.prober.explain(err, "") }

func (o Options) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, o.Timeout, fmt.Errorf("timed out after %s", o.Timeout))
}
