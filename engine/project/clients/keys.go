package clients

import "strings"

// The keys that a server's entry may have, in any client, by what they mean for wrap.
// The keys of timeouts are [document.TimeoutKeys].
var (
	// PortableKeys can be expressed in sentinel.yaml, or only describe the entry.
	PortableKeys = strings.Fields(`
		command cmd args cwd env environment envs env_vars env_keys envFile
		url httpUrl serverUrl uri type transport transportType
		headers http_headers env_http_headers bearer_token_env_var headersHelper
		enabled disabled name description source gallery version comment`)
	// IncludeKeys list the only tools that the client uses.
	IncludeKeys = []string{"includeTools", "enabled_tools", "tools"}
	// ExcludeKeys list tools that the client does not use.
	ExcludeKeys = []string{"excludeTools", "disabled_tools", "disabledTools"}
	// ApprovalKeys say which calls need a person's approval.
	ApprovalKeys = []string{"autoApprove", "alwaysAllow", "trust", "tools", "default_tools_approval_mode"}
	// SignInKeys configure the client's own OAuth.
	SignInKeys = []string{"oauth", "auth", "scopes"}
)

// IsCommentKey reports whether a key looks like those that people use for comments in JSON, such as "//" or "_note".
func IsCommentKey(key string) bool { return strings.IndexAny(key, "/_$#") == 0 }
