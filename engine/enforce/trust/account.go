package trust

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/state"
)

// Status is an agent's score and quarantine, as they are stored.
type Status struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Project     string `json:"project"`
	Score       int    `json:"score"`
	Quarantined bool   `json:"quarantined"`
	Reason      string `json:"reason"` // why the score last fell
}

// Settings say what a low score leads to.
type Settings struct {
	Threshold int  // the lowest score that is not quarantined
	Enforce   bool // without it, no score leads to a quarantine
}

// Account is the file in the state directory that holds one agent's [Status]. Every proxy of that agent shares the
// file. An Account is safe for concurrent use.
type Account struct {
	initial Status // while there is no file
	path    string
	pathErr error // set if there is no state directory

	mu         sync.Mutex
	cached     Status
	cachedFile fs.FileInfo // the file that cached was read from
	unsaved    *Status     // the result of the last adjustment, if that could not be written
}

const agentsDir = "agents"

// Open returns the account of a credential or, if that is empty, of a name in a project.
func Open(stateDir state.Dir, project, name, credential string) *Account {
	// Another path to the same project must not be a way out of a quarantine.
	if resolved, err := filepath.EvalSymlinks(project); err == nil {
		project = resolved
	}
	identity := "name\x00" + project + "\x00" + name
	if credential != "" {
		identity = "credential\x00" + credential
	}
	id := fmt.Sprintf("%.6x", sha256.Sum256([]byte(identity)))
	return Status{ID: id, Name: name, Project: project}.Account(stateDir)
}

// Account returns the account of the agent that s describes.
func (s Status) Account(stateDir state.Dir) *Account {
	dir, err := stateDir.Path(agentsDir)
	return &Account{
		initial: Status{ID: s.ID, Name: s.Name, Project: s.Project, Score: Full},
		path:    filepath.Join(dir, s.ID+".json"),
		pathErr: err,
	}
}

// All returns the status of every agent whose score has ever changed.
func All(stateDir state.Dir) ([]Status, error) {
	dir, err := stateDir.Path(agentsDir)
	if err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var all []Status
	for _, f := range files {
		if id, ok := strings.CutSuffix(f.Name(), ".json"); ok {
			all = append(all, Status{ID: id}.Account(stateDir).Status())
		}
	}
	return all, err
}

// Status returns the agent's status. A fall that could not be written still counts, for as long as this process lives.
func (a *Account) Status() Status {
	stored := a.readCached()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.unsaved == nil || stored.Quarantined {
		return stored
	}
	if a.unsaved.Quarantined || a.unsaved.Score < stored.Score {
		return *a.unsaved
	}
	return stored
}

// readCached is like read, but costs only one stat while the file does not change.
func (a *Account) readCached() Status {
	if a.pathErr != nil {
		return a.initial
	}
	file, err := os.Stat(a.path)
	if errors.Is(err, fs.ErrNotExist) {
		return a.initial
	}
	if err != nil {
		return a.read()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.cachedFile == nil || !isUnchanged(a.cachedFile, file) {
		a.cached = a.read()
		a.cachedFile = file
	}
	return a.cached
}

func isUnchanged(before, after fs.FileInfo) bool {
	return os.SameFile(before, after) && before.ModTime().Equal(after.ModTime()) && before.Size() == after.Size()
}

// read returns the stored status. A file that cannot be read may have held a quarantine, so it counts as one.
func (a *Account) read() Status {
	text, err := os.ReadFile(a.path)
	if errors.Is(err, fs.ErrNotExist) {
		return a.initial
	}
	status := a.initial
	if err == nil {
		err = json.Unmarshal(text, &status)
	}
	if err == nil && status.ID == a.initial.ID {
		return status
	}
	damaged := a.initial
	damaged.Score = 0
	damaged.Quarantined = true
	damaged.Reason = a.path + " is damaged"
	return damaged
}

// Adjust changes the score for a cause, and quarantines the agent if the settings say so. It calls record before it
// writes, so that no change goes unrecorded. The score of a quarantined agent stays as it is until [Account.Clear].
func (a *Account) Adjust(cause Cause, reason string, settings Settings, record func(before, after Status) error) error {
	adjust := func(s Status) Status {
		if s.Quarantined {
			return s
		}
		s.Name = a.initial.Name
		s.Project = a.initial.Project
		s.Score = cause.apply(s.Score)
		s.Quarantined = settings.Enforce && s.Score < settings.Threshold
		if cause.points < 0 {
			s.Reason = reason
		}
		return s
	}
	// Most calls leave a full score full, and so need no file lock.
	before := a.Status()
	after := adjust(before)
	if after == before {
		return nil
	}
	err := a.update(adjust, record)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.unsaved = nil
	if err != nil {
		a.unsaved = new(after)
	}
	return err
}

// Clear lifts a quarantine and restores the score, once record has succeeded.
func (a *Account) Clear(record func() error) error {
	restore := func(s Status) Status {
		s.Score = Full
		s.Quarantined = false
		s.Reason = ""
		return s
	}
	return a.update(restore, func(_, _ Status) error { return record() })
}

// update applies change to the stored status under a file lock. If the score or the quarantine differs, it calls
// record, and writes the file only if that succeeds.
func (a *Account) update(change func(Status) Status, record func(before, after Status) error) error {
	if a.pathErr != nil {
		return a.pathErr
	}
	unlock, err := state.Lock(a.path)
	if err != nil {
		return err
	}
	defer unlock()
	before := a.read()
	after := change(before)
	if after.Score == before.Score && after.Quarantined == before.Quarantined {
		return nil
	}
	text, err := json.Marshal(after, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	if err := record(before, after); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cachedFile = nil
	return state.WriteFile(a.path, text)
}
