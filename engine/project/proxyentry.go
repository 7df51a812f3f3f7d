package project

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// A client's entry that starts this project's proxy, and wraps no launch, is not a server, and is not locked. So it
// must leave the config no say in what the proxy runs: anything more in it, such as another config or
// the value of a variable, could make it run other code. An entry is accepted as the proxy's only if
// both IsProxyEntry and ForwardsSafely hold.

func (p *Project) addProxy(s *Server) {
	p.Proxies = append(p.Proxies, s.Sources[0])
	switch d := s.declarations[0]; {
	case d.wrapper != nil:
	case slices.Contains(d.launch.Args, "--server"):
		p.bareProxies = append(p.bareProxies, bareProxy{d, s.Name})
	default:
		p.bareProxies = append(p.bareProxies, bareProxy{declaration: d})
		p.HasSharedProxy = true
	}
	if s.declarations[0].proxyMode().monitors {
		p.MonitorProxies = append(p.MonitorProxies, s.Sources[0])
	}
}

// proxyMode is what an entry's command line decides about the protection of its calls.
type proxyMode struct {
	proxied      bool
	monitors     bool
	conversation string
}

func (d declaration) proxyMode() proxyMode {
	flags := d.launch.Args
	if d.wrapper != nil {
		flags = d.wrapper.Flags
	} else if !runsProxy(d.launch) {
		return proxyMode{}
	}
	mode := proxyMode{proxied: true, monitors: slices.Contains(flags, "--monitor")}
	for i := 1; i < len(flags); i++ {
		if flags[i-1] == "--conversation" { // the last one counts
			mode.conversation = flags[i]
		}
	}
	return mode
}

// RunsProxy reports whether an entry seems to start some proxy, in whatever way. That earns the entry no trust.
func (s *Server) RunsProxy() bool { return runsProxy(s.Declared) }

func runsProxy(l clients.Launch) bool {
	return slices.Contains(l.Args, "proxy") && (clients.IsSentinel(l.Command) || IsThisProgram(l.Command))
}

// IsProxyEntry reports whether an entry does nothing but start this project's proxy, and forward
// variables to it under their own names. ForwardsSafely checks which variables those are.
func (s *Server) IsProxyEntry() bool {
	if s.Problem != nil && !errors.Is(s.Problem, errStaleProxy) {
		return false
	}
	l := s.Declared
	hasNothingElse := l.Equal(clients.Launch{Command: l.Command, Args: l.Args, Env: l.Env})
	return hasNothingElse && onlyForwards(l.Env) && s.hasProxyArgs() && IsThisProgram(l.Command)
}

// hasProxyArgs reports whether the arguments are "proxy", with only flags that cannot select other servers.
func (s *Server) hasProxyArgs() bool {
	args := slices.Clone(s.Declared.Args)
	if i := slices.Index(args, "--server"); i >= 0 && i+1 < len(args) && args[i+1] == s.Name {
		args = slices.Delete(args, i, i+2)
	}
	i := slices.Index(args, "proxy")
	return i >= 0 && s.AreSafeFlags(slices.Delete(args, i, i+1))
}

// AreSafeFlags reports whether an entry may give these arguments to the proxy.
func (s *Server) AreSafeFlags(args []string) bool {
	for len(args) > 0 {
		switch args[0] {
		case "--monitor":
			args = args[1:]
		case "--agent", "--conversation":
			if len(args) < 2 {
				return false
			}
			args = args[2:]
		case "-C", "--dir":
			if len(args) < 2 || !s.isRoot(args[1]) {
				return false
			}
			args = args[2:]
		default:
			return false
		}
	}
	return true
}

// isRoot reports whether a template names the root of the project.
func (s *Server) isRoot(dir string) bool {
	return dir == "." || dir == vars.WorkspaceFolder || dir == vars.Escape(s.root)
}

// IsThisProgram reports whether a command is this program. It follows no link,
// since a link may lead elsewhere for the client than it does here.
func IsThisProgram(command string) bool {
	self, _ := os.Executable()
	onPath, _ := exec.LookPath("sentinel")
	return command == "sentinel" || filepath.IsAbs(command) && (command == self || command == onPath)
}

// Were such an entry approved as a server, it would claim the name of every tool, and none would be served.
var (
	errStaleProxy = errors.New(`it starts this project's proxy with a variable that no server in ` + SettingsFile +
		` uses: remove that variable`)
	errOddProxy = errors.New(`it starts this project's proxy, so it may only run "sentinel proxy" ` +
		`and forward variables under their own names`)
)

// proxyProblem is for an entry that was not accepted as the proxy's. If the entry
// starts this project's proxy all the same, it returns why that is no server either.
func (s *Server) proxyProblem() error {
	switch {
	case s.IsProxyEntry():
		return errStaleProxy
	case s.RunsProxy() && s.staysInRoot():
		return errOddProxy
	default:
		return nil
	}
}

// staysInRoot reports whether neither "cwd" nor a flag sends an entry for a proxy to another project.
func (s *Server) staysInRoot() bool {
	if s.Declared.Dir != "" {
		return false
	}
	args := s.Declared.Args
	for i, arg := range args {
		if arg == "-C" || arg == "--dir" || strings.HasPrefix(arg, "--dir=") {
			return i+1 < len(args) && s.isRoot(args[i+1])
		}
	}
	return true
}

// onlyTightens reports the one literal value that the proxy's entry may set, since it can only refuse more.
func onlyTightens(name, template string) bool {
	return name == clients.QuarantineVariable && template == "1"
}

// onlyForwards reports whether each variable in env is set to the client's own variable of that name.
func onlyForwards(env map[string]string) bool {
	for name, template := range env {
		if onlyTightens(name, template) {
			continue
		}
		ref, ok := vars.SoleReference(template)
		if !ok || strings.TrimPrefix(ref.Name, vars.OptionalPrefix) != name {
			return false
		}
	}
	return true
}

// ForwardsSafely reports whether the variables that the proxy's entry forwards leave the config
// no say in what the proxy runs. The launch must be one that [Server.IsProxyEntry] has accepted.
//
// A default is a value that the config chooses. So is the text of the reference itself, which some
// clients pass when its variable is unset. Either is safe only if a locked launch has it already.
func (p *Project) ForwardsSafely(l clients.Launch) bool {
	var used []vars.Reference
	for _, s := range p.Servers {
		if !s.Disabled && s.InSettings() {
			used = append(used, s.EnvReferences()...)
		}
	}
	for name, template := range l.Env {
		if !onlyTightens(name, template) && !isSafeToForward(name, vars.References(template)[0], used) {
			return false
		}
	}
	return true
}

func isSafeToForward(name string, ref vars.Reference, used []vars.Reference) bool {
	if ref.HasDefault {
		return slices.Contains(used, ref) && !affectsProxy(name)
	}
	isOptional := ref.Name != name // the client leaves it out when it is unset
	if isOptional || name == "HOME" || redact.SecretName(name) {
		return true
	}
	return slices.ContainsFunc(used, func(r vars.Reference) bool { return r.Name == name })
}

// affectsProxy reports whether a variable affects the proxy itself or every server, and not only one that names it.
func affectsProxy(name string) bool { return isBasic(name) || clients.SteersProxy(name) }

// EnvReferences returns each reference in the server's launch that is filled in from the environment.
func (s *Server) EnvReferences() []vars.Reference {
	refs := s.Declared.References()
	if o := s.oauth; o != nil {
		refs = append(refs, vars.References(o.Issuer+o.ClientID+o.ClientSecret+o.PrivateKey+o.RedirectURI)...)
	}
	return slices.DeleteFunc(refs, func(r vars.Reference) bool {
		return vars.IsBuiltIn(r.Name) || strings.HasPrefix(r.Name, vars.FilePrefix)
	})
}

// Proxied reports whether agents reach a server through a proxy.
func (p *Project) Proxied(s *Server) bool { return p.SharesProxy(s) || s.IsWrapped() }

// SharesProxy reports whether agents reach a server through a proxy that fronts all
// servers: by a client's entry for that, or because no client starts any proxy or the server.
func (p *Project) SharesProxy(s *Server) bool {
	return p.HasSharedProxy || len(p.Proxies) == 0 && !slices.ContainsFunc(s.Sources, Source.isClientConfig)
}

// Bypasses returns the places where a client starts a server itself, if the project has the proxy,
// a policy or a filter on the server's tools.
func (p *Project) Bypasses(s *Server) []Source {
	needsProxy := len(p.Proxies) > 0 || p.Settings.Policy != nil || s.Exposure.HasFilter()
	if !needsProxy {
		return nil
	}
	var sources []Source
	for _, d := range s.declarations {
		if d.source.isClientConfig() && !d.disabled && !d.source.Wrapped && !slices.Contains(sources, d.source) {
			sources = append(sources, d.source)
		}
	}
	return sources
}
