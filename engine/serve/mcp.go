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

var tool = func() wire.Object {
	definition := jsontext.Value(slices.Clone(toolText))
	if err := definition.Compact(); err != nil { // stdio takes one line
		panic(err)
	}
	return wire.ObjectOf(definition)
}()

// session keeps nothing, so both eras are served alike.
type session struct{ *Server }

func (s *Server) open(*mcpserver.Peer) mcpserver.Session { return session{s} }

func (session) Notify(wire.Message) {}
func (session) Close()              {}

func (s session) Serve(r *mcpserver.Request) (wire.Object, *wire.Error) {
	self := wire.Object{}.With("name", wire.Quote("sentinel")).With("version", wire.Quote(s.opts.Version)).Bytes()
	greeting := wire.Object{}.With("capabilities", []byte(`{"tools":{}}`))
	var result wire.Object
	switch {
	case r.Method == "initialize" && !r.Modern:
		result = greeting.With("protocolVersion", wire.Quote(r.NegotiatedVersion())).With("serverInfo", self)
	case r.Method == "ping" && !r.Modern:
		result = wire.ObjectOf([]byte("{}"))
	case r.Method == "server/discover":
		result = uncached(r, greeting.With("supportedVersions", wire.Marshal(mcpserver.Versions).Bytes()))
	case r.Method == "tools/list" && r.Params.Text("cursor") != "":
		return result, wire.Errorf(wire.InvalidParams, "sentinel: this server gives no cursors")
	case r.Method == "tools/list":
		result = uncached(r, result.With("tools", slices.Concat([]byte("["), tool.Bytes(), []byte("]"))))
	case r.Method == "tools/call" && r.Params.Text("name") != tool.Text("name"):
		return result, wire.Errorf(wire.InvalidParams, "sentinel: the only tool is %s", tool.Text("name"))
	case r.Method == "tools/call":
		result = s.call(r.Params.Object("arguments"))
	default:
		return result, wire.Errorf(wire.MethodNotFound, "sentinel: this method is not served")
	}
	if r.Modern {
		result = result.With("resultType", wire.Quote("complete")).With("_meta", wire.Object{}.With(wire.MetaServer, self).Bytes())
	}
	return result, nil
}

func uncached(r *mcpserver.Request, result wire.Object) wire.Object {
	if !r.Modern {
		return result
	}
	return result.With("ttlMs", []byte("0")).With("cacheScope", wire.Quote("private"))
}

func (s session) call(arguments wire.Object) wire.Object {
	query := strings.TrimSpace(arguments.Text("server"))
	if query == "" || arguments.Len() != 1 {
		return refusal(`the only argument is "server": a name or a URL`)
	}
	i := s.integrity.get()
	if i.unsound != nil {
		s.opts.Log.Error("{error}", "error", i.unsound)
		return refusal("the ledger is " + string(i.State) + `, so there is no verdict on any server. A person can run "sentinel ledger verify".`)
	}
	found, err := s.monitor.Find(context.Background(), query)
	if err != nil {
		s.opts.Log.Error("failed to read the evidence", "error", err)
		return refusal(`the evidence cannot be read, so there is no verdict on any server. A person can run "sentinel ledger verify".`)
	}
	structured := wire.Marshal(answerOn(found)).Bytes()
	return textResult(string(structured)).With("structuredContent", structured)
}

func refusal(cause string) wire.Object {
	return textResult("sentinel: "+cause).With("isError", []byte("true"))
}

func textResult(text string) wire.Object {
	return wire.Object{}.With("content", slices.Concat([]byte(`[{"type":"text","text":`), wire.Quote(text), []byte("}]")))
}
