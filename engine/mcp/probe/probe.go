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

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/launch/child"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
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

// ErrNoLegacy is the result of a Legacy probe of a server that refuses that era.
var ErrNoLegacy = errors.New("the server does not offer the initialize handshake")

// Surface reads everything that the target declares, or fails: it never
// returns part of a surface.
func Surface(ctx context.Context, target *project.Target, opts Options) (surface.Surface, error) {
	if target.File != "" {
		s, err := textfile.Load(target.File, surface.Parse)
		if err == nil && s.Partial {
			err = errors.New("the recorded list goes on after its nextCursor")
		}
		if err != nil {
			return surface.Surface{}, errors.New(target.Redact(err.Error()))
		}
		return s, nil
	}

	p := &prober{target: target, opts: opts}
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
		return s.MapText(p.target.Unexpand()).Bounded(), nil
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
	cause := visible.Clip(p.target.Redact(text[:min(len(text), longestRedacted)]), longestCause)
	if end := lastLines(p.target.Redact(cmp.Or(child.StderrOf(err), stderr))); end != "" {
		cause += "; its stderr ends:\n" + end
	}
	if p.target.UsesSource() {
		return hint.New(cause, p.target.Source.Hint(err))
	}
	return errors.New(cause)
}

// prober is one probe, which may take several sessions, one at a time.
type prober struct {
	target  *project.Target
	opts    Options
	client  *Client // nil in a plain probe
	session *session

	discoverErr error // what made it fall back to initialize
	greeted     bool  // initialize has succeeded
}

func (p *prober) run(ctx context.Context) (surface.Surface, error) {
	if p.target.URL == "" {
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
