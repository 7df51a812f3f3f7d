package proxy

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// outbound returns params as the server's era has them. Within one era they
// are unchanged, unless they ask for what the proxy does not advertise.
func (s *session) outbound(r *mcpserver.Request, c *connection, params wire.Object) wire.Object {
	meta := r.Meta
	if c.modern() {
		meta = meta.With(wire.MetaCapabilities, s.capabilitiesOf(r).Without("extensions", "tasks").Bytes())
	} else {
		meta = meta.Without(wire.MetaVersion, wire.MetaCapabilities, wire.MetaClient, wire.MetaLogLevel)
	}
	if c.modern() && !r.Modern {
		own := c.link.Meta()
		meta = meta.With(wire.MetaVersion, own.Get(wire.MetaVersion)).With(wire.MetaClient, own.Get(wire.MetaClient))
		if !meta.Has(wire.MetaCapabilities) { // the session opened in the other era
			meta = meta.With(wire.MetaCapabilities, []byte("{}"))
		}
		if level := s.logLevel.Load(); level != nil {
			meta = meta.With(wire.MetaLogLevel, wire.Quote(*level))
		}
	}
	if meta.Len() == 0 && r.Meta.Len() > 0 {
		meta = wire.Object{}
	}
	return params.With("_meta", meta.Bytes()).Without("task")
}

// inbound returns a server's response as the client's era has it.
func inbound(r *mcpserver.Request, c *connection, response wire.Message) (wire.Object, *wire.Error) {
	result, err := response.Result, response.Error
	switch bridged := r.Modern != c.modern(); {
	case err != nil && bridged:
		return result, translated(r, err)
	case err != nil || !bridged:
		return result, err
	case r.Modern && r.Method == "resources/read":
		return uncached(completed(r, result)), nil
	case r.Modern:
		return completed(r, result), nil
	}
	if result.Has("structuredContent") && result.Get("structuredContent").Kind() != '{' {
		result = result.Without("structuredContent")
	}
	return result.Without("resultType", "ttlMs", "cacheScope"), nil
}

func translated(r *mcpserver.Request, err *wire.Error) *wire.Error {
	code := err.Code
	switch {
	case r.Modern && code == wire.NoSuchResource:
		code = wire.InvalidParams
	case r.Modern && code == wire.URLNeeded:
		code = wire.InternalError
	case !r.Modern && code == wire.InvalidParams && r.Method == "resources/read":
		code = wire.NoSuchResource
	default:
		return err
	}
	return &wire.Error{Code: code, Message: err.Message, Data: err.Data}
}

// listedTo leaves out an output schema that a legacy client would fail the whole list for.
func (e *entry) listedTo(r *mcpserver.Request) wire.Object {
	schema := e.item.Definition.Get("outputSchema")
	bridged := !r.Modern && (e.standing.phase != up || e.standing.modern())
	if bridged && e.kind == surface.Tools && schema != nil && schema.Get("type").Text() != "object" {
		return e.definition.Without("outputSchema")
	}
	return e.definition
}

var resultComplete = jsontext.Value(`"complete"`)

func completed(r *mcpserver.Request, result wire.Object) wire.Object {
	if r.Modern {
		return result.With("resultType", resultComplete)
	}
	return result
}

func uncached(result wire.Object) wire.Object {
	return result.With("ttlMs", []byte("0")).With("cacheScope", []byte(`"private"`))
}
