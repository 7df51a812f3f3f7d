package wrap

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/engine/project/vars"
)

var (
	// keptKeys are those of a client's entry that sentinel.yaml has a way to say, or that only describe it.
	keptKeys = strings.Fields(`
		command cmd args cwd env environment envs env_vars env_keys envFile
		url httpUrl serverUrl uri type transport transportType headers http_headers env_http_headers bearer_token_env_var headersHelper
		enabled disabled name description source gallery version comment`)
	includeKeys = []string{"includeTools", "enabled_tools", "tools"}
	excludeKeys = []string{"excludeTools", "disabled_tools", "disabledTools"}
)

// movable refuses each thing about an entry that the proxy would not preserve.
func (w *wrapping) movable(l listing) bool {
	before := len(w.refusals)
	s := w.Server(l.Name)
	switch root, _ := filepath.EvalSymlinks(w.RepositoryRoot()); {
	case l.RunsProxy():
		w.refuse(l.Server, "it starts a proxy, which cannot run behind one", `remove it, or make it a plain "sentinel proxy" that only forwards variables`)
	case l.Problem != nil:
		w.refuse(l.Server, l.Problem.Error(), "mend the entry, or remove it")
	case !s.Launch.WithoutOAuth().Equal(l.Launch):
		w.refuse(l.Server, s.Sources[0].File+" gives that name to another definition", "make the two the same, or rename one and run \"sentinel approve\"")
	case !strings.HasPrefix(l.file.Path, root+string(filepath.Separator)):
		w.refuse(l.Server, "its file is a link to one outside the repository", "replace the link with a copy")
	case l.entry.At == "/mcp/serverCommand":
		w.refuse(l.Server, `it is a "serverCommand", which is no entry`, `declare it under "mcpServers"`)
	case !l.file.Has(l.at):
		w.refuse(l.Server, "its entry is written inline, and cannot be taken out in place", "give it a table, or lines, of its own")
	default:
		w.checkVariables(l)
		w.checkSecrets(l, s)
		w.checkKeys(l)
	}
	return len(w.refusals) == before
}

func (w *wrapping) checkVariables(l listing) {
	for _, ref := range slices.Compact(project.VariablesOf([]*project.Server{l.Server})) {
		if id, ok := strings.CutPrefix(ref.Name, vars.InputPrefix); ok {
			w.refuse(l.Server, fmt.Sprintf("it asks for ${%s}, and the proxy cannot prompt", ref.Name),
				fmt.Sprintf(`write %s there instead, then run "sentinel approve"`, l.Reference(strings.ToUpper(strings.Join(redact.Words(id), "_")))))
		} else if ref.Name == "CLAUDE_PLUGIN_ROOT" {
			w.refuse(l.Server, "it belongs to a plugin, which runs in other projects than this one", "wrap the projects that use the plugin instead")
		}
	}
}

func (w *wrapping) checkSecrets(l listing, s *project.Server) {
	for _, secret := range l.Secrets {
		wayOut := "write " + l.Reference(secret.Variable) + " there instead"
		if clients.ClientOf(l.file.Name) == clients.Codex {
			wayOut = "name a variable in env_vars, env_http_headers or bearer_token_env_var instead"
		} else if l.Syntax == vars.Plain {
			wayOut = "declare the server in " + project.SettingsFile + " instead, with ${" + secret.Variable + "}"
		}
		w.refuse(l.Server, secret.Field+" holds a literal secret, and "+project.SettingsFile+" is committed", wayOut+`, then run "sentinel approve"`)
	}
	if l.Secrets != nil || !project.IsClients(s.Sources[0]) {
		return
	}
	for field, value := range l.Launch.Fields() {
		// A lock hashes many values that show no sign of being secret, and those may move.
		value = strings.ReplaceAll(value, "${<literal:", "")
		if strings.Contains(value, "${<") && !strings.HasPrefix(field, "envFileValues/") {
			w.refuse(l.Server, field+" holds what may be a secret, and "+project.SettingsFile+" is committed",
				"use a variable there; or, if it is no secret, copy the server into "+project.SettingsFile+" yourself")
		}
	}
}

// flagInList is a flag among arguments, up to its value, which may be on the next line of a comment.
var flagInList = regexp.MustCompile(`(--?[\w-]+)["']?(?:,|\s+(?:#\s*)?-\s)(?:\s|//|#)*`)

// holdsVariable matches a reference in any client's syntax, or the start of one.
var holdsVariable = regexp.MustCompile(`\$\{|\{(?:env|file):|^\$|\$(?:[A-Z_][A-Z0-9_]+\b|$)`)

// checkText looks for secrets in the comments and other keys that go with an entry.
func (w *wrapping) checkText(l listing, text string) {
	launch := l.Declared.String()
	for line := range strings.Lines(flagInList.ReplaceAllString(text, "$1 ")) {
		for _, found := range redact.Find("", line) {
			secret := line[found.Start:found.End]
			if found.Class != redact.Opaque && !holdsVariable.MatchString(secret) && !strings.Contains(launch, secret) {
				w.refuse(l.Server, "a comment or a key in or just above its entry holds a secret, and "+project.SettingsFile+" would keep that text", "delete the secret")
				return
			}
		}
	}
}

// checkKeys refuses a key that it does not know, since that may be a restriction.
func (w *wrapping) checkKeys(l listing) {
	if _, odd := filterOf(l.entry); odd != "" {
		w.refuse(l.Server, fmt.Sprintf("%q holds more than the names of tools", odd), "list each tool by its name")
	}
	for key, n := range l.entry.Members() {
		isFilter := slices.Contains(slices.Concat(includeKeys, excludeKeys), key) && n.Value.Kind() == tree.Array
		isComment := strings.IndexAny(key, "/_$#") == 0
		isOff := slices.Contains([]string{"null", "false", `""`, "[]", "{}"}, n.Value.String())
		if isFilter || isComment || isOff || slices.Contains(keptKeys, key) || slices.Contains(document.TimeoutKeys, key) {
			continue
		}
		cause, wayOut := "is a setting of the client that the proxy cannot apply to one server", "remove it"
		switch key {
		case "autoApprove", "alwaysAllow", "trust", "tools", "default_tools_approval_mode":
			cause = "says which calls need a person, and the client cannot tell servers apart behind the proxy"
			wayOut = "remove it; after wrapping, set it on the proxy's entry, where it holds for every server"
		case "oauth", "auth", "scopes":
			cause = "configures the client's sign-in, and the proxy has its own"
			wayOut = `remove it, give the server an "oauth" in ` + project.SettingsFile + ` if it needs one, and run "sentinel approve --login"`
		}
		w.refuse(l.Server, fmt.Sprintf("%q %s", key, cause), wayOut)
	}
}

// filterOf returns the tool filter of a client's entry, and a key whose value is no plain list of names.
func filterOf(entry document.Node) (filter project.Exposure, odd string) {
	for key, list := range entry.Members() {
		includes := slices.Contains(includeKeys, key)
		if list.Value.Kind() != tree.Array || !includes && !slices.Contains(excludeKeys, key) {
			continue
		}
		names := []string{}
		for _, item := range list.Items() {
			names = append(names, item.Value.Text())
		}
		switch {
		case key == "tools" && slices.Contains(names, "*"):
		case slices.ContainsFunc(names, func(name string) bool { return name == "" || strings.ContainsAny(name, "*(") }) || includes && filter.Include != nil:
			odd = key
		case includes:
			filter.Include = names
		default:
			filter.Exclude = append(filter.Exclude, names...)
		}
	}
	return filter, odd
}

// checkReach looks at the servers that a client will reach through the proxy
// and does not start itself. One that it has switched off must stay off.
func (w *wrapping) checkReach(d *document.Draft, all []listing, isNew bool) {
	c := clients.ClientOf(d.Name)
	for _, s := range w.served {
		if !isNew && !project.IsClients(s.Sources[0]) {
			continue // it does already
		}
		i := slices.IndexFunc(all, func(l listing) bool { return l.Name == s.Name })
		switch {
		case i >= 0 && all[i].Disabled:
			w.refuse(all[i].Server, "it is switched off here, but this client would reach it through the proxy", "switch it on here, remove this entry, or switch it off everywhere")
		case c == clients.Gemini && c.Off(s.Name, d.Root()):
			w.refuse(s, d.Name+" does not allow it, but Gemini CLI would reach it through the proxy", `allow it under "mcp" in that file`)
		case i < 0:
			w.note("%s will also reach %s", d.Name, s.Name)
		}
		if d.Name == ".mcp.json" {
			w.checkClaude(s, proxyNameAmong(all))
		} else if c.Syntax == vars.Opencode {
			w.checkOpencode(s, d, proxyNameAmong(all))
		}
	}
}
