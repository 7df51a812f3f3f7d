package project

import (
	"path/filepath"

	"github.com/sentinel/sentinel/engine/finding"
)

// InFile names a file from the top of the repository, as code scanning wants it.
func (p *Project) InFile(path string, line int) finding.Location {
	if abs, err := filepath.Abs(path); err == nil {
		if rel, err := filepath.Rel(p.RepositoryRoot(), abs); err == nil && filepath.IsLocal(rel) {
			path = rel
		}
	}
	return finding.Location{File: filepath.ToSlash(path), Line: line}
}

// InProject is InFile for a path from the root of the project.
func (p *Project) InProject(file string, line int) finding.Location {
	return p.InFile(filepath.Join(p.Root, file), line)
}

// ConfigLine returns where the project declares a server. For a server from
// another config, the lock is the only file that a repository has to show.
// One that the user typed out is in no file.
func (p *Project) ConfigLine(s *Server) finding.Location {
	if len(s.Sources) == 0 {
		return finding.Location{}
	}
	for _, source := range s.Sources {
		if !source.External {
			return p.InProject(source.File, source.Line)
		}
	}
	return p.InProject(LockFile, 1)
}

// AtConfig points a finding at the line that declares a server.
func (p *Project) AtConfig(s *Server, f finding.Finding) finding.Finding {
	f.Location = p.ConfigLine(s)
	return f
}

// AtSource points a finding at an entry of a config.
func (p *Project) AtSource(source Source, f finding.Finding) finding.Finding {
	return p.AtConfig(&Server{Sources: []Source{source}}, f)
}
