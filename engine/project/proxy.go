package project

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// startsProxy reports whether a client's entry starts this project's proxy,
// which is no server to lock. Anything more in the entry, such as another
// config or a variable's value, could make it run other code, and so makes it one.
func (p *Project) startsProxy(s *Server) bool { return s.NamesProxy() && p.ForwardsSafely(s.Declared) }

// Were such an entry approved as a server, it would claim the name of every tool, and none would be served.
var (
	errStaleProxy = errors.New(`it starts this project's proxy with a variable that no server in ` + SettingsFile + ` uses: run "sentinel wrap" to bring it up to date`)
	errOddProxy   = errors.New(`it starts this project's proxy, so it may only run "sentinel proxy" and forward variables under their own names`)
)

// selfProblem says why an entry for this project's proxy, which startsProxy has not accepted, is no server either.
func (s *Server) selfProblem() error {
	args := s.Declared.Args
	i := slices.IndexFunc(args, func(arg string) bool { return arg == "-C" || arg == "--dir" || strings.HasPrefix(arg, "--dir=") })
	switch {
	case s.NamesProxy():
		return errStaleProxy
	case s.RunsProxy() && s.Declared.Dir == "" && (i < 0 || i+1 < len(args) && s.isRoot(args[i+1])):
		return errOddProxy
	default:
		return nil
	}
}

func (s *Server) isRoot(dir string) bool {
	return slices.Contains([]string{".", vars.WorkspaceFolder, vars.Escape(s.root)}, dir)
}

// RunsProxy reports whether an entry starts some proxy, in whatever way. It earns an entry no trust.
func (s *Server) RunsProxy() bool {
	l := s.Declared
	program := strings.TrimSuffix(l.Command[strings.LastIndexAny(l.Command, `/\`)+1:], ".exe")
	return slices.Contains(l.Args, "proxy") && (program == "sentinel" || isSentinel(l.Command))
}

// NamesProxy is startsProxy without regard to which variables are forwarded.
func (s *Server) NamesProxy() bool {
	l := s.Declared
	if s.Problem != nil && !errors.Is(s.Problem, errStaleProxy) || !l.Equal(clients.Launch{Command: l.Command, Args: l.Args, Env: l.Env}) || !onlyForwards(l) || !slices.Contains(l.Args, "proxy") || !isSentinel(l.Command) {
		return false
	}
	for args := l.Args; len(args) > 0; args = args[1:] {
		switch next := args[min(1, len(args)-1)]; args[0] {
		case "proxy", "--monitor":
		case "--agent":
			args = args[min(1, len(args)-1):]
		case "-C", "--dir":
			if !s.isRoot(next) {
				return false
			}
			args = args[1:]
		default:
			return false
		}
	}
	return true
}

// isSentinel follows no link, since one may lead elsewhere for the client than it does here.
func isSentinel(command string) bool {
	self, _ := os.Executable()
	onPath, _ := exec.LookPath("sentinel")
	return command == "sentinel" || filepath.IsAbs(command) && (command == self || command == onPath)
}

// Proxied reports whether agents reach a server through the proxy: by a
// client's entry for that, or because no client declares the server.
func (p *Project) Proxied(s *Server) bool {
	return len(p.Proxies) > 0 || !slices.ContainsFunc(s.Sources, IsClients)
}

// Bypasses returns the places where a client starts a server itself, if the project has the proxy,
// a policy or a filter on the server's tools.
func (p *Project) Bypasses(s *Server) (sources []Source) {
	needsProxy := len(p.Proxies) > 0 || p.Settings.Policy != nil || s.Exposure.HasFilter()
	for _, d := range s.declarations {
		if needsProxy && IsClients(d.Source) && !d.off && !slices.Contains(sources, d.Source) {
			sources = append(sources, d.Source)
		}
	}
	return sources
}

// IsClients reports whether a source is a client's config, and not sentinel.yaml.
func IsClients(source Source) bool { return source.File != SettingsFile }
