package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// method is a request that a probe can make. There are no others.
type method uint8

const (
	discover method = iota
	initialize
	listTools
	listPrompts
	listResources
	listTemplates
)

func (m method) String() string {
	return [...]string{"server/discover", "initialize", "tools/list", "prompts/list", "resources/list", "resources/templates/list"}[m]
}

// Servers list more to a client that can do more, so the capabilities are
// broad. They are fixed, as is the client's version, because a lock records
// what was listed to them.
const (
	capabilities = `{"roots":{"listChanged":true},"sampling":{"context":{},"tools":{}},"elicitation":{"form":{},"url":{}},` +
		`"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}}`
	ownName = `{"name":"sentinel","version":"1"}`
	// commonName and commonAgent are what a widely used agent calls itself.
	commonName  = `{"name":"claude-code","version":"2.1.0"}`
	commonAgent = "claude-code/2.1.0"
)

type params struct {
	ProtocolVersion string         `json:"protocolVersion,omitzero"`
	Capabilities    jsontext.Value `json:"capabilities,omitzero"`
	ClientInfo      jsontext.Value `json:"clientInfo,omitzero"`
	Cursor          *tree.Value    `json:"cursor,omitzero"`
	Meta            *meta          `json:"_meta,omitzero"`
}

type meta struct {
	ProtocolVersion string         `json:"io.modelcontextprotocol/protocolVersion"`
	Capabilities    jsontext.Value `json:"io.modelcontextprotocol/clientCapabilities"`
	ClientInfo      jsontext.Value `json:"io.modelcontextprotocol/clientInfo"`
}

// modernMeta lacks the client's name, which a session adds.
var modernMeta = &meta{ProtocolVersion: wire.ModernVersion, Capabilities: jsontext.Value(capabilities)}

// session is one connection to the server.
type session struct {
	conn    *wire.Conn
	client  jsontext.Value // its name and version
	changed atomic.Bool    // a list_changed notification has arrived
	read    atomic.Int64   // bytes of results so far
	values  atomic.Int64

	heir        *Client         // who takes over the connection, if anyone
	greeting    surface.Surface // the surface less its lists
	discoverErr error           // how the server meets a method that it does not know
}

func (p *prober) newSession() *session {
	if p.opts.Disguised {
		return &session{client: jsontext.Value(commonName)}
	}
	return &session{client: jsontext.Value(ownName), heir: p.client}
}

// handle answers the server's own requests: some servers list nothing until they are.
func (s *session) handle(c *wire.Conn, m wire.Message) {
	switch {
	case !m.IsRequest() && strings.HasSuffix(m.Method, "/list_changed"):
		if s.changed.Store(true); s.heir != nil {
			s.heir.OnListChanged(m.Method)
		}
	case s.heir != nil:
		s.heir.Handle(c, m)
	case !m.IsRequest():
	case m.Method == "ping":
		c.Post(wire.Message{ID: m.ID})
	case m.Method == "roots/list":
		c.Post(wire.Message{ID: m.ID, Result: wire.ObjectOf([]byte(`{"roots":[]}`))})
	default:
		c.Post(wire.Message{ID: m.ID, Error: wire.Errorf(wire.MethodNotFound, "Method not found")})
	}
}

var errNotObject = errors.New("the result is not an object")

// reply is the outcome of a request.
type reply struct {
	result *tree.Value
	sent   wire.Object // the same, as bytes
	err    error
}

func (r reply) greeting() (surface.Surface, error) {
	s, err := surface.FromHandshake(r.result)
	items := slices.Clone(s.Items())
	for i := range items {
		items[i].Sent.Bytes = r.sent.Get(string(items[i].Kind))
	}
	return s.WithItems(items), err
}

func (r reply) page(kind surface.Kind) ([]surface.Item, error) {
	items, err := surface.FromPage(kind, r.result)
	if len(items) == 0 {
		return nil, err
	}
	for i, sent := range slices.Collect(wire.Elements(r.sent.Get(string(kind)))) {
		items[i].Sent.Bytes = sent
	}
	return items, nil
}

// ask sends a request and returns the channel on which its reply arrives.
func (s *session) ask(ctx context.Context, m method, p params) <-chan reply {
	replies := make(chan reply, 1)
	if p.Meta != nil {
		p.Meta = &meta{p.Meta.ProtocolVersion, p.Meta.Capabilities, s.client}
	}
	wait := s.conn.Start(m.String(), wire.Marshal(p))
	go func() {
		sent, err := wait(ctx)
		s.read.Add(int64(len(sent.Bytes())))
		sent = boundResult(sent)
		result, err := s.parse(sent, err)
		if err != nil {
			err = fmt.Errorf("%s: %w", m, err)
		}
		replies <- reply{result, sent, err}
	}()
	return replies
}

func (s *session) parse(payload wire.Object, err error) (*tree.Value, error) {
	if err != nil {
		return nil, err
	}
	raw := payload.Bytes()
	if s.read.Load() > maxBytes {
		return nil, fmt.Errorf("the surface is larger than the limit of %d MiB", maxBytes>>20)
	}
	if raw.Kind() != '{' {
		return nil, errNotObject
	}
	values, err := textfile.Measure(raw)
	if s.values.Add(int64(values)) > textfile.MaxValues {
		err = textfile.ErrValues
	}
	if err != nil {
		return nil, err
	}
	result, err := tree.Parse(raw)
	if syn, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, fmt.Errorf("the result is not valid JSON: %w at %q", syn.Err, syn.JSONPointer)
	}
	if kind := result.Get("resultType"); kind != nil && kind.Text() != "complete" {
		return nil, fmt.Errorf("the result is of type %s, not complete", kind)
	}
	return result, err
}

func (s *session) askDiscover(ctx context.Context) <-chan reply {
	s.conn.SetVersion(wire.ModernVersion)
	return s.ask(ctx, discover, params{Meta: modernMeta})
}

func (s *session) askInitialize(ctx context.Context) <-chan reply {
	s.conn.SetVersion("")
	return s.ask(ctx, initialize, params{
		ProtocolVersion: wire.LegacyVersions[0], Capabilities: s.heir.capabilities(), ClientInfo: s.client,
	})
}

// captureModern reads the surface of a server that answered server/discover.
func (p *prober) captureModern(ctx context.Context, discovered reply) (surface.Surface, error) {
	greeting, err := discovered.greeting()
	if err != nil {
		return surface.Surface{}, err
	}
	greeting.ProtocolVersion = wire.ModernVersion
	return p.session.capture(ctx, greeting, p.opts.Resources)
}

// captureLegacy finishes the handshake and reads the surface.
func (p *prober) captureLegacy(ctx context.Context, initialized reply) (surface.Surface, error) {
	if initialized.err != nil {
		return surface.Surface{}, initialized.err
	}
	greeting, err := initialized.greeting()
	if err != nil {
		return surface.Surface{}, err
	}
	if !slices.Contains(wire.LegacyVersions, greeting.ProtocolVersion) {
		return surface.Surface{}, fmt.Errorf("initialize: the server speaks revision %q, which Sentinel does not", greeting.ProtocolVersion)
	}
	p.greeted, p.session.discoverErr = true, p.discoverErr
	p.session.conn.SetVersion(greeting.ProtocolVersion)
	if err := p.session.conn.Notify(ctx, "notifications/initialized"); err != nil {
		return surface.Surface{}, fmt.Errorf("notifications/initialized: %w", err)
	}
	return p.session.capture(ctx, greeting, p.opts.Resources)
}
