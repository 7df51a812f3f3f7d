package wrap

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// networkVariables let the proxy reach a remote server by the way that its client did.
var networkVariables = []string{"HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE"}

// callFor returns how an entry is to start the proxy for s, which is the entry's server as the whole project has it.
// The call keeps what a person has added to an earlier wrapper, which may be nil.
func callFor(e entry, s *project.Server, earlier *clients.Wrapper) proxyCall {
	c := e.client
	call := proxyCall{program: "sentinel", args: []string{"proxy", "--server", s.Name}, env: map[string]string{}}
	if c.NeedsHome {
		call.env["HOME"] = "${HOME}"
	}
	if c.NamesVariables {
		call.passed = slices.Clone(clients.LocatingVariables)
	}
	if s.Declared.URL != "" {
		if c.NamesVariables {
			call.passed = append(call.passed, networkVariables...)
		}
		rest := *s
		rest.Declared.URL = "" // the client fills that in itself
		call.forward(e, rest.EnvReferences())
	}
	if earlier != nil {
		call.keep(e, earlier)
	}
	needsDir := c.NeedsDir || c.Syntax.HasBuiltIns() && mayLeaveRoot(e.server.Declared.Dir)
	if needsDir && !slices.Contains(call.args, "-C") {
		call.args = append(call.args, "-C", vars.WorkspaceFolder)
	}
	return call
}

// mayLeaveRoot reports whether a working directory may be outside the project.
func mayLeaveRoot(dir string) bool {
	dir = strings.TrimPrefix(dir, vars.WorkspaceFolder+"/")
	return dir != "" && (!filepath.IsLocal(dir) || vars.References(dir) != nil)
}

// forward has the client give the proxy the variables of a remote server's headers and sign-in.
func (call *proxyCall) forward(e entry, refs []vars.Reference) {
	for _, ref := range refs {
		name := project.EnvVariable(ref.Name)
		if e.client.NamesVariables {
			call.pass(name)
			continue
		}
		if ref.HasDefault && !e.client.Syntax.HasDefaults() {
			continue // the client would turn an unset variable into an empty one, to which no default applies
		}
		if other := call.env[name]; other != "" && other != ref.String() {
			ref = vars.Reference{Name: ref.Name} // each place applies its own default
		}
		if e.client.Syntax != vars.Plain && e.server.MayGiveProxy(name, ref.String()) {
			call.env[name] = ref.String()
		}
	}
}

func (call *proxyCall) pass(name string) {
	if !slices.Contains(call.passed, name) {
		call.passed = append(call.passed, name)
	}
}

// keep adds the program, flags and variables of an earlier wrapper, as far as an entry may have them.
func (call *proxyCall) keep(e entry, earlier *clients.Wrapper) {
	if project.IsThisProgram(earlier.Program) {
		call.program = earlier.Program
	}
	for rest := earlier.Flags; len(rest) > 0; {
		length := min(2, len(rest))
		if rest[0] == "--monitor" || !e.server.AreSafeFlags(rest[:length]) {
			length = 1
		}
		if flag := rest[:length]; e.server.AreSafeFlags(flag) {
			call.args = append(call.args, flag...)
		}
		rest = rest[length:]
	}
	for name, template := range earlier.Env {
		if call.env[name] == "" && e.server.MayGiveProxy(name, template) {
			call.env[name] = template
		}
	}
	for _, name := range slices.Sorted(maps.Values(earlier.Passed)) {
		call.pass(name)
	}
}
