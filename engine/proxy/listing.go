package proxy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// This file answers the requests that the routing table alone can answer: the handshake and the lists.

// initialize serves the legacy handshake.
func (s *session) initialize(r *mcpserver.Request) (wire.Object, *wire.Error) {
	result := s.handshake(r).With("protocolVersion", wire.Quote(r.NegotiatedVersion()))
	return result.With("serverInfo", s.serverInfo()), nil
}

// discover serves the modern handshake.
func (s *session) discover(r *mcpserver.Request) (wire.Object, *wire.Error) {
	return s.ownResult(r, s.handshake(r).With("supportedVersions", wire.Marshal(mcpserver.Versions).Bytes())), nil
}

func (s *session) serverInfo() jsontext.Value {
	return wire.Object{}.With("name", wire.Quote("sentinel")).With("version", wire.Quote(s.proxy.opts.Version)).Bytes()
}

// relayedCapabilities are those that the proxy declares if any server does, besides tools.
var relayedCapabilities = []struct{ name, value string }{
	{"prompts", `{"listChanged":true}`},
	{"resources", `{"listChanged":true}`},
	{"completions", `{}`},
	{"logging", `{}`},
}

// handshake returns the capabilities and instructions of all servers together. It
// advertises no extension: tool output and instructions would travel there unchecked.
func (s *session) handshake(r *mcpserver.Request) wire.Object {
	table := s.checkedTable(r)
	offered := wire.Object{}.With("tools", []byte(`{"listChanged":true}`))
	// Capabilities cannot be added later, so those of a server that has yet to be approved are assumed.
	isUnknown := func(st *serverState) bool { return !st.capabilities.Present() }
	if s.proxy.opts.Explain && (table.servers == nil || slices.ContainsFunc(table.servers, isUnknown)) {
		offered = offered.With("prompts", []byte(`{"listChanged":true}`)).With("resources", []byte(`{"listChanged":true}`))
	}
	for _, st := range table.servers {
		for _, capability := range relayedCapabilities {
			if st.capabilities.Has(capability.name) && !offered.Has(capability.name) {
				offered = offered.With(capability.name, []byte(capability.value))
			}
		}
		if st.takesSubscriptions() {
			offered = offered.With("resources", []byte(`{"listChanged":true,"subscribe":true}`))
		}
	}
	instructions := joinInstructions(s.noticeInstructions(table), table)
	return wire.Object{}.With("capabilities", offered.Bytes()).With("instructions", instructions)
}

// joinInstructions returns the proxy's notice and the servers' instructions, or nil.
// Unless there is one server, each server's text says whose it is.
func joinInstructions(notice string, table *routingTable) jsontext.Value {
	var texts []string
	if notice != "" {
		texts = append(texts, notice)
	}
	for _, rt := range table.served(surface.Instructions) {
		text := wire.Unquote(rt.definition.Bytes())
		if text == "" {
			continue
		}
		if len(table.servers) > 1 {
			text = fmt.Sprintf("# Instructions of %s\n\n%s", enforce.DescribeServer(rt.server.upstream.name), text)
		}
		texts = append(texts, text)
	}
	if len(texts) == 0 {
		return nil
	}
	return wire.Quote(strings.Join(texts, "\n\n"))
}

var errUnknownCursor = mcpserver.Errorf(wire.InvalidParams, "the proxy did not give this cursor")

// listHandler returns the handler that serves the whole list of one kind, in one page.
func (s *session) listHandler(kind surface.Kind) handler {
	return func(r *mcpserver.Request) (wire.Object, *wire.Error) {
		if r.Params.Text("cursor") != "" {
			return wire.Object{}, errUnknownCursor
		}
		var definitions []jsontext.Value
		table := s.freshTable(r)
		for _, rt := range table.served(kind) {
			definitions = append(definitions, definitionForClient(r, rt).Bytes())
		}
		if kind == surface.Tools {
			definitions = append(definitions, s.noticeTools(table)...)
		}
		return s.ownResult(r, wire.Object{}.With(string(kind), jsonArray(definitions))), nil
	}
}

// ownResult completes a result that the proxy wrote. It must not be cached, or a list would outlive a withdrawal.
func (s *session) ownResult(r *mcpserver.Request, result wire.Object) wire.Object {
	if !r.Modern {
		return result
	}
	return withMeta(markUncached(markComplete(r, result)), wire.Object{}.With(wire.MetaServer, s.serverInfo()))
}
