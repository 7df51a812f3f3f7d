package proxy

import (
	"slices"

	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// This file turns MCP requests into the calls that package enforce decides.

// checkedRequest is a request that has been routed and allowed. Only such a request can be relayed.
type checkedRequest struct {
	request  *mcpserver.Request
	route    *route
	decision *enforce.Decision
}

// newCall describes a request for enforcement. rt is nil if the request found no route.
func (s *session) newCall(r *mcpserver.Request, rt *route) enforce.Call {
	call := enforce.Call{
		Method:   r.Method,
		Name:     r.Params.Text("name"),
		URI:      r.Params.Text("uri"),
		Settings: s.settingsFor(rt),
		Sources:  s.sourcesFor(r),
		Prompt:   r.UserPrompt,
	}
	switch {
	case r.Method == enforce.MethodComplete:
		call.Arguments = r.Params.Without("_meta").Bytes()
	case r.Params.Has("arguments"):
		call.Arguments = r.Params.Get("arguments")
	}
	if rt != nil {
		call.Target = rt.target()
	}
	return call
}

// settingsFor returns the settings for a request on a route, which may be nil. A request is decided
// under the settings of the view that checked its server, so the lock and sentinel.yaml act as one unit.
func (s *session) settingsFor(rt *route) *enforce.Settings {
	if rt != nil && rt.server.phase == up {
		return rt.server.settings
	}
	_, settings := s.proxy.refreshSettings()
	return settings
}

// refuse records a request that the proxy will not send, whatever the policy says.
// It returns the refusal to give the client, which is another one if the agent is quarantined.
func (s *session) refuse(r *mcpserver.Request, rt *route, refusal *enforce.Refusal) *enforce.Refusal {
	call := s.newCall(r, rt)
	call.Refusal = refusal
	return s.conversationOf(r).Decide(call).Refusal
}

// authorize decides a request that is not for a tool. channel is empty unless the request carries words of the agent.
func (s *session) authorize(
	r *mcpserver.Request, rt *route, channel policy.Channel,
) (*checkedRequest, *enforce.Refusal) {
	call := s.newCall(r, rt)
	call.Channel = channel
	if channel != "" {
		call.Refusal = s.poolTaint(r)
	}
	call.Consent = s.redeemTicket(r, &call)
	decision := s.conversationOf(r).Decide(call)
	if decision.Outcome != policy.Allow {
		return nil, decision.Refusal
	}
	return &checkedRequest{request: r, route: rt, decision: decision}, nil
}

// authorizeResource finds the server of a resource, and decides whether that server may be told the URI.
// A URI that the server has listed is the server's own text. Any other may carry words of the agent.
func (s *session) authorizeResource(r *mcpserver.Request, uri string) (*checkedRequest, *enforce.Refusal) {
	rt, refusal := s.findResourceRoute(r, uri)
	if rt == nil {
		refusal = unknown(surface.Resources)
	}
	if refusal != nil {
		return nil, s.refuse(r, rt, refusal)
	}
	u := rt.server.upstream
	isListed := func(t *routingTable) bool {
		listers, _ := s.owners.lookup(uri)
		return t.isLockedResource(uri) || slices.Contains(listers, u)
	}
	channel := policy.Resources
	if slices.ContainsFunc(rt.server.routes, func(template *route) bool { return template.confines(uri) }) {
		channel = policy.Templates
	}
	if s.conversationOf(r).WouldDeny(s.settingsFor(rt), u.name, channel) && !isListed(s.currentTable()) {
		s.listResourcesUntil(r, isListed)
	}
	if isListed(s.currentTable()) {
		return s.authorize(r, rt, "")
	}
	return s.authorize(r, rt, channel)
}

// confines reports whether the route is for an approved template within which a URI stays.
func (rt *route) confines(uri string) bool {
	isApprovedTemplate := rt.key.kind == surface.ResourceTemplates && rt.refusal == nil
	return isApprovedTemplate && fitsTemplate(rt.key.name, uri) && policy.StaysWithin(rt.key.name, uri)
}

// authorizeSampling decides whether a server may have a reply from the model, before the model is asked for one.
// It returns nil if the server may.
func (s *session) authorizeSampling(u *upstream) *enforce.Refusal {
	decision := s.conversation.Decide(enforce.Call{
		Method:   enforce.MethodSample,
		Target:   &enforce.Target{Server: u.name},
		Channel:  policy.Sampling,
		Settings: s.settingsFor(nil),
	})
	return decision.Refusal
}
