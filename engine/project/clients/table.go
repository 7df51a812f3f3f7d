package clients

import (
	"github.com/sentinel/sentinel/engine/project/vars"
)

// All lists the clients in order of precedence. If two give one name to
// different servers, the earlier client's server keeps the plain name.
var All = []*Client{
	ClaudeCode,
	{
		Name:               "Copilot CLI",
		projectFiles:       []string{".github/mcp.json"},
		userFiles:          []string{".copilot/mcp-config.json"},
		serverKeys:         mcpServers,
		findMore:           topLevelServers,
		moreKeys:           [][]string{{"*"}},
		Syntax:             vars.Claude,
		localType:          "local",
		remoteType:         "http",
		ignoresCwd:         true,
		readsHeadersHelper: true,
		NeedsHome:          true,
		WithholdsEnv:       true,
	},
	{
		Name:       "Claude Code (user and local scope)",
		userFiles:  []string{".claude.json"},
		serverKeys: mcpServers,
		findMore:   claudeLocalScope,
		moreKeys:   [][]string{{"projects", "*", "mcpServers"}},
		Syntax:     vars.Claude,
		ignoresCwd: true,
	},
	{
		Name:       "Claude Desktop",
		userFiles:  []string{"claude_desktop_config.json"},
		serverKeys: mcpServers,
		Syntax:     vars.Plain,
	},
	vsCode(Client{
		Name:         "VS Code",
		projectFiles: []string{".vscode/mcp.json"},
		userFiles:    []string{"User/mcp.json"},
		serverKeys:   [][]string{{"servers"}},
	}),
	vsCode(Client{
		Name:         "VS Code (settings)",
		projectFiles: []string{".vscode/settings.json"},
		userFiles:    []string{"User/settings.json"},
		serverKeys:   [][]string{{"mcp", "servers"}, {"mcp.servers"}},
	}),
	vsCode(Client{
		Name:         "VS Code (workspace)",
		projectFiles: []string{"*.code-workspace"},
		serverKeys:   [][]string{{"settings", "mcp", "servers"}, {"settings", "mcp.servers"}},
	}),
	vsCode(Client{
		Name: "VS Code (dev container)",
		projectFiles: []string{
			".devcontainer/devcontainer.json", ".devcontainer/*/devcontainer.json", ".devcontainer.json",
		},
		serverKeys:  [][]string{{"customizations", "vscode", "mcp", "servers"}},
		InContainer: true,
	}),
	{
		Name:         "Cursor",
		projectFiles: []string{".cursor/mcp.json"},
		serverKeys:   mcpServers,
		Syntax:       vars.Editor,
		readsEnvFile: true,
		NeedsDir:     true,
	},
	{
		Name:         "Windsurf and Devin",
		projectFiles: []string{".devin/mcp_config.json"},
		userFiles:    []string{"windsurf/mcp_config.json"},
		serverKeys:   mcpServers,
		Syntax:       vars.Editor,
	},
	{
		Name:           "Gemini CLI",
		projectFiles:   []string{".gemini/settings.json"},
		serverKeys:     mcpServers,
		findMore:       geminiServerCommand,
		moreKeys:       [][]string{{"mcp"}},
		Syntax:         vars.Gemini,
		disables:       geminiExcludes,
		prefersHTTPURL: true,
	},
	codex,
	Opencode,
	{
		Name:         "Zed",
		projectFiles: []string{".zed/settings.json"},
		userFiles:    []string{"zed/settings.json", "Zed/settings.json"},
		serverKeys:   [][]string{{"context_servers"}},
		Syntax:       vars.Plain,
		disables:     enabledIsFalse,
	},
	{
		Name:           "Roo Code and Cline",
		projectFiles:   []string{".roo/mcp.json"},
		userFiles:      []string{"mcp_settings.json", "cline_mcp_settings.json"},
		serverKeys:     mcpServers,
		Syntax:         vars.Editor,
		disables:       disabledIsTrue,
		remoteType:     "streamable-http",
		remoteOnlyKeys: []string{"headers"},
		WithholdsEnv:   true,
	},
	{
		Name:         "Kiro",
		projectFiles: []string{".kiro/settings/mcp.json"},
		serverKeys:   mcpServers,
		Syntax:       vars.Claude,
		disables:     disabledIsTrue,
		ignoresCwd:   true,
	},
	{
		Name:         "Amazon Q",
		projectFiles: []string{".amazonq/mcp.json", ".amazonq/default.json"},
		userFiles:    []string{"amazonq/mcp.json", "amazonq/default.json"},
		serverKeys:   mcpServers,
		Syntax:       vars.Editor,
	},
	{
		Name: "Continue",
		projectFiles: []string{
			".continue/mcpServers/*.json", ".continue/mcpServers/*.yaml", ".continue/mcpServers/*.yml",
		},
		userFiles:  []string{".continue/config.yaml"},
		serverKeys: mcpServers,
		Syntax:     vars.Plain,
		remoteType: "streamable-http",
	},
	{
		Name:      "Goose",
		userFiles: []string{"goose/config.yaml"},
		findMore:  gooseExtensions,
		Syntax:    vars.Plain,
		disables:  enabledIsFalse,
	},
}

// The clients in [All] that other code refers to.
var (
	ClaudeCode = &Client{
		Name:               "Claude Code",
		projectFiles:       []string{".mcp.json"},
		userFiles:          []string{"managed-mcp.json"},
		serverKeys:         mcpServers,
		findMore:           topLevelServers,
		moreKeys:           [][]string{{"*"}},
		Syntax:             vars.Claude,
		localType:          "stdio",
		remoteType:         "http",
		ignoresCwd:         true,
		readsHeadersHelper: true,
	}
	Opencode = &Client{
		Name: "opencode",
		projectFiles: []string{
			"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc",
		},
		findMore:      opencodeServers,
		moreKeys:      [][]string{{"mcp"}},
		Syntax:        vars.Opencode,
		disables:      opencodeDisables,
		localType:     "local",
		remoteType:    "remote",
		envKey:        "environment",
		commandIsList: true,
	}
	codex = &Client{
		Name:           "Codex",
		projectFiles:   []string{".codex/config.toml"},
		serverKeys:     [][]string{{"mcp_servers"}},
		Syntax:         vars.Plain,
		disables:       enabledIsFalse,
		headersKey:     "http_headers",
		NamesVariables: true,
		WithholdsEnv:   true,
		remoteOnlyKeys: []string{
			"http_headers", "env_http_headers", "bearer_token_env_var", "auth", "oauth", "oauth_resource", "scopes",
		},
	}
)

// These two are no MCP clients, but their files are read in the same way.
var (
	// Sentinel reads the servers in sentinel.yaml.
	Sentinel = &Client{Name: "Sentinel", Syntax: vars.Own, disables: disabledIsTrue, readsSurface: true}
	// unknown reads a file that the user names, at a path that no client uses.
	unknown = &Client{
		Name:       "an unknown client",
		serverKeys: [][]string{{"mcpServers"}, {"servers"}, {"mcp", "servers"}, {"context_servers"}},
		Syntax:     vars.Own,
	}
)

var mcpServers = [][]string{{"mcpServers"}}

// vsCode adds what all of VS Code's files have in common.
func vsCode(c Client) *Client {
	c.Syntax = vars.VSCode
	c.expandsTilde = true
	c.appendsToPath = true
	c.localType = "stdio"
	c.remoteType = "http"
	c.readsEnvFile = true
	return &c
}
