package proxy

import (
	"bytes"
	"fmt"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// This file labels all that passes towards the agent, except what the lock approves.

const metaPrompt = "sentinel/userPrompt"

// takePrompt hears what a host says that its user wrote, and keeps that from the servers.
func (s *session) takePrompt(r *mcpserver.Request) {
	if r.Meta.Get(metaPrompt) == nil {
		return
	}
	if s.isAnonymous(r) && r.Modern {
		r.UserPrompt = r.Meta.Text(metaPrompt)
	} else {
		s.scope.hear(r.Meta.Text(metaPrompt), s.sourcesFor(r))
	}
	r.Params = withMeta(r.Params, r.Meta.Without(metaPrompt))
	r.Meta = r.Params.Object("_meta")
}

// isAnonymous reports whether a request came over HTTP without a token, where all clients share one scope.
func (s *session) isAnonymous(r *mcpserver.Request) bool {
	return r != nil && r.Header != nil && s.peer.Agent == ""
}

// sourcesFor returns what may vouch for a request, or nil if that is all that its scope has seen.
// Anonymous clients must not vouch for each other, not even through a trusted tool that repeats its
// query. So a legacy session has sources of its own. The modern era has no sessions, so each request has.
func (s *session) sourcesFor(r *mcpserver.Request) *provenance.Sources {
	switch {
	case !s.isAnonymous(r):
		return nil
	case r.Modern:
		return new(provenance.Sources)
	default:
		return &s.sources
	}
}

// withMeta leaves out a _meta that is empty.
func withMeta(o, meta wire.Object) wire.Object {
	if meta.Len() == 0 {
		return o.Without("_meta")
	}
	return o.With("_meta", meta.Bytes())
}

// label returns a server's response as the agent may see it.
func (s *session) label(r *mcpserver.Request, x *errand, m wire.Message) wire.Message {
	var tool *policy.Tool
	result, method := m.Result, r.Method
	switch {
	case m.Error != nil:
		result = wire.Marshal(m.Error)
	case result.Text("resultType") == inputRequired:
		method = inputRequired
	case x.kind == surface.Tools:
		tool = x.settings.policy.Tool(x.name)
	}
	if tool != nil && tool.Declassify != "" { // a modern server signs each result, and there is room for prose in that
		result = withMeta(result, result.Object("_meta").Without(wire.MetaServer))
	}
	raw := result.Bytes()
	span, brought := s.scope.see(
		func(*provenance.Trace) provenance.Node { return s.scope.labelResult(x, tool, raw) },
		func() source {
			from := x.source(r)
			from.content = s.rec.hold(raw, x.settings.recordFull, x.asked.arguments)
			return from
		})
	if span.Label == provenance.System {
		m.Result = result
	}
	span.Of, span.Method, span.Server, span.Name = x.action.ID, method, x.span.Server, x.span.Name
	span.IsError = m.Error != nil || isTrue(result, "isError")
	// Every later denial will point to the result that brought the taint, so that one is written at once.
	s.rec.result(span, raw, x.settings.recordFull, brought, x.secrets...)
	s.screener.submit(screening{scope: s.scope, result: span.ID, raw: raw, call: x})
	return m
}

func (x *errand) source(r *mcpserver.Request) source {
	const enough = 2 << 10
	what, arguments := fmt.Sprintf("the %s %q", x.kind.Noun(), visible.Line(x.name)), r.Params.Get("arguments")
	switch r.Method {
	case "resources/read":
		what, arguments = "a resource", r.Params.Get("uri")
	case completeMethod:
		what = "a completion"
	}
	return source{what: what + " of " + server(x.standing.upstream.name), arguments: bytes.Clone(arguments[:min(enough, len(arguments))])}
}

var asides = map[string]string{
	progress: "a progress message", logMessage: "a log message", resourceUpdated: "the news of a resource",
	listRoots: "a request for roots", createMessage: "a sampling request", elicit: "a question", visited: "the news of a visit",
}

// labelAside labels a request or a notification of a server, unless it has no words in it.
func (s *session) labelAside(from *upstream, m wire.Message) {
	isNumber := func(name string) bool { return !m.Params.Has(name) || m.Params.Get(name).Kind() == '0' }
	if m.Method == listRoots && m.Params.Without("_meta").Len()+m.Params.Object("_meta").Len() == 0 ||
		m.Method == progress && isNumber("progress") && isNumber("total") && m.Params.Without("progressToken", "progress", "total").Len() == 0 {
		return
	}
	s.scope.overhear(asides[m.Method], from.name, m.Params.Bytes())
}

// tellAside is tell for what a server wrote.
func (s *session) tellAside(from *upstream, m wire.Message) {
	if s.listening() {
		s.labelAside(from, m)
		s.tell(m)
	}
}
