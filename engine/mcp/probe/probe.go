// Package probe reads a server's surface.
//
// A probe is read-only by construction: it holds a connection only through a
// session, whose requests are the closed set in session.go. Attach hands the
// connection over to the proxy, which alone calls tools.
package probe

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
	"github.com/sentinel/sentinel/internal/hint"
)

// DefaultTimeout leaves room for a cold start of 40 s, twice: a server that
// dies on server/discover has to be started again.
const DefaultTimeout = 90 * time.Second

// Options adjust a probe.
type Options struct {
	Timeout   time.Duration     // for the whole probe; DefaultTimeout if zero
	Resources bool              // also list concrete resources
	Transport http.RoundTripper // if set, carries the requests to a remote server

	// These two show what a server says to others.
	Disguised bool // give a common client's name
	Legacy    bool // open with initialize, without trying the modern era
}

// Dialer opens connections to one server, and knows which secrets that server was given.
type Dialer interface {
	// Transport says how the server is reached.
	Transport() Transport
	// Start starts a new process of a [Stdio] server, and connects to it.
	Start(handle wire.Handler) (*wire.Conn, error)
	// Endpoint returns the address and credentials of an [HTTP] or [SSE] server.
	Endpoint(ctx context.Context) (wire.Endpoint, error)

	// Redact removes everything private from the text of an error.
	Redact(text string) string
	// Unexpand returns the function that removes secrets and local paths from a string that the server declares.
	Unexpand() func(string) string
	// Hint returns what the user can do about a failure, or "".
	Hint(err error) string
}

// Transport is a way to reach a server.
type Transport uint8

// The transports.
const (
	Stdio Transport = iota
	HTTP            // Streamable HTTP, with HTTP+SSE as the fallback
	SSE             // only HTTP+SSE
)

// ErrNoLegacy is the result of a Legacy probe of a server that refuses that era.
var ErrNoLegacy = errors.New("the server does not offer the initialize handshake")

// Surface reads everything that the target declares, or fails: it never
// returns part of a surface.
func Surface(ctx context.Context, dialer Dialer, opts Options) (surface.Surface, error) {
	p := &prober{dialer: dialer, opts: opts}
	defer p.hangUp()
	return p.open(ctx)
}

// open reads the surface, and leaves the session open if that succeeds.
func (p *prober) open(ctx context.Context) (surface.Surface, error) {
	p.opts.Timeout = cmp.Or(p.opts.Timeout, DefaultTimeout)
	ctx, cancel := p.opts.limit(ctx)
	defer cancel()
	s, err := p.run(ctx)
	if err == nil {
		return s.MapText(p.dialer.Unexpand()).Bounded(), nil
	}
	stderr := p.hangUp()
	// A time-out or an outage says nothing of what the server offers.
	if p.opts.Legacy && !p.greeted && ctx.Err() == nil && !hasStatus(err, sayNothingOfEra...) {
		return surface.Surface{}, ErrNoLegacy
	}
	return surface.Surface{}, p.explain(err, stderr)
}

// explain rewords an error, so that it holds no secret.
func (p *prober) explain(err error, stderr string) error {
	const longestCause = 500
	// Redaction is slow, and a server's error may fill a message. The cut is too far in to show half a secret.
	const longestRedacted = 1 << 20
	text := err.Error()
	cause := visible.Clip(p.dialer.Redact(text[:min(len(text), longestRedacted)]), longestCause)
	if exit, ok := errors.AsType[*wire.ExitError](err); ok {
		stderr = cmp.Or(exit.Stderr, stderr)
	}
	if end := lastLines(p.dialer.Redact(stderr)); end != "" {
		cause += "; its stderr ends:\n" + end
	}
	if advice := p.dialer.Hint(err); advice != "" {
		return hint.New(cause, advice)
	}
	return errors.New(cause)
}

// prober is one probe, which may take several sessions, one at a time.
type prober struct {
	dialer  Dialer
	opts    Options
	client  *Client // nil in a plain probe
	session *session

	discoverErr error // what made it fall back to initialize
	greeted     bool  // initialize has succeeded
}

func (p *prober) run(ctx context.Context) (surface.Surface, error) {
	if p.dialer.Transport() == Stdio {
		return p.overStdio(ctx)
	}
	return p.overHTTP(ctx)
}

// hangUp ends the current session and returns the server's stderr.
func (p *prober) hangUp() (stderr string) {
	if p.session == nil {
		return ""
	}
	stderr = p.session.conn.Stderr()
	p.session.conn.Close()
	p.session = nil
	return stderr
}

func lastLines(text string) string {
	const most, longest = 20, 300
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimRight(line, " \t\r\n"); line != "" {
			lines = append(lines, visible.Clip(line, longest))
		}
	}
	return strings.Join(lines[max(0, len(lines)-most):], "\n")
}
