package mcpserver

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// Request is a request from a client, of which no reader could make another.
type Request struct {
	ID     jsontext.Value
	Method string
	Params wire.Object
	Meta   wire.Object // the _meta of Params
	Modern bool
	Header http.Header // nil on stdio
	// UserPrompt is for the session to set, where what the user wrote holds only for this request.
	UserPrompt string

	// Send sends a message on the request's own stream, and reports whether it could.
	Send func(wire.Message) bool
	// Release lets the client's next message be read. Until then, messages are
	// served in their order. Only the goroutine that serves the request may call it.
	Release func()
	// Answer, which only stdio has, ends a request for which Serve has returned Later.
	Answer func(wire.Object, *wire.Error)

	ctx context.Context
}

// Later is returned by Serve for a request that is ended by its Answer. No goroutine waits for it.
var Later = new(wire.Error)

// Context ends when the client cancels the request, or leaves.
func (r *Request) Context() context.Context { return r.ctx }

// Versions are the protocol revisions that are served, newest first.
var Versions = append([]string{wire.ModernVersion}, wire.LegacyVersions...)

// The members that Sentinel reads, and that a server must not find under another spelling.
var (
	paramKeys = []string{
		"name", "arguments", "uri", "ref", "argument", "context", "cursor", "level", "notifications",
		"inputResponses", "requestState", "requestId", "task", "_meta",
	}
	metaKeys = []string{wire.MetaVersion, wire.MetaCapabilities, wire.MetaLogLevel, "progressToken"}
)

var null = jsontext.Value("null")

func failure(id jsontext.Value, code int64, format string, args ...any) wire.Message {
	if id == nil {
		id = null
	}
	return wire.Message{ID: id, Error: wire.Errorf(code, "sentinel: "+format, args...)}
}

// read decodes what a client sent. If that is refused, the message returned
// is the answer to it, or else stands in for a response that was lost.
func read(data []byte, err error) (m wire.Message, refused bool) {
	switch {
	case err != nil:
	case jsontext.Value(data).Kind() == '[':
		return failure(nil, wire.InvalidRequest, "a batch is not accepted: send one message at a time"), true
	default:
		m, err = wire.Decode(data)
	}
	if u, ok := errors.AsType[*wire.UnreadableError](err); ok {
		if u.InvalidJSON {
			return failure(u.ID, wire.ParseError, "%v", err), u.HasMethod || u.ID == nil
		}
		return failure(u.ID, wire.InvalidRequest, "%v", err), u.HasMethod || u.ID == nil
	}
	switch kind := m.ID.Kind(); {
	case err != nil:
		return failure(nil, wire.ParseError, "%v", err), true
	case m.Method == "" && !m.Result.Present() && m.Error == nil:
		return failure(m.ID, wire.InvalidRequest, "a message has no method, result or error"), true
	case m.IsRequest() && kind != '"' && kind != '0':
		return failure(nil, wire.InvalidRequest, "an id must be a string or a number"), true
	case !utf8.Valid(data):
		return failure(m.ID, wire.ParseError, "a message is not valid UTF-8"), m.Method != ""
	}
	return m, false
}

// newRequest checks a request. modern is set if its transport has already shown that era.
func newRequest(m wire.Message, modern bool) (*Request, *wire.Error) {
	r := &Request{ID: m.ID, Method: m.Method, Params: m.Params, Meta: m.Params.Object("_meta")}
	if r.Params.Present() && !r.Params.IsObject() && r.Params.Bytes().Kind() != 'n' {
		return r, wire.Errorf(wire.InvalidParams, "sentinel: params must be an object")
	}
	if err := errors.Join(r.Params.CheckLookalikes(paramKeys...), r.Meta.CheckLookalikes(metaKeys...)); err != nil {
		return r, wire.Errorf(wire.InvalidParams, "sentinel: %v", err)
	}
	version := r.Meta.Text(wire.MetaVersion)
	r.Modern = modern || m.Method == "server/discover" || r.Meta.Has(wire.MetaVersion) && !slices.Contains(wire.LegacyVersions, version)
	switch {
	case !r.Modern:
		return r, nil
	case version == "" || r.Meta.Get(wire.MetaCapabilities).Kind() != '{':
		return r, wire.Errorf(wire.InvalidParams, "sentinel: _meta needs %s and %s", wire.MetaVersion, wire.MetaCapabilities)
	case version != wire.ModernVersion:
		return r, unsupported(version)
	default:
		return r, nil
	}
}

func unsupported(version string) *wire.Error {
	err := wire.Errorf(wire.UnsupportedVersion, "sentinel: unsupported protocol version")
	err.Data = wire.Marshal(struct {
		Supported []string `json:"supported"`
		Requested string   `json:"requested"`
	}{Versions, version}).Bytes()
	return err
}

// NegotiatedVersion returns the revision with which to answer an initialize.
func (r *Request) NegotiatedVersion() string {
	if wanted := r.Params.Text("protocolVersion"); slices.Contains(wire.LegacyVersions, wanted) {
		return wanted
	}
	return wire.LegacyVersions[0]
}
