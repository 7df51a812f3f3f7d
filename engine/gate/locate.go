package gate

import (
	"path/filepath"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/lockfile"
	"github.com/sentinel/sentinel/engine/project"
)

// inFile names a file from the top of the repository, as code scanning wants it.
func (g *Gate) inFile(path string, line int) finding.Location {
	if abs, err := filepath.Abs(path); err == nil {
		if rel, err := filepath.Rel(g.project.RepositoryRoot(), abs); err == nil && filepath.IsLocal(rel) {
			path = rel
		}
	}
	return finding.Location{File: filepath.ToSlash(path), Line: line}
}

func (g *Gate) inProject(file string, line int) finding.Location {
	return g.inFile(filepath.Join(g.project.Root, file), line)
}

// configLine returns where the project declares a server. For a server from
// another config, the lock is the only file that a repository has to show.
// One that the user typed out is in no file.
func (g *Gate) configLine(s *project.Server) finding.Location {
	if len(s.Sources) == 0 {
		return finding.Location{}
	}
	for _, source := range s.Sources {
		if !source.External {
			return g.inProject(source.File, source.Line)
		}
	}
	return g.inProject(project.LockFile, 1)
}

func (g *Gate) atConfig(s *project.Server, f finding.Finding) finding.Finding {
	f.Location = g.configLine(s)
	return f
}

// locate points each finding that has no place yet at its item in the lock, or else at its server.
func (g *Gate) locate(found []finding.Finding, lock *lockfile.Lock) {
	lockFile := g.inProject(project.LockFile, 1)
	for i, f := range found {
		switch _, locked := lock.Servers[f.Server]; {
		case f.File != "":
		case locked:
			found[i].Location = finding.Location{File: lockFile.File, Line: lock.Line(f.Server, f.Path)}
		case g.project.Server(f.Server) != nil:
			found[i].Location = g.configLine(g.project.Server(f.Server))
		default:
			found[i].Location = lockFile
		}
	}
}
