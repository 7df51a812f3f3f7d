package project

import (
	"path/filepath"

	"github.com/sentinel/sentinel/engine/finding"
)

// FileLocation returns the location of a line in any file. A file in the
// repository is named from the top of the repository, as code scanning wants it.
func (p *Project) FileLocation(path string, line int) finding.Location {
	if abs, err := filepath.Abs(path); err == nil {
		if rel, err := filepath.Rel(p.RepositoryRoot(), abs); err == nil && filepath.IsLocal(rel) {
			path = rel
		}
	}
	return finding.Location{File: filepath.ToSlash(path), Line: line}
}

// Location is like [Project.FileLocation], for a path relative to the root of the project.
func (p *Project) Location(file string, line int) finding.Location {
	return p.FileLocation(filepath.Join(p.Root, file), line)
}

// ServerLocation returns where the project declares a server. For a server from a user-level
// file it returns the lock, the only file that the repository has to show. A server that
// the user typed on the command line has no location.
func (p *Project) ServerLocation(s *Server) finding.Location {
	if len(s.Sources) == 0 {
		return finding.Location{}
	}
	for _, source := range s.Sources {
		if !source.External {
			return p.Location(source.File, source.Line)
		}
	}
	return p.Location(LockFile, 1)
}

// AtConfig points a finding at the line that declares a server.
func (p *Project) AtConfig(s *Server, f finding.Finding) finding.Finding {
	f.Location = p.ServerLocation(s)
	return f
}

// AtSource points a finding at an entry of a config.
func (p *Project) AtSource(source Source, f finding.Finding) finding.Finding {
	return p.AtConfig(&Server{Sources: []Source{source}}, f)
}
