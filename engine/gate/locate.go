package gate

import (
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
)

// locate points each finding that has no place yet at its item in the lock, or else at its server.
func (g *Gate) locate(found []finding.Finding, lock *lockfile.Lock) {
	lockFile := g.project.Location(project.LockFile, 1)
	for i, f := range found {
		switch _, locked := lock.Servers[f.Server]; {
		case f.File != "":
		case locked:
			found[i].Location = finding.Location{File: lockFile.File, Line: lock.Line(f.Server, f.Path)}
		case g.project.Server(f.Server) != nil:
			found[i].Location = g.project.ServerLocation(g.project.Server(f.Server))
		default:
			found[i].Location = lockFile
		}
	}
}
