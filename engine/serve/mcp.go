package serve

import (
	"context"
	_ "embed"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

//go:embed tool.json
var toolText []byte

// tool is the definition of the only tool.
var tool = func() wire.Object {
	definition := jsontext.Value(slices.Clone(toolText))
	if err := definition.Compact(); err != nil { // stdio takes one line
		panic(err)
	}
	return wire.ObjectOf(definition)
}()

// session is one MCP client's connection. It has no state, so both eras are served alike.
type session struct{ server *Server }

func (s *Server) openSession(*mcpserver.Peer) mcpserver.Session { return session{s} }

func (session) Notify(wire.Message) {}
func (session) Close()              {}

// Serve answers one request.
func (s session) Serve(r *mcpserver.Request) (wire.Object, *wire.Error) {
	version := wire.Quote(s.server.opts.Version)
	serverInfo := wire.Object{}.With("name", wire.Quote("sentinel")).With("version", version).Bytes()
	handshake := wire.Object{}.With("capabilities", []byte(`{"tools":{}}`))
	var result wire.Object
	switch {
	case r.Method == "initialize" && !r.Modern:
		result = handshake.With("protocolVersion", wire.Quote(r.NegotiatedVersion())).With("serverInfo", serverInfo)
	case r.Method == "ping" && !r.Modern:
		result = wire.ObjectOf([]byte("{}"))
	case r.Method == "server/discover":
		result = uncached(r, handshake.With("supportedVersions", wire.Marshal(mcpserver.Versions).Bytes()))
	case r.Method == "tools/list" && r.Params.Text("cursor") != "":
		return result, mcpserver.Errorf(wire.InvalidParams, "this server gives no cursors")
	case r.Method == "tools/list":
		result = uncached(r, result.With("tools", slices.Concat([]byte("["), tool.Bytes(), []byte("]"))))
	case r.Method == "tools/call" && r.Params.Text("name") != tool.Text("name"):
		return result, mcpserver.Errorf(wire.InvalidParams, "the only tool is %s", tool.Text("name"))
	case r.Method == "tools/call":
		result = s.call(r.Context(), r.Params.Object("arguments"))
	default:
		return result, mcpserver.Errorf(wire.MethodNotFound, "this method is not served")
	}
	if r.Modern {
		meta := wire.Object{}.With(wire.MetaServer, serverInfo)
		result = result.With("resultType", wire.Quote("complete")).With("_meta", meta.Bytes())
	}
	return result, nil
}

// uncached tells a client of the modern era not to cache result.
func uncached(r *mcpserver.Request, result wire.Object) wire.Object {
	if !r.Modern {
		return result
	}
	return result.With("ttlMs", []byte("0")).With("cacheScope", wire.Quote("private"))
}

// call runs the tool, which looks a server up in the evidence.
func (s session) call(ctx context.Context, arguments wire.Object) wire.Object {
	const noVerdict = `, so there is no verdict on any server. A person can run "sentinel ledger verify".`
	query := strings.TrimSpace(arguments.Text("server"))
	if query == "" || arguments.Len() != 1 {
		return errorResult(`the only argument is "server": a name or a URL`)
	}
	i := s.server.integrity.get()
	if i.ledgerErr != nil {
		s.server.opts.Log.Error("{error}", "error", i.ledgerErr)
		return errorResult("the ledger is " + string(i.State) + noVerdict)
	}
	found, err := s.server.monitor.Find(ctx, query)
	if err != nil {
		s.server.opts.Log.Error("failed to read the evidence", "error", err)
		return errorResult("the evidence cannot be read" + noVerdict)
	}
	structured := wire.Marshal(newAnswer(found)).Bytes()
	return textResult(string(structured)).With("structuredContent", structured)
}

func errorResult(cause string) wire.Object {
	return textResult("sentinel: "+cause).With("isError", []byte("true"))
}

func textResult(text string) wire.Object {
	content := slices.Concat([]byte(`[{"type":"text","text":`), wire.Quote(text), []byte("}]"))
	return wire.Object{}.With("content", content)
}
