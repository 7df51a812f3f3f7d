package proxy

import (
	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// This file reports to the conversation all that passes towards the agent, except
// the definitions that the lock approves, and what the user wrote.

// metaPrompt is the key of _meta under which a client may say what its user wrote.
const metaPrompt = "sentinel/userPrompt"

// takePrompt passes the user's prompt in a request to the conversation, and removes it so that no server sees it.
func (s *session) takePrompt(r *mcpserver.Request) {
	if r.Meta.Get(metaPrompt) == nil {
		return
	}
	if s.isAnonymous(r) && r.Modern {
		r.UserPrompt = r.Meta.Text(metaPrompt)
	} else {
		s.conversationOf(r).Prompt(r.Meta.Text(metaPrompt), s.sourcesFor(r))
	}
	r.Params = withMeta(r.Params, r.Meta.Without(metaPrompt))
	r.Meta = r.Params.Object("_meta")
}

// isAnonymous reports whether a request came over HTTP without a token. All such clients share one conversation.
func (s *session) isAnonymous(r *mcpserver.Request) bool {
	return r.Header != nil && s.peer.Agent == ""
}

// sourcesFor returns what may vouch for a request, or nil if that is all that its conversation has seen.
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

// labelResponse reports a server's response to the conversation, and returns it as the agent may see it.
func (s *session) labelResponse(checked *checkedRequest, response wire.Message) (wire.Message, *enforce.Refusal) {
	decision := checked.decision
	kind, result := enforce.Output, response.Result
	switch {
	case response.Error != nil:
		kind = enforce.Failure
		result = wire.Marshal(response.Error)
	case asksForInput(result):
		kind = enforce.InputRequired
	case decision.MayDeclassify():
		// A modern server describes itself in each result, and there is room for prose in that.
		result = withMeta(result, result.Object("_meta").Without(wire.MetaServer))
	}
	observed := enforce.Result{Kind: kind, Content: result.Bytes(), IsError: isTrue(result, "isError")}
	trusted, refusal := s.conversationOf(checked.request).Observe(decision, observed)
	if refusal == nil {
		refusal = s.poolTaint(checked.request)
	}
	if refusal != nil {
		return wire.Message{}, refusal
	}
	if trusted { // the agent gets exactly what was trusted
		response.Result = result
	}
	return response, nil
}

// messageNames says what each message of a server is, for the description of a taint.
var messageNames = map[string]string{
	notifyProgress:        "a progress message",
	notifyLog:             "a log message",
	notifyResourceUpdated: "the news of a resource",
	notifyPageVisited:     "the news of a visit",
	methodListRoots:       "a request for roots",
	enforce.MethodSample:  "a sampling request",
	methodElicit:          "a question",
}

// labelMessage reports a request or a notification of a server to the conversation, unless it has no words in it.
// during is the client's request that it comes with, or nil. If there is a refusal, the message must go no further.
func (s *session) labelMessage(from *upstream, m wire.Message, during *mcpserver.Request) *enforce.Refusal {
	if isWordless(m) {
		return nil
	}
	return s.conversationOf(during).ObserveMessage(messageNames[m.Method], from.name, m.Params.Bytes())
}

// isWordless reports whether a message holds no text that its server chose.
func isWordless(m wire.Message) bool {
	switch m.Method {
	case methodListRoots:
		return m.Params.Without("_meta").Len() == 0 && m.Params.Object("_meta").Len() == 0
	case notifyProgress:
		isNumber := func(name string) bool { return !m.Params.Has(name) || m.Params.Get(name).Kind() == '0' }
		others := m.Params.Without("progressToken", "progress", "total")
		return isNumber("progress") && isNumber("total") && others.Len() == 0
	default:
		return false
	}
}
