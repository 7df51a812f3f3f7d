package guard

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/internal/git"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/hint"
)

// The files in a project's part of the state directory, besides one for each server that has definitions withheld.
const (
	lockMarkFile   = "had-lock"         // empty; it exists if the project has ever had a lock
	firstSightFile = "first-sight.lock" // in the format of sentinel.lock
)

// LocalState is what this machine keeps about one project in the state directory, where a checkout cannot change it.
type LocalState struct {
	root string // of the project
	dir  string
	err  error // why there is no dir
}

// LocalStateOf returns the local state of the project at root.
func LocalStateOf(stateDir state.Dir, root string) LocalState {
	dir, err := stateDir.Project(root)
	return LocalState{root: root, dir: dir, err: err}
}

func (s LocalState) path(name string) string { return filepath.Join(s.dir, name) }

func (s LocalState) makeDir() error {
	if s.err != nil {
		return s.err
	}
	return os.MkdirAll(s.dir, 0o700)
}

// MarkLocked records that the project has a lock, so that first sights cannot take its place if it is deleted.
func (s LocalState) MarkLocked() {
	// A failure is ignored, since hadLock also asks git.
	if err := s.makeDir(); err == nil {
		_ = os.WriteFile(s.path(lockMarkFile), nil, 0o600)
	}
}

// hadLock reports whether the project has ever had a lock, on this machine or in its git history.
func (s LocalState) hadLock() bool {
	if _, err := os.Stat(s.path(lockMarkFile)); s.err == nil && err == nil {
		return true
	}
	commit, _ := git.Run(s.root, "log", "-1", "--format=%H", "--", project.LockFile)
	return len(commit) > 0
}

// firstSights returns the servers as they were first seen, as a lock. It is empty if none has been seen.
func (s LocalState) firstSights() (*lockfile.Lock, error) {
	if s.err != nil {
		return nil, s.err
	}
	lock, err := lockfile.Read(s.path(firstSightFile))
	if errors.Is(err, fs.ErrNotExist) {
		return lockfile.New(), nil
	}
	if err != nil {
		err = fmt.Errorf("failed to read the first sights in %s: %w", s.dir, err)
		return nil, hint.With(err, `run "sentinel approve"`)
	}
	return lock, nil
}

// addFirstSight stores a server's entry, unless another proxy has stored one first, and returns all first sights.
func (s LocalState) addFirstSight(name string, entry lockfile.Entry) (*lockfile.Lock, error) {
	if s.err != nil {
		return nil, s.err
	}
	unlock, err := state.Lock(s.path(firstSightFile))
	if err != nil {
		return nil, err
	}
	defer unlock()
	lock, err := s.firstSights()
	if err != nil {
		return nil, err
	}
	if _, pinned := lock.Servers[name]; pinned {
		return lock, nil
	}
	lock.Servers[name] = entry
	return lock, lock.Write(s.path(firstSightFile))
}

func (s LocalState) withheldPath(server string) string {
	return s.path(fmt.Sprintf("withheld-%.8x.json", sha256.Sum256([]byte(server))))
}

// storeWithheld replaces the definitions of a server that wait for "sentinel approve" to review them.
func (s LocalState) storeWithheld(server string, items []surface.Item) error {
	if err := s.makeDir(); err != nil {
		return err
	}
	if len(items) == 0 {
		s.ForgetWithheld(server)
		return nil
	}
	text, err := visible.JSON(surface.Surface{}.WithItems(items))
	if err != nil {
		return err
	}
	return state.WriteFile(s.withheldPath(server), text)
}

// ForgetWithheld removes a server's withheld definitions, once a person has reviewed them.
func (s LocalState) ForgetWithheld(server string) {
	if s.err == nil {
		_ = os.Remove(s.withheldPath(server)) // if the file stays, they are reviewed again
	}
}

// storedWithheldWithin reports whether a server has withheld definitions that were stored at most age ago.
func (s LocalState) storedWithheldWithin(server string, age time.Duration) bool {
	info, err := os.Stat(s.withheldPath(server))
	return s.err == nil && err == nil && time.Since(info.ModTime()) <= age
}

// Withheld returns the definitions of a server that the proxy has withheld in the last week.
func (s LocalState) Withheld(server string) surface.Surface {
	const lifetime = 7 * 24 * time.Hour
	if !s.storedWithheldWithin(server, lifetime) {
		return surface.Surface{}
	}
	withheld, _ := textfile.Load(s.withheldPath(server), surface.Parse) // what cannot be read cannot be approved
	// Nor can the stand-in for an oversize definition, which would block every review of the server until it expired.
	return withheld.WithItems(slices.DeleteFunc(slices.Clone(withheld.Items()), surface.Item.IsStandIn))
}
