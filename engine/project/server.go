package project

import (
	"path/filepath"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/vars"
)

const maxServers = 1000

// Server is one way to reach an MCP server, which several clients may share.
type Server struct {
	// Name is the configured name. Where two files give one name to different
	// launches, the later one is name@file.
	Name    string
	Sources []Source // in order of precedence

	// Declared is the launch as the config has it, literal secrets included.
	Declared clients.Launch
	// Launch is the server's identity: Declared, with placeholders for its secrets.
	Launch clients.Launch
	// Secrets lists the literal secrets in the config.
	Secrets []LiteralSecret

	Disabled bool // no client starts the server
	// Problem says why the server cannot be checked, if that is already known.
	Problem error
	Options
	// Given holds the values that a client filled into the launch, if the client has started the proxy for this server.
	Given Given

	root         string
	syntax       vars.Syntax       // of the first file that declares the server
	declarations []declaration     // one for each entry
	literals     []clients.Literal // what Launch holds only as hashes
	// secretInputs are the ${input:id} variables that hold a secret, whatever their names say.
	secretInputs []string
	// secretVariables are those that any server of the project takes a secret from, whatever their names say.
	secretVariables map[string]bool
	// wrappedFromClaude is set if wrap took the server from a client that sets CLAUDE_PROJECT_DIR.
	wrappedFromClaude bool
}

// Source is the place where a server is declared.
type Source struct {
	File     string // slash-separated; relative to the root unless External
	Line     int
	External bool // outside the project: a user-level file
	Wrapped  bool // the entry starts the server through a proxy of its own
}

// Source returns the Source of a file, without a line.
func (p *Project) Source(path string) Source {
	if rel, err := filepath.Rel(p.Root, path); err == nil && filepath.IsLocal(rel) {
		return Source{File: filepath.ToSlash(rel)}
	}
	return Source{File: filepath.ToSlash(path), External: true}
}

// isClientConfig reports whether the source is a client's file, and not sentinel.yaml.
func (s Source) isClientConfig() bool { return s.File != SettingsFile }

// path returns where the file is, in the project at root.
func (s Source) path(root string) string {
	if s.External {
		return filepath.FromSlash(s.File)
	}
	return filepath.Join(root, s.File)
}

// declaration is one entry that declares a server, with what it takes to read that entry again.
type declaration struct {
	source   Source
	name     string // of the entry
	client   *clients.Client
	at       tree.Pointer
	disabled bool             // this client leaves the server unstarted
	launch   clients.Launch   // as this entry spells it
	wrapper  *clients.Wrapper // nil unless the entry has one; it can be trusted only if source.Wrapped
}

// InSettings reports whether sentinel.yaml declares the server's launch. A client's file may do so too.
func (s *Server) InSettings() bool { return !s.Sources[0].isClientConfig() }

// Reference returns how the server's first config file refers to a variable, or "" if its client expands none.
func (s *Server) Reference(variable string) string { return s.syntax.Reference(variable) }

// addProblem records why the server cannot be checked, unless it has a problem already.
func (s *Server) addProblem(err error) {
	if s.Problem == nil {
		s.Problem = err
	}
}

// Unconfigured returns a server that no config declares, for a command line
// or a URL that the user typed. Neither has variables.
func (p *Project) Unconfigured(name string, launch clients.Launch) *Server {
	s := &Server{Name: name, root: p.Root, Options: Options{Timeout: p.Settings.timeout}}
	s.Declared = launch.MapTemplates(func(_, _, text string) string { return vars.Escape(text) })
	s.Identify()
	s.Secrets = nil
	return s
}

// ReadEntry returns the server that one entry declares, and does not add it to the project.
// The server has no Launch until [Server.Identify] is called.
func (p *Project) ReadEntry(c *clients.Client, source Source, entry clients.Entry) *Server {
	source.Line = entry.Node.Line()
	s := &Server{Name: entry.Name, Disabled: c.Disables(entry), root: p.Root, syntax: c.Syntax}
	inner, wrapper := c.SeeThrough(entry.Node)
	s.Declared, s.secretInputs, s.Problem = c.ReadLaunch(inner)
	if wrapper != nil {
		fault := s.wrapperFault(c, entry.Node, wrapper)
		source.Wrapped = fault == ""
		if fault != "" { // the whole entry is then the launch, which no lock holds
			s.Declared, s.secretInputs, _ = c.ReadLaunch(entry.Node)
			s.Problem = &WrapperError{Fault: fault}
		}
	}
	s.Sources = []Source{source}
	s.declarations = []declaration{{
		source: source, name: entry.Name, client: c, at: entry.Node.At,
		disabled: s.Disabled, launch: s.Declared, wrapper: wrapper,
	}}
	return s
}

// addEntry adds an entry to the project, as one of its Proxies, as a server, or as both if it is wrapped.
func (p *Project) addEntry(c *clients.Client, source Source, entry clients.Entry) {
	p.entryCount++
	if p.entryCount > maxServers {
		entry.Node.Failf("the project declares more than the limit of %d servers", maxServers)
		return
	}
	s := p.ReadEntry(c, source, entry)
	startsProxy := s.IsProxyEntry() && p.ForwardsSafely(s.Declared)
	if (startsProxy || s.Sources[0].Wrapped) && !s.Disabled && c != clients.Sentinel {
		p.addProxy(s)
	}
	if startsProxy {
		return
	}
	s.Identify()
	s.addProblem(s.proxyProblem())
	p.addServer(s)
}

// addServer merges s into the server with the same name and launch, if there is one.
// If the name belongs to another launch, s is added as name@file.
func (p *Project) addServer(s *Server) {
	source := s.Sources[0]
	qualifier := source.File
	if source.External {
		qualifier = filepath.Base(source.File)
	}
	for {
		other := p.Server(s.Name)
		if other == nil {
			p.Servers = append(p.Servers, s)
			return
		}
		if other.Launch.Equal(s.Launch) && (other.Problem == nil) == (s.Problem == nil) {
			if !slices.Contains(other.Sources, source) {
				other.Sources = append(other.Sources, source)
			}
			other.declarations = append(other.declarations, s.declarations...)
			other.Disabled = other.Disabled && s.Disabled
			return
		}
		s.Name += "@" + qualifier
	}
}
