package launch

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/launch/internal/child"
	"github.com/sentinel/sentinel/engine/mcp/probe"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// Probe starts or dials the server, reads its whole surface, and disconnects.
func (t *Target) Probe(ctx context.Context, opts probe.Options) (surface.Surface, error) {
	if t.IsRecorded() {
		return t.readRecording()
	}
	return probe.Surface(ctx, dialer{t}, opts)
}

// Attach is like [Target.Probe], but keeps the connection open for client. The caller must close the link.
func (t *Target) Attach(ctx context.Context, opts probe.Options, client probe.Client) (*probe.Link, error) {
	if t.IsRecorded() {
		return nil, errors.New("the server is a recorded surface, which cannot be called")
	}
	return probe.Attach(ctx, dialer{t}, opts, client)
}

func (t *Target) readRecording() (surface.Surface, error) {
	s, err := textfile.Load(t.expansion.File, surface.Parse)
	if err != nil {
		return surface.Surface{}, errors.New(t.redact(err.Error()))
	}
	if s.Partial {
		return surface.Surface{}, errors.New("the recorded list goes on after its nextCursor")
	}
	return s, nil
}

// dialer is a Target as a [probe.Dialer]. It is a type of its own so that Target exports no raw connection and no
// credentials.
type dialer struct{ target *Target }

func (d dialer) Transport() probe.Transport {
	switch {
	case !d.target.IsRemote():
		return probe.Stdio
	case d.target.expansion.SSE:
		return probe.SSE
	default:
		return probe.HTTP
	}
}

// Start is where every local server is started.
func (d dialer) Start(handle wire.Handler) (*wire.Conn, error) {
	process, err := child.Start(d.target.command)
	if err != nil {
		return nil, err
	}
	return wire.OverPipes(process.Stdin, process.Stdout, process, handle), nil
}

// Endpoint is where every remote server gets its address and credentials.
func (d dialer) Endpoint(ctx context.Context) (wire.Endpoint, error) {
	t := d.target
	if err := t.runHeadersHelper(ctx); err != nil {
		return wire.Endpoint{}, err
	}
	endpoint := wire.Endpoint{URL: t.expansion.URL, Header: t.expansion.Header.Clone()}
	if t.usesSignIn() {
		endpoint.Credentials = t.tokens
	}
	return endpoint, nil
}

func (d dialer) Redact(text string) string { return d.target.redact(text) }

func (d dialer) Unexpand() func(string) string {
	return d.target.expansion.Unexpand(d.target.signInSecrets()...)
}

func (d dialer) Hint(err error) string {
	if !d.target.usesSignIn() {
		return ""
	}
	return d.target.tokens.Hint(err)
}

// runHeadersHelper runs the config's headersHelper, if there is one, and adds the headers that it prints.
func (t *Target) runHeadersHelper(ctx context.Context) error {
	line := t.expansion.HeadersHelper
	if line == "" {
		return nil
	}
	shell := child.Command{Name: "sh", Args: []string{"-c", line}, Dir: t.command.Dir, Env: t.command.Env}
	if runtime.GOOS == "windows" {
		shell.Name = "cmd"
		shell.Args = []string{"/d", "/c", line}
	}
	const maxOutput = 1 << 20
	out, err := child.Output(ctx.Done(), shell, maxOutput)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("headersHelper: %w", err)
	}
	var headers map[string]string
	if err := json.Unmarshal(out, &headers); err != nil {
		return errors.New("headersHelper did not print a JSON object of strings") // err may quote a secret
	}
	for name, value := range headers {
		t.expansion.SetSecretHeader(name, value)
	}
	return nil
}
