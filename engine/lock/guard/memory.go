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

// LocalState is what this machine keeps about one project, outside it.
type LocalState struct {
	root, dir string
	err       error // why there is no dir
}

// LocalStateOf returns that of the project at root.
func LocalStateOf(stateDir state.Dir, root string) LocalState {
	dir, err := stateDir.Project(root)
	return LocalState{root, dir, err}
}

func (m LocalState) path(name string) string { return filepath.Join(m.dir, name) }

func (m LocalState) prepare() error {
	if m.err != nil {
		return m.err
	}
	return os.MkdirAll(m.dir, 0o700)
}

const lockMark, firstSightFile = "had-lock", "first-sight.lock"

// MarkLocked keeps a lock that is deleted from being replaced by first sights.
func (m LocalState) MarkLocked() {
	if m.prepare() == nil {
		_ = os.WriteFile(m.path(lockMark), nil, 0o600) // git is asked too
	}
}

func (m LocalState) hadLock() bool {
	if _, err := os.Stat(m.path(lockMark)); m.err == nil && err == nil {
		return true
	}
	commit, _ := git.Run(m.root, "log", "-1", "--format=%H", "--", project.LockFile)
	return len(commit) > 0
}

func (m LocalState) firstSights() (*lockfile.Lock, error) {
	if m.err != nil {
		return nil, m.err
	}
	lock, err := lockfile.Read(m.path(firstSightFile))
	if errors.Is(err, fs.ErrNotExist) {
		return lockfile.New(), nil
	}
	if err != nil {
		return nil, hint.With(fmt.Errorf("failed to read the first sights in %s: %w", m.dir, err), `run "sentinel approve"`)
	}
	return lock, nil
}

// addFirstSight keeps the entry unless another proxy has been quicker.
func (m LocalState) addFirstSight(name string, entry lockfile.Entry) (*lockfile.Lock, error) {
	if m.err != nil {
		return nil, m.err
	}
	end, err := state.Lock(m.path(firstSightFile))
	if err != nil {
		return nil, err
	}
	defer end()
	lock, err := m.firstSights()
	if err != nil {
		return nil, err
	}
	if _, pinned := lock.Servers[name]; pinned {
		return lock, nil
	}
	lock.Servers[name] = entry
	return lock, lock.Write(m.path(firstSightFile))
}

func (m LocalState) withheldPath(server string) string {
	return m.path(fmt.Sprintf("withheld-%.8x.json", sha256.Sum256([]byte(server))))
}

// keepWithheld leaves for Approve the definitions that the proxy did not serve.
func (m LocalState) keepWithheld(server string, items []surface.Item) error {
	if err := m.prepare(); err != nil {
		return err
	}
	if len(items) == 0 {
		m.ForgetWithheld(server)
		return nil
	}
	text, err := visible.JSON(surface.Surface{}.WithItems(items))
	if err != nil {
		return err
	}
	return state.WriteFile(m.withheldPath(server), text)
}

// ForgetWithheld is for what a person has reviewed.
func (m LocalState) ForgetWithheld(server string) {
	if m.err == nil {
		_ = os.Remove(m.withheldPath(server)) // if it stays, it is reviewed again
	}
}

func (m LocalState) keptWithin(server string, age time.Duration) bool {
	info, err := os.Stat(m.withheldPath(server))
	return m.err == nil && err == nil && time.Since(info.ModTime()) <= age
}

// Withheld returns what the proxy has lately been shown.
func (m LocalState) Withheld(server string) surface.Surface {
	const lifetime = 7 * 24 * time.Hour
	if !m.keptWithin(server, lifetime) {
		return surface.Surface{}
	}
	s, _ := textfile.Load(m.withheldPath(server), surface.Parse) // what cannot be read cannot be approved
	// Nor can a stand-in, which would bar every review of the server until it expired.
	return s.WithItems(slices.DeleteFunc(slices.Clone(s.Items()), surface.Item.IsStandIn))
}
