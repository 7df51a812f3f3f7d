package project

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// startsProxy reports whether a client's entry starts this project's proxy,
// which is no server to lock. Anything more in the entry, such as another
// config or a variable's value, could make it run other code, and so makes it one.
func (p *Project) startsProxy(s *Server) bool { return s.namesProxy() && p.forwardsSafely(s.declared) }

// Were such an entry approved as a server, it would claim the name of every tool, and none would be served.
var (
	errStaleProxy = errors.New(`it starts this project's proxy with a variable that no server in ` + SettingsFile + ` uses: run "sentinel wrap" to bring it up to date`)
	errOddProxy   = errors.New(`it starts this project's proxy, so it may only run "sentinel proxy" and forward variables under their own names`)
)

// selfProblem says why an entry for this project's proxy, which startsProxy has not accepted, is no server either.
func (s *Server) selfProblem() error {
	args := s.declared.Args
	i := slices.IndexFunc(args, func(arg string) bool { return arg == "-C" || arg == "--dir" || strings.HasPrefix(arg, "--dir=") })
	switch {
	case s.namesProxy():
		return errStaleProxy
	case s.runsProxy() && s.declared.Dir == "" && (i < 0 || i+1 < len(args) && s.isRoot(args[i+1])):
		return errOddProxy
	default:
		return nil
	}
}

func (s *Server) isRoot(dir string) bool {
	return slices.Contains([]string{".", workspaceFolder, escape(s.root)}, dir)
}

// runsProxy reports whether an entry starts some proxy, in whatever way. It earns an entry no trust.
func (s *Server) runsProxy() bool {
	l := s.declared
	program := strings.TrimSuffix(l.Command[strings.LastIndexAny(l.Command, `/\`)+1:], ".exe")
	return slices.Contains(l.Args, "proxy") && (program == "sentinel" || isSentinel(l.Command))
}

// namesProxy is startsProxy without regard to which variables are forwarded.
func (s *Server) namesProxy() bool {
	l := s.declared
	if s.Problem != nil && !errors.Is(s.Problem, errStaleProxy) || !l.Equal(Launch{Command: l.Command, Args: l.Args, Env: l.Env}) || !onlyForwards(l) || !slices.Contains(l.Args, "proxy") || !isSentinel(l.Command) {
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
	return len(p.proxies) > 0 || !slices.ContainsFunc(s.Sources, isClients)
}

// Bypasses returns the places where a client starts a server itself, in a project that has the proxy or a policy.
func (p *Project) Bypasses(s *Server) (sources []Source) {
	for _, d := range s.declarations {
		if (len(p.proxies) > 0 || p.Settings.Policy != nil) && isClients(d.Source) && !d.off && !slices.Contains(sources, d.Source) {
			sources = append(sources, d.Source)
		}
	}
	return sources
}

func isClients(source Source) bool { return source.File != SettingsFile }
