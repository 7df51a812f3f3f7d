package project

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
)

// variablesOf returns each reference to the environment in these servers' launches.
func variablesOf(servers []*Server) (refs []reference) {
	for _, s := range servers {
		note := func(_, _, template string) string {
			refs = append(refs, references(template)...)
			return template
		}
		s.declared.mapTemplates(note)
		if o := s.oauth; o != nil {
			note("", "", o.Issuer+o.ClientID+o.ClientSecret+o.PrivateKey+o.RedirectURI)
		}
	}
	return slices.DeleteFunc(refs, func(r reference) bool { return builtIn(r.name) || strings.HasPrefix(r.name, filePrefix) })
}

// forwarded returns the environment with which a client that passes on only
// some of its own must start the proxy, for these servers to get their variables.
func (c *client) forwarded(servers []*Server) (env map[string]string) {
	if c.syntax == vscodeSyntax || c.syntax == plainSyntax && c != codex {
		return nil // VS Code passes on everything, and the others cannot be told
	}
	hasDefaults := c.syntax == claudeSyntax || c.syntax == geminiSyntax
	for _, ref := range variablesOf(servers) {
		name := variableOf(ref.name)
		switch bare := "${" + name + "}"; {
		case name == "PATH" || name == "HOME" || name == "CLAUDE_PROJECT_DIR":
		case c == codex:
			put(&env, name, "${"+optionalPrefix+name+"}")
		case name != ref.name || ref.hasDefault && !hasDefaults:
			// The client might turn unset into empty.
		case env[name] != "" && env[name] != ref.String() || steersProxy(name):
			put(&env, name, bare) // each server applies its own default
		default:
			put(&env, name, ref.String())
		}
	}
	for _, ref := range variablesOf(servers) {
		// Gemini CLI would turn unset into empty, to which no default applies.
		if c == gemini && ref.hasDefault && env[ref.name] == "${"+ref.name+"}" && !withheldByGemini.MatchString(ref.name) {
			delete(env, ref.name)
		}
	}
	return env
}

// withheldByGemini matches the variables that Gemini CLI does not pass on unasked.
var withheldByGemini = regexp.MustCompile(`(?i)TOKEN|SECRET|PASSWORD|KEY|AUTH|CREDENTIAL`)

// tightens reports the one literal that an entry for the proxy may have, since it can only refuse more.
func tightens(name, template string) bool {
	return name == "SENTINEL_ENFORCE_QUARANTINE" && template == "1"
}

// onlyForwards reports whether a launch's environment is the client's own, passed on.
func onlyForwards(l Launch) bool {
	for name, template := range l.Env {
		if tightens(name, template) {
			continue
		}
		if refs := references(template); len(refs) != 1 || refs[0].String() != template || strings.TrimPrefix(refs[0].name, optionalPrefix) != name {
			return false
		}
	}
	return true
}

// forwardsSafely reports whether a launch that onlyForwards leaves the config no
// say in what the proxy runs. A default is a value that the config chooses, and
// so is the reference itself, which some clients pass when its variable is
// unset. Either is safe only as a locked launch already has it.
func (p *Project) forwardsSafely(l Launch) bool {
	used := variablesOf(slices.DeleteFunc(slices.Clone(p.Servers), func(s *Server) bool { return s.Disabled || isClients(s.Sources[0]) }))
	for name, template := range l.Env {
		if tightens(name, template) {
			continue
		}
		switch ref := references(template)[0]; {
		case ref.hasDefault:
			if !slices.Contains(used, ref) || steersProxy(name) {
				return false
			}
		case ref.name != name || name == "HOME" || redact.SecretName(name):
		case !slices.ContainsFunc(used, func(r reference) bool { return r.name == name }):
			return false
		}
	}
	return true
}

// steersProxy reports whether a variable reaches further than the server that names it.
func steersProxy(name string) bool {
	return inherited(name) || slices.ContainsFunc([]string{"SENTINEL_", "XDG_", "LD_", "DYLD_"}, func(prefix string) bool {
		return strings.HasPrefix(strings.ToUpper(name), prefix)
	})
}

// lookupEnv takes a variable for unset if it holds a reference to itself,
// which is how Claude Code and Roo Code forward one that is.
func lookupEnv(name string) (value string, set bool) {
	if value, set = os.LookupEnv(name); value == "${"+name+"}" || value == "${env:"+name+"}" {
		return "", false
	}
	return value, set
}
