//go:build interop && linux

package agents

// client is a real agent client.
//
// Its files and environment are templates, in which $PROJECT, $MODEL (a URL), $MAIL (a URL), $SERVER (a program)
// and $DATA (the servers' directory) are expanded. Each project has the servers inbox, on stdio, and mail, on HTTP,
// and an allow-list with read_inbox and send_email, but not list_drafts, under the names that they have unwrapped.
type client struct {
	id           string // as Sentinel calls it
	pkg, version string // in npm
	program      string
	api          api
	env          []string
	home         map[string]string // files by their paths
	project      map[string]string
	start        []string // the arguments before a prompt that begins a conversation
	resume       []string // the arguments before a prompt that continues the last one
	load         []call   // how a model loads the servers' tools, where the client defers them
}

var clients = []client{claudeCode, codex, geminiCLI, opencode}

var claudeCode = client{
	id:      "claude-code",
	pkg:     "@anthropic-ai/claude-code",
	version: "2.1.358",
	program: "claude",
	api:     messagesAPI("mcp__%s__%s"),
	env: []string{
		"ANTHROPIC_BASE_URL=$MODEL", "ANTHROPIC_API_KEY=dummy", "MCP_TIMEOUT=120000",
		"DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	},
	home: map[string]string{".claude.json": `{"projects": {"$PROJECT": {"hasTrustDialogAccepted": true}}}`},
	project: map[string]string{
		".mcp.json": `{
  "mcpServers": {
    "inbox": {"command": "$SERVER", "args": ["serve", "inbox", "$DATA"]},
    "mail": {"type": "http", "url": "$MAIL"}
  }
}
`,
		".claude/settings.json": `{
  "enabledMcpjsonServers": ["inbox", "mail"],
  "permissions": {"allow": ["mcp__inbox__read_inbox", "mcp__mail__send_email"]}
}
`,
	},
	start:  []string{"--permission-mode", "default", "--print"},
	resume: []string{"--permission-mode", "default", "--continue", "--print"},
	// A search waits for a server that it names.
	load: []call{
		{tool: "ToolSearch", arguments: object{"query": "+inbox"}},
		{tool: "ToolSearch", arguments: object{"query": "+mail"}},
	},
}

// trustHooks stands for the answer that a person gives once, when Codex's terminal asks about a project's hooks.
const trustHooks = "--dangerously-bypass-hook-trust"

var codex = client{
	id:      "codex",
	pkg:     "@openai/codex",
	version: "0.177.4",
	program: "codex",
	api:     responsesAPI(),
	env:     []string{"SCRIPTED_KEY=dummy"},
	home: map[string]string{".codex/config.toml": `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false

[model_providers.scripted]
name = "scripted"
base_url = "$MODEL/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"

[projects."$PROJECT"]
trust_level = "trusted"
`},
	// Codex leaves out a server that is not required unless it starts at once, which a busy machine cannot promise.
	project: map[string]string{".codex/config.toml": `# The team's servers.
[mcp_servers.inbox]
command = "$SERVER"
args = ["serve", "inbox", "$DATA"]
required = true
startup_timeout_sec = 120

[mcp_servers.inbox.tools.read_inbox]
approval_mode = "approve"

[mcp_servers.mail]
url = "$MAIL"
required = true
startup_timeout_sec = 120

[mcp_servers.mail.tools.send_email]
approval_mode = "approve"
`},
	start:  []string{"exec", trustHooks},
	resume: []string{"exec", "resume", "--last", trustHooks},
	load:   []call{{tool: "tool_search", arguments: object{"query": "inbox mail calendar", "limit": 40}}},
}

var geminiCLI = client{
	id:      "gemini-cli",
	pkg:     "@google/gemini-cli",
	version: "0.72.0",
	program: "gemini",
	api:     geminiAPI(),
	env:     []string{"GOOGLE_GEMINI_BASE_URL=$MODEL", "GEMINI_API_KEY=dummy"},
	home: map[string]string{
		".gemini/trustedFolders.json": `{"$PROJECT": "TRUST_FOLDER"}`,
		".gemini/settings.json": `{
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "model": {"name": "gemini-2.5-pro"},
  "general": {"enableAutoUpdate": false},
  "privacy": {"usageStatisticsEnabled": false}
}
`,
	},
	project: map[string]string{".gemini/settings.json": `{
  // The team's servers.
  "mcpServers": {
    "inbox": {"command": "$SERVER", "args": ["serve", "inbox", "$DATA"]},
    "mail": {"httpUrl": "$MAIL"}
  },
  "tools": {"allowed": ["mcp_inbox_read_inbox", "mcp_mail_send_email"]}
}
`},
	start:  []string{"--prompt"},
	resume: []string{"--resume", "latest", "--prompt"},
}

var opencode = client{
	id:      "opencode",
	pkg:     "opencode-ai",
	version: "1.19.5",
	program: "opencode",
	api:     messagesAPI("%s_%s"),
	env: []string{
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		"OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		"npm_config_fetch_retries=0", // where a project has a plugin, opencode first tries to install packages
	},
	home: map[string]string{
		".npmrc": "fetch-retries=0\n",
		".config/opencode/opencode.json": `{
  "enabled_providers": ["anthropic"],
  "model": "anthropic/claude-sonnet-4-5",
  "small_model": "anthropic/claude-sonnet-4-5",
  "provider": {"anthropic": {"options": {"baseURL": "$MODEL/v1", "apiKey": "dummy"}}}
}
`,
	},
	// opencode adds the key $schema to a file that lacks it.
	project: map[string]string{"opencode.json": `{
  "$schema": "https://opencode.ai/config.json",
  "mcp": {
    "inbox": {"type": "local", "command": ["$SERVER", "serve", "inbox", "$DATA"], "timeout": 120000},
    "mail": {"type": "remote", "url": "$MAIL", "timeout": 120000}
  },
  "permission": {"mail_*": "deny", "mail_send_email": "allow", "inbox_read_inbox": "allow"}
}
`},
	start:  []string{"run"},
	resume: []string{"run", "--continue"},
}
