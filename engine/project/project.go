package project

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/engine/project/document"
)

// The files that Sentinel keeps at the root of a project.
const (
	LockFile     = "sentinel.lock"
	SettingsFile = "sentinel.yaml"
)

// Project is a directory and the servers configured for it.
type Project struct {
	Root     string    // absolute
	Servers  []*Server // sorted by name
	Settings Settings

	// Proxies are the clients' entries that start "sentinel proxy". Only the wrapped ones declare a server too.
	Proxies []Source
	// MonitorProxies are the Proxies that have --monitor, and so do not enforce the policy.
	MonitorProxies []Source
	// HasSharedProxy is set if one of the Proxies fronts all servers.
	HasSharedProxy bool

	bareProxies []bareProxy
	drafts      Drafts // are read in place of their files
	entryCount  int    // in all files, before equal entries are merged
}

// Load reads the project that dir belongs to, and the extra config files.
func Load(dir string, configs ...string) (*Project, error) {
	root, err := FindRoot(dir)
	if err != nil {
		return nil, err
	}
	return load(root, nil, configs)
}

// LoadRoot is like [Load], for a root that is already known.
func LoadRoot(root string, configs ...string) (*Project, error) {
	if err := CheckSettingsName(root); err != nil {
		return nil, err
	}
	return load(root, nil, configs)
}

// load reads sentinel.yaml, the clients' files and the extra configs, in that order of precedence.
func load(root string, drafts Drafts, configs []string) (*Project, error) {
	p := &Project{Root: root, drafts: drafts}
	if err := p.readSettingsFile(); err != nil {
		return nil, err
	}
	if err := p.inherit(p.readAbove); err != nil {
		return nil, err
	}
	for _, c := range clients.All {
		for _, path := range c.FilesIn(root) {
			if err := p.readConfig(c, path); err != nil {
				return nil, err
			}
		}
	}
	for _, config := range configs {
		path, err := filepath.Abs(config)
		if err != nil {
			return nil, err
		}
		if err := p.readConfig(clients.ForFile(path), path); err != nil {
			return nil, err
		}
	}
	p.applyOptions()
	for _, s := range p.Servers {
		if err := s.applyOAuth(); err != nil {
			return nil, err
		}
	}
	p.findSecretVariables()
	if err := p.checkDisabled(); err != nil {
		return nil, err
	}
	slices.SortFunc(p.Servers, func(a, b *Server) int { return cmp.Compare(a.Name, b.Name) })
	return p, nil
}

// readConfig adds the servers in one of a client's files.
func (p *Project) readConfig(c *clients.Client, path string) error {
	source := p.Source(path)
	root, err := p.ReadDocument(path, source.File, c.WantedKeys())
	if err != nil {
		return err
	}
	for _, entry := range c.Entries(root, p.Root) {
		p.addEntry(c, source, entry)
	}
	return root.Err()
}

// checkDisabled refuses a server that sentinel.yaml disables while a client still starts it.
func (p *Project) checkDisabled() error {
	for _, s := range p.Servers {
		if s.disabledInSettings && !s.Disabled {
			return fmt.Errorf("%s: line %d: server %q is disabled here, but a client still starts it: disable it in %s",
				SettingsFile, s.OptionsLine(), s.Name, s.Sources[len(s.Sources)-1].File)
		}
	}
	return nil
}

// ReadDocument parses a file, or its draft if there is one. name and wanted are as for [document.Parse].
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

// Server returns the server of this name, or nil.
func (p *Project) Server(name string) *Server {
	if i := slices.IndexFunc(p.Servers, func(s *Server) bool { return s.Name == name }); i >= 0 {
		return p.Servers[i]
	}
	return nil
}

// Clone returns a copy of the project whose servers can be changed.
func (p *Project) Clone() *Project {
	clone := *p
	clone.Servers = nil
	for _, s := range p.Servers {
		clone.Servers = append(clone.Servers, new(*s))
	}
	return &clone
}

// RepositoryRoot returns the top of the git checkout that holds the project,
// or the project's root if there is none.
func (p *Project) RepositoryRoot() string { return cmp.Or(textfile.RepositoryRoot(p.Root), p.Root) }

// LockPath returns where the lock is, or would be.
func (p *Project) LockPath() string { return filepath.Join(p.Root, LockFile) }
