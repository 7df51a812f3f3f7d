// Package project finds the MCP servers that a repository is configured to
// use, in sentinel.yaml and in the config files of MCP clients.
//
// Loading reads files and nothing else. Variables stay unexpanded until
// Server.Target, which is the only way to something that can be started.
package project

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
	"github.com/sentinel/sentinel/engine/project/vars"
)

// The files that Sentinel keeps at the root of a project.
const (
	LockFile     = "sentinel.lock"
	SettingsFile = "sentinel.yaml"
)

const maxServers = 1000

// Project is a directory and the servers configured for it.
type Project struct {
	Root     string // absolute
	Servers  []*Server
	Settings Settings
	// MonitorProxies are the entries for the proxy that do not enforce the policy.
	MonitorProxies []Source

	Proxies []Source // the clients' entries that start "sentinel proxy"
	drafts  Drafts   // are read in place of their files
	entries int      // in all files, before they are merged
}

// Server is one way to reach an MCP server, which several clients may share.
type Server struct {
	// Name is the configured name. Where two files give one name to different
	// launches, the later one is name@file.
	Name    string
	Sources []Source

	// Launch is the server's identity: variables unexpanded, literal secrets
	// replaced by placeholders.
	Launch clients.Launch
	// Secrets lists the literal secrets in the config.
	Secrets []LiteralSecret

	Disabled bool
	// Problem says why the server cannot be checked, if that is already known.
	Problem error
	Options

	root     string
	Syntax   vars.Syntax
	Declared clients.Launch    // with the literal secrets
	literals []clients.Literal // what Launch holds only as hashes
	// secretInputs are the ${input:id} that hold a secret, whatever their names say.
	secretInputs []string
	declarations []declaration
	wasClaudes   bool // wrap took it from a client that sets CLAUDE_PROJECT_DIR
}

// Source is the place where a server is declared.
type Source struct {
	File     string // slash-separated; relative to the root unless External
	Line     int
	External bool // outside the project: a user-level file
}

// Load reads the project that dir belongs to, and the extra config files.
func Load(dir string, configs ...string) (*Project, error) {
	root, err := FindRoot(dir)
	if err != nil {
		return nil, err
	}
	return load(root, nil, configs)
}

// LoadRoot is Load for a root that is already known.
func LoadRoot(root string, configs ...string) (*Project, error) {
	if err := CheckSettingsName(root); err != nil {
		return nil, err
	}
	return load(root, nil, configs)
}

func load(root string, drafts Drafts, configs []string) (_ *Project, err error) {
	p := &Project{Root: root, drafts: drafts}
	if err := p.readSettings(); err != nil {
		return nil, err
	}
	for _, c := range clients.All {
		for _, file := range c.FilesIn(root) {
			if err := p.read(c, file); err != nil {
				return nil, err
			}
		}
	}
	for _, file := range configs {
		if file, err = filepath.Abs(file); err != nil {
			return nil, err
		}
		if err := p.read(clients.ForFile(file), file); err != nil {
			return nil, err
		}
	}
	p.applyOptions()
	for _, s := range p.Servers {
		if err := s.applyOAuth(); err != nil {
			return nil, err
		}
	}
	if i := slices.IndexFunc(p.Servers, func(s *Server) bool { return s.disabled && !s.Disabled }); i >= 0 {
		s := p.Servers[i]
		return nil, fmt.Errorf("%s: line %d: server %q is disabled here, but a client still starts it: disable it in %s", SettingsFile, s.line, s.Name, s.Sources[len(s.Sources)-1].File)
	}
	slices.SortFunc(p.Servers, func(a, b *Server) int { return cmp.Compare(a.Name, b.Name) })
	return p, nil
}

// Server returns the server of this name, or nil.
func (p *Project) Server(name string) *Server {
	if i := slices.IndexFunc(p.Servers, func(s *Server) bool { return s.Name == name }); i >= 0 {
		return p.Servers[i]
	}
	return nil
}

// RepositoryRoot returns the top of the git checkout that holds the project,
// or the project's root if there is none.
func (p *Project) RepositoryRoot() string { return cmp.Or(textfile.RepositoryRoot(p.Root), p.Root) }

func (p *Project) read(c *clients.Client, path string) error {
	file := p.Source(path)
	top, err := p.ReadDocument(path, file.File, c.WantedKeys())
	if err != nil {
		return err
	}
	for _, n := range c.Entries(top, p.Root) {
		p.add(c, file, n)
	}
	return top.Err()
}

// Source names a file as findings do.
func (p *Project) Source(path string) Source {
	if rel, err := filepath.Rel(p.Root, path); err == nil && filepath.IsLocal(rel) {
		return Source{File: filepath.ToSlash(rel)}
	}
	return Source{File: filepath.ToSlash(path), External: true}
}

// Declared reads one entry by itself.
func (p *Project) Declared(c *clients.Client, source Source, n clients.Entry) *Server {
	source.Line = n.Node.Line()
	s := &Server{Name: n.Name, Sources: []Source{source}, Disabled: c.Disables(n), root: p.Root, Syntax: c.Syntax}
	s.declarations = []declaration{{source, c, n.Node.At, s.Disabled}}
	s.Declared, s.secretInputs, s.Problem = c.ReadLaunch(n.Node)
	return s
}

// add reads an entry, and merges it with the server of the same name and
// launch if there is one.
func (p *Project) add(c *clients.Client, source Source, n clients.Entry) {
	if p.entries++; p.entries > maxServers {
		n.Node.Failf("the project declares more than the limit of %d servers", maxServers)
		return
	}
	s := p.Declared(c, source, n)
	source = s.Sources[0]
	if p.startsProxy(s) {
		if !s.Disabled && c != clients.Sentinel {
			if p.Proxies = append(p.Proxies, source); slices.Contains(s.Declared.Args, "--monitor") {
				p.MonitorProxies = append(p.MonitorProxies, source)
			}
		}
		return
	}
	s.Identify()
	s.Problem = cmp.Or(s.Problem, s.selfProblem())
	qualifier := source.File
	if source.External {
		qualifier = filepath.Base(source.File)
	}
	for other := p.Server(s.Name); other != nil; other = p.Server(s.Name) {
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
	p.Servers = append(p.Servers, s)
}

// ReadDocument reads a file, or its draft if there is one.
func (p *Project) ReadDocument(path, name string, wanted [][]string) (document.Node, error) {
	if d := p.drafts.Of(path); d != nil {
		return document.Parse([]byte(d.Text), name, wanted)
	}
	text, err := textfile.Read(path)
	if err != nil {
		return document.Node{}, err
	}
	return document.Parse(text, name, wanted)
}

// LockPath returns where the lock is, or would be.
func (p *Project) LockPath() string { return filepath.Join(p.Root, LockFile) }
