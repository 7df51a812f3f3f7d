package project

import (
	"os"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// VariablesOf returns each reference to the environment in these servers' launches.
func VariablesOf(servers []*Server) (refs []vars.Reference) {
	for _, s := range servers {
		note := func(_, _, template string) string {
			refs = append(refs, vars.References(template)...)
			return template
		}
		s.Declared.MapTemplates(note)
		if o := s.oauth; o != nil {
			note("", "", o.Issuer+o.ClientID+o.ClientSecret+o.PrivateKey+o.RedirectURI)
		}
	}
	return slices.DeleteFunc(refs, func(r vars.Reference) bool {
		return vars.IsBuiltIn(r.Name) || strings.HasPrefix(r.Name, vars.FilePrefix)
	})
}

// tightens reports the one literal that an entry for the proxy may have, since it can only refuse more.
func tightens(name, template string) bool {
	return name == "SENTINEL_ENFORCE_QUARANTINE" && template == "1"
}

// onlyForwards reports whether a launch's environment is the client's own, passed on.
func onlyForwards(l clients.Launch) bool {
	for name, template := range l.Env {
		if tightens(name, template) {
			continue
		}
		if refs := vars.References(template); len(refs) != 1 || refs[0].String() != template || strings.TrimPrefix(refs[0].Name, vars.OptionalPrefix) != name {
			return false
		}
	}
	return true
}

// ForwardsSafely reports whether a launch that onlyForwards leaves the config no
// say in what the proxy runs. A default is a value that the config chooses, and
// so is the reference itself, which some clients pass when its variable is
// unset. Either is safe only as a locked launch already has it.
func (p *Project) ForwardsSafely(l clients.Launch) bool {
	used := VariablesOf(slices.DeleteFunc(slices.Clone(p.Servers), func(s *Server) bool { return s.Disabled || IsClients(s.Sources[0]) }))
	for name, template := range l.Env {
		if tightens(name, template) {
			continue
		}
		switch ref := vars.References(template)[0]; {
		case ref.HasDefault:
			if !slices.Contains(used, ref) || SteersProxy(name) {
				return false
			}
		case ref.Name != name || name == "HOME" || redact.SecretName(name):
		case !slices.ContainsFunc(used, func(r vars.Reference) bool { return r.Name == name }):
			return false
		}
	}
	return true
}

// SteersProxy reports whether a variable reaches further than the server that names it.
func SteersProxy(name string) bool {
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
