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

// Request is a request from a client. It has been checked to be unambiguous: a server that
// ignores the case of keys finds the same members in it as Sentinel does.
type Request struct {
	ID     jsontext.Value
	Method string
	Params wire.Object
	Meta   wire.Object // the _meta of Params
	Modern bool        // the request is of the modern era
	Header http.Header // nil on stdio
	// UserPrompt is for the session to set, where what the user wrote holds only for this request.
	UserPrompt string

	ctx   context.Context
	send  func(wire.Message) bool
	stdio *stdioRequest // nil on HTTP
}

// Context ends when the client cancels the request, or leaves.
func (r *Request) Context() context.Context { return r.ctx }

// Send sends a message on the request's own stream, and reports whether it could.
func (r *Request) Send(m wire.Message) bool { return r.send(m) }

// NegotiatedVersion returns the protocol revision with which to answer an initialize request.
func (r *Request) NegotiatedVersion() string {
	if wanted := r.Params.Text("protocolVersion"); slices.Contains(wire.LegacyVersions, wanted) {
		return wanted
	}
	return wire.LegacyVersions[0]
}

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

// Errorf returns an error that a client can tell from a server's.
func Errorf(code int64, format string, args ...any) *wire.Error {
	return wire.Errorf(code, "sentinel: "+format, args...)
}

// errorResponse takes a nil id if the request's is not known.
func errorResponse(id jsontext.Value, code int64, format string, args ...any) wire.Message {
	if id == nil {
		id = jsontext.Value("null")
	}
	return wire.Message{ID: id, Error: Errorf(code, format, args...)}
}

// decode takes the outcome of reading one message from a client. If it rejects the message, it
// returns the error to send back. An invalid response cannot be answered, so it is not rejected:
// an error takes its place, for the request that awaits it.
func decode(data []byte, readErr error) (m wire.Message, rejected bool) {
	if readErr != nil {
		return undecodable(readErr)
	}
	if jsontext.Value(data).Kind() == '[' {
		return errorResponse(nil, wire.InvalidRequest, "a batch is not accepted: send one message at a time"), true
	}
	m, err := wire.Decode(data)
	switch {
	case err != nil:
		return undecodable(err)
	case m.Method == "" && !m.Result.Present() && m.Error == nil:
		return errorResponse(m.ID, wire.InvalidRequest, "a message has no method, result or error"), true
	case m.IsRequest() && m.ID.Kind() != '"' && m.ID.Kind() != '0':
		return errorResponse(nil, wire.InvalidRequest, "an id must be a string or a number"), true
	case !utf8.Valid(data):
		return errorResponse(m.ID, wire.ParseError, "a message is not valid UTF-8"), m.Method != ""
	}
	return m, false
}

// undecodable is the outcome of decode for a message that could not be read.
func undecodable(err error) (m wire.Message, rejected bool) {
	unreadable, ok := errors.AsType[*wire.UnreadableError](err)
	if !ok {
		return errorResponse(nil, wire.ParseError, "%v", err), true
	}
	rejected = unreadable.HasMethod || unreadable.ID == nil
	if unreadable.InvalidJSON {
		return errorResponse(unreadable.ID, wire.ParseError, "%v", err), rejected
	}
	return errorResponse(unreadable.ID, wire.InvalidRequest, "%v", err), rejected
}

// newRequest checks a request, and returns it even if it is invalid. modern is set if the
// transport has already shown that era.
func newRequest(m wire.Message, modern bool) (*Request, *wire.Error) {
	r := &Request{ID: m.ID, Method: m.Method, Params: m.Params, Meta: m.Params.Object("_meta")}
	if r.Params.Present() && !r.Params.IsObject() && r.Params.Bytes().Kind() != 'n' {
		return r, Errorf(wire.InvalidParams, "params must be an object")
	}
	if err := errors.Join(r.Params.CheckLookalikes(paramKeys...), r.Meta.CheckLookalikes(metaKeys...)); err != nil {
		return r, Errorf(wire.InvalidParams, "%v", err)
	}
	version := r.Meta.Text(wire.MetaVersion)
	namesNewVersion := r.Meta.Has(wire.MetaVersion) && !slices.Contains(wire.LegacyVersions, version)
	r.Modern = modern || m.Method == "server/discover" || namesNewVersion
	switch {
	case !r.Modern:
		return r, nil
	case version == "" || r.Meta.Get(wire.MetaCapabilities).Kind() != '{':
		return r, Errorf(wire.InvalidParams, "_meta needs %s and %s", wire.MetaVersion, wire.MetaCapabilities)
	case version != wire.ModernVersion:
		return r, unsupportedVersion(version)
	default:
		return r, nil
	}
}

func unsupportedVersion(version string) *wire.Error {
	err := Errorf(wire.UnsupportedVersion, "unsupported protocol version")
	err.Data = wire.Marshal(struct {
		Supported []string `json:"supported"`
		Requested string   `json:"requested"`
	}{Versions, version}).Bytes()
	return err
}
