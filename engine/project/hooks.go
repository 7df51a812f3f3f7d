package project

import (
	"path/filepath"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/project/clients"
)

// The files that show who reads .mcp.json. Claude Code makes .claude when a person first enables a server.
var (
	signsOfClaude  = []string{".claude", "CLAUDE.md", "CLAUDE.local.md"}
	signsOfCopilot = []string{".github/copilot-instructions.md", ".github/copilot"}
)

// HookClients returns the clients that need hooks in this project: those whose own config starts the proxy.
//
// Copilot reads .mcp.json too. That file counts as Claude Code's unless the project shows signs of Copilot alone,
// because missing hooks cost protection, and spare ones only a file.
func (p *Project) HookClients() []*clients.Hooks {
	var found []*clients.Hooks
	for _, h := range clients.AllHooks {
		isCopilots := h == clients.ClaudeCodeHooks && p.hasAny(signsOfCopilot) && !p.hasAny(signsOfClaude)
		if p.StartsProxy(h) && !isCopilots {
			found = append(found, h)
		}
	}
	return found
}

// StartsProxy reports whether a config that the client reads starts the proxy.
func (p *Project) StartsProxy(h *clients.Hooks) bool {
	return slices.ContainsFunc(p.Proxies, func(s Source) bool { return clients.HooksByConfig(s.File) == h })
}

func (p *Project) hasAny(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return textfile.Exists(filepath.Join(p.Root, name)) })
}
