package proxy

import (
	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// callTool serves tools/call.
func (s *session) callTool(r *mcpserver.Request) (wire.Object, *wire.Error) {
	if s.isNotice(s.table.Load(), r.Params.Text("name")) {
		return s.callNotice(r)
	}
	s.startedUp.Store(true)
	return s.withRoute(r, surface.Tools, func(rt *route) (wire.Object, *wire.Error) {
		call := s.newCall(r, rt)
		call.Consent = s.redeemTicket(r, &call)
		return s.decideAndCall(r, rt, call)
	})
}

// decideAndCall relays a tool call if the policy allows it, or a person does in the policy's place.
func (s *session) decideAndCall(r *mcpserver.Request, rt *route, call enforce.Call) (wire.Object, *wire.Error) {
	call.CanAsk = s.canShowForm(r)
	decision := s.conversationOf(r).Decide(call)
	switch decision.Outcome {
	case policy.Allow:
		return s.relay(&checkedRequest{request: r, route: rt, decision: decision}, rt.withServerName(r.Params))
	case policy.Ask:
		return s.askPerson(r, decision)
	default:
		return refusalResponse(r, decision.Refusal)
	}
}

// getPrompt serves prompts/get.
func (s *session) getPrompt(r *mcpserver.Request) (wire.Object, *wire.Error) {
	return s.withRoute(r, surface.Prompts, func(rt *route) (wire.Object, *wire.Error) {
		var channel policy.Channel
		if r.Params.Object("arguments").Len() > 0 {
			channel = policy.Prompts
		}
		checked, refusal := s.authorize(r, rt, channel)
		if refusal != nil {
			return refusalResponse(r, refusal)
		}
		return s.relay(checked, rt.withServerName(r.Params))
	})
}

// withRoute calls serve with the route to the tool or prompt that a request names,
// provided that the lock approves it and the arguments are unambiguous.
func (s *session) withRoute(
	r *mcpserver.Request, kind surface.Kind, serve func(*route) (wire.Object, *wire.Error),
) (wire.Object, *wire.Error) {
	name := r.Params.Get("name")
	if name.Kind() != '"' {
		return wire.Object{}, mcpserver.Errorf(wire.InvalidParams, "the request names no %s", kind.Noun())
	}
	rt, refusal := s.findRoute(r, byKey(itemKey{kind, wire.Unquote(name)}))
	if rt == nil {
		refusal = s.noRoute(kind)
	}
	if refusal != nil {
		return refusalResponse(r, s.refuse(r, rt, refusal))
	}
	if err := checkArguments(r, rt); err != nil {
		refusal = &enforce.Refusal{Rule: "ambiguous-request", Cause: "a server could read the request in another way"}
		if s.settingsFor(rt).RecordFull() { // the message quotes keys, which can be data
			refusal.Cause = err.Message
		}
		s.refuse(r, rt, refusal) // only for the record, since the protocol has an error for this
		return wire.Object{}, err
	}
	return serve(rt)
}

// complete serves completion/complete.
func (s *session) complete(r *mcpserver.Request) (wire.Object, *wire.Error) {
	ref := r.Params.Object("ref")
	if err := ref.CheckLookalikes("type", "name", "uri"); err != nil {
		return wire.Object{}, mcpserver.Errorf(wire.InvalidParams, "%v", err)
	}
	var (
		kind    surface.Kind
		rt      *route
		refusal *enforce.Refusal
	)
	switch ref.Text("type") {
	case "ref/prompt":
		kind = surface.Prompts
		rt, refusal = s.findRoute(r, byKey(itemKey{kind, ref.Text("name")}))
	case "ref/resource":
		kind = surface.Resources
		rt, refusal = s.findRoute(r, byKey(itemKey{surface.ResourceTemplates, ref.Text("uri")}))
		if rt == nil {
			rt, refusal = s.findResourceRoute(r, ref.Text("uri"))
		}
	default:
		return wire.Object{}, mcpserver.Errorf(wire.InvalidParams, "ref must be a ref/prompt or a ref/resource")
	}
	if rt == nil {
		refusal = unknown(kind)
	}
	if refusal != nil {
		return refusalResponse(r, s.refuse(r, rt, refusal))
	}
	const beforeTheCapability = "2024-11-05" // a server of this revision completes without declaring it
	st := rt.server
	if !st.capabilities.Has("completions") && st.conn.link.Surface.ProtocolVersion != beforeTheCapability {
		// The proxy declared the capability for another server.
		return markComplete(r, wire.ObjectOf([]byte(`{"completion":{"values":[]}}`))), nil
	}
	checked, refusal := s.authorize(r, rt, policy.Completions)
	if refusal != nil {
		return refusalResponse(r, refusal)
	}
	return s.relay(checked, r.Params.With("ref", rt.withServerName(ref).Bytes()))
}
