package wrap

import (
	"regexp"

	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// forwarded returns the environment with which a client that passes on only
// some of its own must start the proxy, for these servers to get their variables.
func forwarded(c *clients.Client, servers []*project.Server) map[string]string {
	env := map[string]string{}
	if c.Syntax == vars.VSCode || c.Syntax == vars.Plain && c != clients.Codex {
		return env // VS Code passes on everything, and the others cannot be told
	}
	hasDefaults := c.Syntax == vars.Claude || c.Syntax == vars.Gemini
	for _, ref := range project.VariablesOf(servers) {
		name := project.VariableOf(ref.Name)
		switch bare := "${" + name + "}"; {
		case name == "PATH" || name == "HOME" || name == "CLAUDE_PROJECT_DIR":
		case c == clients.Codex:
			env[name] = "${" + vars.OptionalPrefix + name + "}"
		case name != ref.Name || ref.HasDefault && !hasDefaults:
			// The client might turn unset into empty.
		case env[name] != "" && env[name] != ref.String() || project.SteersProxy(name):
			env[name] = bare // each server applies its own default
		default:
			env[name] = ref.String()
		}
	}
	for _, ref := range project.VariablesOf(servers) {
		// Gemini CLI would turn unset into empty, to which no default applies.
		if c == clients.Gemini && ref.HasDefault && env[ref.Name] == "${"+ref.Name+"}" && !withheldByGemini.MatchString(ref.Name) {
			delete(env, ref.Name)
		}
	}
	return env
}

// withheldByGemini matches the variables that Gemini CLI does not pass on unasked.
var withheldByGemini = regexp.MustCompile(`(?i)TOKEN|SECRET|PASSWORD|KEY|AUTH|CREDENTIAL`)
