package proxy

import (
	"fmt"
	"os"

	"github.com/sentinel/sentinel/engine/conversation"
	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/wire"
	"github.com/sentinel/sentinel/engine/project/clients"
)

// This file says which conversation a request belongs to.

// stdioParty returns the party of the client on stdio.
func (p *Proxy) stdioParty() enforce.Party {
	switch {
	case p.opts.Conversation != "":
		return enforce.Party{Conversation: conversation.Named(p.opts.Conversation)}
	case p.opts.Client != nil:
		return enforce.Party{Conversation: p.opts.Client.Current()}
	default:
		return enforce.Party{Conversation: conversation.Named(p.Run()).SealedWith(string(p.cursorKey))}
	}
}

// httpParty returns the party of the clients that use one token, or none. An MCP session would not do as the
// boundary of taint, since a client can ask for a new one. Nor would the run, since the clients outlive a restart.
func (p *Proxy) httpParty(credential string) enforce.Party {
	party := enforce.Party{Credential: credential, Token: p.tokens[credential]}
	name := p.opts.Conversation
	if name == "" {
		name = fmt.Sprintf("http %q %q", p.root, p.opts.Agent)
	}
	party.Conversation = conversation.Named(name)
	if credential != "" {
		party.Conversation = conversation.Named(name + "\x00" + credential).SealedWith(party.Token)
	}
	return party
}

// followsClient reports whether the conversation is whichever the client's process is in.
func (p *Proxy) followsClient() bool { return p.opts.Client != nil && p.opts.Conversation == "" }

// identifyClient notes which client the session has, if the request says so, and whether its hooks should run.
func (s *session) identifyClient(r *mcpserver.Request) {
	if s.hooks.Load() != nil {
		return
	}
	info := r.Meta.Object(wire.MetaClient)
	if r.Method == "initialize" {
		info = r.Params.Object("clientInfo")
	}
	client := clients.HooksByMCPName(info.Text("name"))
	if client == nil {
		return
	}
	hooks := &clientHooks{client: client}
	// Settings that cannot be read may well have the hooks, which the client then cannot read either.
	state, err := client.State(s.proxy.root)
	if s.proxy.followsClient() && (err != nil || state != clients.HooksAbsent) {
		hooks.missing.Source = fmt.Sprintf("a history that Sentinel cannot know, as %s has not run its hooks (%s)",
			client.Name, client.Advice)
		if client == clients.ClaudeCodeHooks {
			hooks.missing.Session = os.Getenv("CLAUDE_CODE_SESSION_ID")
		}
		s.conversation.ExpectHook(hooks.missing)
	}
	s.hooks.Store(hooks)
}

// clientHooks is a client that has hooks.
type clientHooks struct {
	client  *clients.Hooks
	missing enforce.MissingHook // zero if the project has not installed them
}

// conversationOf returns the conversation of a request, which may be nil. One process of Codex has many
// conversations at once, and names one in each tool call. All else belongs to the one that the client is in.
func (s *session) conversationOf(r *mcpserver.Request) *enforce.Conversation {
	if name := s.conversationName(r); name != "" {
		return s.proxy.enforcer.Conversation(namedParty(name))
	}
	return s.conversation
}

func (s *session) conversationName(r *mcpserver.Request) string {
	if r == nil || !s.proxy.followsClient() || !s.isCodex() && !r.Meta.Has("threadId") {
		return ""
	}
	return r.Meta.Text("sessionId")
}

func namedParty(name string) enforce.Party {
	ref := conversation.Named(name)
	return enforce.Party{Conversation: ref, Label: ref.ID[:8]}
}

func (s *session) isCodex() bool {
	hooks := s.hooks.Load()
	return hooks != nil && hooks.client == clients.CodexHooks
}

// joinConversation readies the conversation that a request names, unless the last such request named it too.
func (s *session) joinConversation(r *mcpserver.Request) *enforce.Refusal {
	name := s.conversationName(r)
	if name == "" || s.lastNamed.Load() == name {
		return nil
	}
	if hooks := s.hooks.Load(); hooks != nil {
		s.conversationOf(r).ExpectHook(hooks.missing)
	}
	if err := s.proxy.enforcer.Stored().Join(*s.proxy.opts.Client, conversation.Named(name)); err != nil {
		return s.unstored(err)
	}
	s.lastNamed.Store(name)
	return nil
}

// poolTaint shares the taint among all conversations of Codex, for a request that may be of any.
// Codex names none when its model reads or lists resources.
func (s *session) poolTaint(r *mcpserver.Request) *enforce.Refusal {
	if !s.proxy.followsClient() || !s.isCodex() || r.Method == enforce.MethodCallTool || s.conversationName(r) != "" {
		return nil
	}
	if err := s.proxy.enforcer.Stored().Pool(*s.proxy.opts.Client); err != nil {
		return s.unstored(err)
	}
	return nil
}

func (s *session) unstored(err error) *enforce.Refusal {
	s.proxy.notices.Error("failed to use the stored conversation", "error", err)
	return enforce.Unstored
}
