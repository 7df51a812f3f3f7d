package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
	"github.com/sentinel/sentinel/internal/hint"
)

// DefaultTimeout leaves room for a cold start of 40 s, twice: a server that dies on server/discover has to be started
// again.
const DefaultTimeout = 90 * time.Second

// Options adjust a probe.
type Options struct {
	Timeout   time.Duration     // for the whole probe; DefaultTimeout if zero
	Resources bool              // also list concrete resources
	Transport http.RoundTripper // if set, carries the requests to a remote server

	// These two show what a server declares to other clients.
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

// ErrNoLegacy reports that a server refuses the legacy era, which [Options.Legacy] asked for.
var ErrNoLegacy = errors.New("the server does not offer the initialize handshake")

// Surface reads everything that the server declares, or fails: it never returns part of a surface.
func Surface(ctx context.Context, dialer Dialer, opts Options) (surface.Surface, error) {
	p := newProber(dialer, opts, nil)
	defer p.closeSession()
	return p.open(ctx)
}

// prober is one probe, which may take several sessions, one at a time.
type prober struct {
	dialer  Dialer
	opts    Options
	client  *Client  // takes over the connection; nil in a plain probe
	session *session // nil while there is no connection

	discoverErr error // what made the probe fall back to initialize
	initialized bool  // initialize has succeeded
}

func newProber(dialer Dialer, opts Options, client *Client) *prober {
	opts.Timeout = cmp.Or(opts.Timeout, DefaultTimeout)
	return &prober{dialer: dialer, opts: opts, client: client}
}

// open connects and reads the surface. It leaves the session open only if that succeeds.
func (p *prober) open(ctx context.Context) (surface.Surface, error) {
	ctx, cancel := p.withTimeout(ctx)
	defer cancel()
	read := p.overHTTP
	if p.dialer.Transport() == Stdio {
		read = p.overStdio
	}
	s, err := read(ctx)
	if err == nil {
		return p.sanitize(s), nil
	}
	stderr := p.closeSession()
	// A timeout or an outage says nothing of what the server offers.
	inconclusive := ctx.Err() != nil || isUnavailable(err)
	if p.opts.Legacy && !p.initialized && !inconclusive {
		return surface.Surface{}, ErrNoLegacy
	}
	return surface.Surface{}, p.explain(err, stderr)
}

func (p *prober) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, p.opts.Timeout, fmt.Errorf("timed out after %s", p.opts.Timeout))
}

// sanitize makes a surface fit for a lock: without secrets or local paths, and within the limits on size.
func (p *prober) sanitize(s surface.Surface) surface.Surface {
	return s.MapText(p.dialer.Unexpand()).Bounded()
}

// closeSession ends the current session, if there is one, and returns the end of the server's stderr.
func (p *prober) closeSession() (stderr string) {
	if p.session == nil {
		return ""
	}
	stderr = p.session.conn.Stderr()
	p.session.conn.Close()
	p.session = nil
	return stderr
}

// explain turns err into an error for the user: short, with the end of the server's stderr and a hint, and with no
// secret. The result does not wrap err, whose text is not redacted.
func (p *prober) explain(err error, stderr string) error {
	const (
		maxShown = 500
		// Redaction is slow, and a server's error may fill a message. This cut is too far in to show half a secret.
		maxRedacted = 1 << 20
	)
	text := err.Error()
	text = p.dialer.Redact(text[:min(len(text), maxRedacted)])
	text = visible.Clip(text, maxShown)
	if exit, ok := errors.AsType[*wire.ExitError](err); ok {
		stderr = cmp.Or(exit.Stderr, stderr)
	}
	if end := lastLines(p.dialer.Redact(stderr)); end != "" {
		text += "; its stderr ends:\n" + end
	}
	if advice := p.dialer.Hint(err); advice != "" {
		return hint.New(text, advice)
	}
	return errors.New(text)
}

// lastLines returns the last few lines of text that are not blank, each clipped to a readable length.
func lastLines(text string) string {
	const (
		maxLines  = 20
		maxLength = 300
	)
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \t\r\n")
		if line != "" {
			lines = append(lines, visible.Clip(line, maxLength))
		}
	}
	return strings.Join(lines[max(0, len(lines)-maxLines):], "\n")
}
