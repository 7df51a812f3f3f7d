package proxy

import (
	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// This file translates between the legacy and the modern era of MCP. input.go does so for requests for input.

// paramsForServer returns params as the server's era has them. Within one era
// they are unchanged, unless they ask for what the proxy does not advertise.
func (s *session) paramsForServer(r *mcpserver.Request, conn *connection, params wire.Object) wire.Object {
	meta := r.Meta
	if conn.modern() {
		meta = meta.With(wire.MetaCapabilities, s.capabilitiesOf(r).Without("extensions", "tasks").Bytes())
	} else {
		meta = meta.Without(wire.MetaVersion, wire.MetaCapabilities, wire.MetaClient, wire.MetaLogLevel)
	}
	if conn.modern() && !r.Modern {
		own := conn.link.Meta()
		meta = meta.With(wire.MetaVersion, own.Get(wire.MetaVersion)).With(wire.MetaClient, own.Get(wire.MetaClient))
		if !meta.Has(wire.MetaCapabilities) { // the session opened in the other era
			meta = meta.With(wire.MetaCapabilities, []byte("{}"))
		}
		if level := s.logLevel.Load(); level != nil {
			meta = meta.With(wire.MetaLogLevel, wire.Quote(*level))
		}
	}
	if meta.Len() == 0 && r.Meta.Len() > 0 { // only a _meta that the client sent empty stays
		meta = wire.Object{}
	}
	return params.With("_meta", meta.Bytes()).Without("task")
}

// responseForClient returns a server's response as the client's era has it.
func responseForClient(r *mcpserver.Request, conn *connection, response wire.Message) (wire.Object, *wire.Error) {
	result := response.Result
	switch {
	case r.Modern == conn.modern():
		return result, response.Error
	case response.Error != nil:
		return result, translateError(r, response.Error)
	case r.Modern && r.Method == enforce.MethodReadResource:
		return markUncached(markComplete(r, result)), nil
	case r.Modern:
		return markComplete(r, result), nil
	}
	if result.Has("structuredContent") && result.Get("structuredContent").Kind() != '{' {
		result = result.Without("structuredContent") // the legacy era allows only an object
	}
	return result.Without("resultType", "ttlMs", "cacheScope"), nil
}

// translateError gives an error from a server of the other era the code that the client's era has for it.
func translateError(r *mcpserver.Request, err *wire.Error) *wire.Error {
	translated := &wire.Error{Message: err.Message, Data: err.Data}
	switch {
	case r.Modern && err.Code == wire.NoSuchResource:
		translated.Code = wire.InvalidParams
	case r.Modern && err.Code == wire.URLNeeded:
		translated.Code = wire.InternalError
	case !r.Modern && err.Code == wire.InvalidParams && r.Method == enforce.MethodReadResource:
		translated.Code = wire.NoSuchResource
	default:
		return err
	}
	return translated
}

// definitionForClient returns the definition to list. It leaves out an output
// schema for which a legacy client would reject the whole list.
func definitionForClient(r *mcpserver.Request, rt *route) wire.Object {
	if r.Modern || rt.key.kind != surface.Tools {
		return rt.definition
	}
	mayBeModern := rt.server.phase != up || rt.server.conn.modern()
	schema := rt.item.Definition.Get("outputSchema")
	if mayBeModern && schema != nil && schema.Get("type").Text() != "object" {
		return rt.definition.Without("outputSchema")
	}
	return rt.definition
}

// markComplete gives a result the type that a modern client needs.
func markComplete(r *mcpserver.Request, result wire.Object) wire.Object {
	if r.Modern {
		return result.With("resultType", []byte(`"complete"`))
	}
	return result
}

// markUncached tells a modern client not to keep a result.
func markUncached(result wire.Object) wire.Object {
	return result.With("ttlMs", []byte("0")).With("cacheScope", []byte(`"private"`))
}
