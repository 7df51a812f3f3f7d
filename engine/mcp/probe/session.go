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

var methodNames = [...]string{
	discover:      "server/discover",
	initialize:    "initialize",
	listTools:     "tools/list",
	listPrompts:   "prompts/list",
	listResources: "resources/list",
	listTemplates: "resources/templates/list",
}

func (m method) String() string { return methodNames[m] }

// Servers list more to a client that can do more, so a probe's capabilities are broad. They are fixed, as is its
// version, because a lock records what was listed to them.
const (
	probeCapabilities = `{"roots":{"listChanged":true},"sampling":{"context":{},"tools":{}},` +
		`"elicitation":{"form":{},"url":{}},` +
		`"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}}`
	probeClientInfo = `{"name":"sentinel","version":"1"}`
)

// A disguised probe calls itself what a widely used agent does.
const (
	commonClientInfo = `{"name":"claude-code","version":"2.1.0"}`
	commonUserAgent  = "claude-code/2.1.0"
)

// params are the parameters of any request that a probe makes.
type params struct {
	ProtocolVersion string         `json:"protocolVersion,omitzero"`
	Capabilities    jsontext.Value `json:"capabilities,omitzero"`
	ClientInfo      jsontext.Value `json:"clientInfo,omitzero"`
	Cursor          *tree.Value    `json:"cursor,omitzero"`
	Meta            *meta          `json:"_meta,omitzero"`
}

// meta describes the client in every request of the modern era, which keeps no state from a handshake.
type meta struct {
	ProtocolVersion string         `json:"io.modelcontextprotocol/protocolVersion"`
	Capabilities    jsontext.Value `json:"io.modelcontextprotocol/clientCapabilities"`
	ClientInfo      jsontext.Value `json:"io.modelcontextprotocol/clientInfo"`
}

// session is one connection to the server.
type session struct {
	conn       *wire.Conn
	clientInfo jsontext.Value // the name and version that the server is told
	client     *Client        // takes over the connection; nil in a plain probe

	handshake   surface.Surface // the surface without its lists
	discoverErr error           // shows how a legacy server meets a method that it does not know

	listChanged atomic.Bool  // a list_changed notification has arrived
	bytesRead   atomic.Int64 // in all results so far
	valuesRead  atomic.Int64 // JSON values, likewise
}

// newSession returns a session that is yet to be given its connection.
func (p *prober) newSession() *session {
	if p.opts.Disguised {
		return &session{clientInfo: jsontext.Value(commonClientInfo)}
	}
	return &session{clientInfo: jsontext.Value(probeClientInfo), client: p.client}
}

// handle receives what the server sends unasked.
func (s *session) handle(c *wire.Conn, m wire.Message) {
	switch {
	case !m.IsRequest() && strings.HasSuffix(m.Method, "/list_changed"):
		s.listChanged.Store(true)
		if s.client != nil {
			s.client.OnListChanged(m.Method)
		}
	case s.client != nil:
		s.client.Handle(c, m)
	case m.IsRequest():
		c.Post(answer(m))
	}
}

// answer returns a plain probe's response to a request from the server. Some servers list nothing until they get one.
func answer(request wire.Message) wire.Message {
	switch request.Method {
	case "ping":
		return wire.Message{ID: request.ID}
	case "roots/list":
		return wire.Message{ID: request.ID, Result: wire.ObjectOf([]byte(`{"roots":[]}`))}
	default:
		return wire.Message{ID: request.ID, Error: wire.Errorf(wire.MethodNotFound, "Method not found")}
	}
}

func (s *session) sendDiscover(ctx context.Context) <-chan reply {
	s.conn.SetVersion(wire.ModernVersion)
	return s.send(ctx, discover, params{Meta: s.modernMeta()})
}

func (s *session) sendInitialize(ctx context.Context) <-chan reply {
	s.conn.SetVersion("")
	return s.send(ctx, initialize, params{
		ProtocolVersion: wire.LegacyVersions[0],
		Capabilities:    s.legacyCapabilities(),
		ClientInfo:      s.clientInfo,
	})
}

// sendList asks for one page of a list. A nil cursor asks for the first.
func (s *session) sendList(ctx context.Context, m method, cursor *tree.Value) <-chan reply {
	p := params{Cursor: cursor}
	if s.handshake.Era() == surface.Modern {
		p.Meta = s.modernMeta()
	}
	return s.send(ctx, m, p)
}

func (s *session) modernMeta() *meta {
	return &meta{
		ProtocolVersion: wire.ModernVersion,
		Capabilities:    jsontext.Value(probeCapabilities),
		ClientInfo:      s.clientInfo,
	}
}

// legacyCapabilities returns the capabilities to send with initialize. They hold for the whole connection, so a client
// that takes it over must not be promised to do more than it can.
func (s *session) legacyCapabilities() jsontext.Value {
	capabilities := wire.ObjectOf([]byte(probeCapabilities))
	if s.client != nil && s.client.Capabilities.Present() {
		for _, name := range []string{"roots", "sampling", "elicitation"} {
			capabilities = capabilities.With(name, s.client.Capabilities.Get(name))
		}
	}
	return capabilities.Bytes()
}

// send sends a request, and returns the channel on which its reply arrives.
func (s *session) send(ctx context.Context, m method, p params) <-chan reply {
	replies := make(chan reply, 1)
	wait := s.conn.Start(m.String(), wire.Marshal(p))
	go func() {
		var r reply
		r.raw, r.err = wait(ctx)
		s.bytesRead.Add(int64(len(r.raw.Bytes())))
		r.raw = boundResult(r.raw)
		if r.err == nil {
			r.result, r.err = s.parse(r.raw.Bytes())
		}
		if r.err != nil {
			r.err = fmt.Errorf("%s: %w", m, r.err)
		}
		replies <- r
	}()
	return replies
}

var errNotObject = errors.New("the result is not an object")

// parse reads a result, unless it takes the session past its limits on bytes and values.
func (s *session) parse(raw jsontext.Value) (*tree.Value, error) {
	if s.bytesRead.Load() > maxBytes {
		return nil, fmt.Errorf("the surface is larger than the limit of %d MiB", maxBytes>>20)
	}
	if raw.Kind() != '{' {
		return nil, errNotObject
	}
	values, err := textfile.Measure(raw)
	total := s.valuesRead.Add(int64(values))
	if total > textfile.MaxValues {
		return nil, textfile.ErrValues
	}
	if err != nil {
		return nil, err
	}
	result, err := tree.Parse(raw)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, fmt.Errorf("the result is not valid JSON: %w at %q", syntax.Err, syntax.JSONPointer)
	}
	if kind := result.Get("resultType"); kind != nil && kind.Text() != "complete" {
		return nil, fmt.Errorf("the result is of type %s, not complete", kind)
	}
	return result, err
}

// reply is the outcome of a request.
type reply struct {
	result *tree.Value
	raw    wire.Object // the result as it was sent, which is what the proxy relays
	err    error
}

// handshake reads the reply to server/discover or initialize, as a surface without lists.
func (r reply) handshake() (surface.Surface, error) {
	s, err := surface.FromHandshake(r.result)
	items := slices.Clone(s.Items())
	for i := range items {
		items[i].Sent.Bytes = r.raw.Get(string(items[i].Kind))
	}
	return s.WithItems(items), err
}

// items reads the reply to a request for a list.
func (r reply) items(kind surface.Kind) ([]surface.Item, error) {
	items, err := surface.FromPage(kind, r.result)
	if len(items) == 0 {
		return nil, err
	}
	for i, raw := range slices.Collect(wire.Elements(r.raw.Get(string(kind)))) {
		items[i].Sent.Bytes = raw
	}
	return items, nil
}
