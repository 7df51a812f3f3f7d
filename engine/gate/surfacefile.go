package gate

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
)

// surfaceFile is a file that holds surfaces: a lock, or the saved surface of one server.
type surfaceFile struct {
	lock     *lockfile.Lock // for a saved surface, has one server that is named by the file's path
	isLock   bool
	location finding.Location // the first line
}

func readSurfaceFile(p *project.Project, path string) (surfaceFile, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return surfaceFile{}, err
	}
	location := p.FileLocation(path, 1)
	if lockfile.Is(text) {
		lock, err := lockfile.Parse(path, text)
		if err != nil {
			return surfaceFile{}, err
		}
		return surfaceFile{lock: lock, isLock: true, location: location}, nil
	}
	s, err := surface.Parse(text)
	if err != nil {
		return surfaceFile{}, fmt.Errorf("%s: %w", path, err)
	}
	lock := lockfile.New()
	lock.Servers[filepath.ToSlash(path)] = lockfile.Entry{Surface: s}
	return surfaceFile{lock: lock, location: location}, nil
}

// locate points each finding at its item in the file.
func (file surfaceFile) locate(found []finding.Finding) {
	for i, f := range found {
		found[i].Location = finding.Location{File: file.location.File, Line: file.lock.Line(f.Server, f.Path)}
	}
}

// partialLists returns an entry for each server of which a list was saved only in part.
func (file surfaceFile) partialLists() []finding.Incomplete {
	var entries []finding.Incomplete
	for name, entry := range file.lock.Servers {
		if entry.Surface.Partial {
			entries = append(entries, partialList(name, file.location))
		}
	}
	return entries
}

func partialList(server string, at finding.Location) finding.Incomplete {
	return finding.Incomplete{
		Server:   server,
		Reason:   "the file holds one page of a list that goes on after its nextCursor",
		Hint:     `save the whole surface with "sentinel probe --format json"`,
		Location: at,
	}
}

// jsonFilesAt returns the .json files below path if it is a directory, and otherwise path itself.
func jsonFilesAt(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{filepath.Clean(path)}, nil
	}
	var paths []string
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && filepath.Ext(name) == ".json" {
			paths = append(paths, filepath.Join(path, name))
		}
		return err
	})
	if err == nil && len(paths) == 0 {
		return nil, fmt.Errorf("%s holds no .json file", path)
	}
	return paths, err
}
