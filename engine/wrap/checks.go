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

// checkMovable refuses each thing about an entry that would be lost, or published, if it moved to sentinel.yaml.
func (pl *planner) checkMovable(e entry) {
	merged := pl.project.Server(e.name) // what the name means in the whole project
	repository, _ := filepath.EvalSymlinks(pl.project.RepositoryRoot())
	switch {
	case e.server.RunsProxy():
		pl.refuse(e.server, "it starts a proxy, which cannot run behind one",
			`remove it, or make it a plain "sentinel proxy" that only forwards variables`)
	case e.server.Problem != nil:
		pl.refuse(e.server, e.server.Problem.Error(), "mend the entry, or remove it")
	case !merged.Launch.WithoutOAuth().Equal(e.server.Launch):
		pl.refuse(e.server, merged.Sources[0].File+" gives that name to another definition",
			`make the two the same, or rename one and run "sentinel approve"`)
	case !strings.HasPrefix(e.file.Path, repository+string(filepath.Separator)):
		pl.refuse(e.server, "its file is a link to one outside the repository", "replace the link with a copy")
	case e.node.At == "/mcp/serverCommand":
		pl.refuse(e.server, `it is a "serverCommand", which is no entry`, `declare it under "mcpServers"`)
	case !e.file.Has(e.at):
		pl.refuse(e.server, "its entry is written inline, and cannot be taken out in place",
			"give it a table, or lines, of its own")
	default:
		pl.checkVariables(e)
		pl.checkSecrets(e)
		if e.server.Secrets == nil && !merged.InSettings() {
			pl.checkPossibleSecrets(e)
		}
		pl.checkKeys(e)
	}
}

// checkVariables refuses the variables that only the client can supply.
func (pl *planner) checkVariables(e entry) {
	for _, ref := range slices.Compact(e.server.EnvReferences()) {
		if id, ok := strings.CutPrefix(ref.Name, vars.InputPrefix); ok {
			variable := strings.ToUpper(strings.Join(redact.Words(id), "_"))
			pl.refuse(e.server, fmt.Sprintf("it asks for ${%s}, and the proxy cannot prompt", ref.Name),
				fmt.Sprintf(`write %s there instead, then run "sentinel approve"`, e.server.Reference(variable)))
		} else if ref.Name == "CLAUDE_PLUGIN_ROOT" {
			pl.refuse(e.server, "it belongs to a plugin, which runs in other projects than this one",
				"wrap the projects that use the plugin instead")
		}
	}
}

// checkSecrets refuses to move an entry that contains a literal secret.
func (pl *planner) checkSecrets(e entry) {
	for _, secret := range e.server.Secrets {
		var hint string
		switch {
		case e.client.NamesVariables: // as Codex does, which has keys for that
			hint = "name a variable in env_vars, env_http_headers or bearer_token_env_var instead"
		case e.client.Syntax == vars.Plain:
			hint = "declare the server in " + project.SettingsFile + " instead, with ${" + secret.Variable + "}"
		default:
			hint = "write " + e.server.Reference(secret.Variable) + " there instead"
		}
		pl.refuse(e.server, secret.Field+" holds a literal secret, and "+project.SettingsFile+" is committed",
			hint+`, then run "sentinel approve"`)
	}
}

// checkPossibleSecrets refuses the values that only look like secrets, which the launch has placeholders for.
func (pl *planner) checkPossibleSecrets(e entry) {
	for field, value := range e.server.Launch.Fields() {
		// A lock hashes many values that show no sign of being secret, and those may move.
		value = strings.ReplaceAll(value, "${<literal:", "")
		if strings.Contains(value, "${<") && !strings.HasPrefix(field, "envFileValues/") {
			pl.refuse(e.server, field+" holds what may be a secret, and "+project.SettingsFile+" is committed",
				"use a variable there; or, if it is no secret, copy the server into "+project.SettingsFile+" yourself")
		}
	}
}

// flagInList matches a flag among arguments, up to its value, which may be on the next line of a comment.
var flagInList = regexp.MustCompile(`(--?[\w-]+)["']?(?:,|\s+(?:#\s*)?-\s)(?:\s|//|#)*`)

// holdsVariable matches a reference in any client's syntax, or the start of one.
var holdsVariable = regexp.MustCompile(`\$\{|\{(?:env|file):|^\$|\$(?:[A-Z_][A-Z0-9_]+\b|$)`)

// checkCutText refuses a secret in the comments or other keys that are cut with an entry.
// sentinel.yaml keeps that text for unwrap.
func (pl *planner) checkCutText(e entry, text string) {
	launch := e.server.Declared.String() // checked already
	for line := range strings.Lines(flagInList.ReplaceAllString(text, "$1 ")) {
		for _, found := range redact.Find("", line) {
			secret := line[found.Start:found.End]
			if found.Class == redact.Opaque || holdsVariable.MatchString(secret) || strings.Contains(launch, secret) {
				continue
			}
			pl.refuse(e.server, "a comment or a key in or just above its entry holds a secret, and "+
				project.SettingsFile+" would keep that text", "delete the secret")
			return
		}
	}
}

// checkKeys refuses the keys that would lose their effect. An unknown key is one, since it may be a restriction.
func (pl *planner) checkKeys(e entry) {
	if _, badKey := toolFilter(e.node); badKey != "" {
		pl.refuse(e.server, fmt.Sprintf("%q holds more than the names of tools", badKey), "list each tool by its name")
	}
	for key, value := range e.node.Members() {
		isOff := slices.Contains([]string{"null", "false", `""`, "[]", "{}"}, value.Value.String())
		isKept := isFilter(key, value) || slices.Contains(clients.PortableKeys, key) ||
			slices.Contains(document.TimeoutKeys, key)
		if isOff || isKept || clients.IsCommentKey(key) {
			continue
		}
		var cause, hint string
		switch {
		case slices.Contains(clients.ApprovalKeys, key):
			cause = "says which calls need a person, and the client cannot tell servers apart behind the proxy"
			hint = "remove it; after wrapping, set it on the proxy's entry, where it holds for every server"
		case slices.Contains(clients.SignInKeys, key):
			cause = "configures the client's sign-in, and the proxy has its own"
			hint = `remove it, give the server an "oauth" in ` + project.SettingsFile +
				` if it needs one, and run "sentinel approve --login"`
		default:
			cause = "is a setting of the client that the proxy cannot apply to one server"
			hint = "remove it"
		}
		pl.refuse(e.server, fmt.Sprintf("%q %s", key, cause), hint)
	}
}

// isFilter reports whether a member of a client's entry is a list of tools to include or exclude.
func isFilter(key string, value document.Node) bool {
	isFilterKey := slices.Contains(clients.IncludeKeys, key) || slices.Contains(clients.ExcludeKeys, key)
	return isFilterKey && value.Value.Kind() == tree.Array
}

// toolFilter returns the tool filter of a client's entry.
// badKey is set if a list cannot be converted: it has patterns, or it is a second list to include.
func toolFilter(entry document.Node) (filter project.Exposure, badKey string) {
	isPattern := func(name string) bool { return name == "" || strings.ContainsAny(name, "*(") }
	for key, list := range entry.Members() {
		if !isFilter(key, list) {
			continue
		}
		names := []string{} // not nil: an empty list includes nothing
		for _, item := range list.Items() {
			names = append(names, item.Value.Text())
		}
		if key == "tools" && slices.Contains(names, "*") {
			continue // all tools
		}
		includes := slices.Contains(clients.IncludeKeys, key)
		switch {
		case slices.ContainsFunc(names, isPattern), includes && filter.Include != nil:
			badKey = key
		case includes:
			filter.Include = names
		default:
			filter.Exclude = append(filter.Exclude, names...)
		}
	}
	return filter, badKey
}
