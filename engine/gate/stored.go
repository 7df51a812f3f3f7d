package gate

import (
	"fmt"
	"path/filepath"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// stored is a lock, or a surface file read as a lock of one server that is named by its path.
type stored struct {
	*lockfile.Lock
	isLock bool
	start  finding.Location
}

func (g *Gate) readStored(path string) (stored, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return stored{}, err
	}
	f := stored{Lock: lockfile.New(), isLock: lockfile.Is(text), start: g.project.FileLocation(path, 1)}
	if f.isLock {
		if f.Lock, err = lockfile.Parse(path, text); err != nil {
			return f, err
		}
		return f, nil
	}
	s, err := surface.Parse(text)
	if err != nil {
		return f, fmt.Errorf("%s: %w", path, err)
	}
	f.Servers[filepath.ToSlash(path)] = lockfile.Entry{Surface: s}
	return f, nil
}

func (f stored) locate(found []finding.Finding) []finding.Finding {
	for i := range found {
		found[i].Location = finding.Location{File: f.start.File, Line: f.Line(found[i].Server, found[i].Path)}
	}
	return found
}

// unfinished returns an entry for each list that was saved in part.
func (f stored) unfinished() (entries []finding.Incomplete) {
	for name, entry := range f.Servers {
		if entry.Surface.Partial {
			entries = append(entries, partial(name, f.start))
		}
	}
	return entries
}

func partial(name string, at finding.Location) finding.Incomplete {
	return finding.Incomplete{
		Server: name, Reason: "the file holds one page of a list that goes on after its nextCursor",
		Hint: `save the whole surface with "sentinel probe --format json"`, Location: at,
	}
}
