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

// Status is what is kept of one agent.
type Status struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Project     string `json:"project"`
	Score       int    `json:"score"`
	Quarantined bool   `json:"quarantined"`
	Reason      string `json:"reason"` // for the last fall
}

// Account is a standing in the state directory, which every proxy of that agent shares.
type Account struct {
	fresh Status
	path  string
	err   error

	mu   sync.Mutex
	last Status
	file fs.FileInfo // from which last was read

	unkept *Status // what the last move came to, if that could not be written
}

const agentsDir = "agents"

// Open returns the account of a credential or, if that is empty, of a name in a project.
func Open(stateDir state.Dir, project, name, credential string) *Account {
	if resolved, err := filepath.EvalSymlinks(project); err == nil { // another path to it is no way out of a quarantine
		project = resolved
	}
	identity := "name\x00" + project + "\x00" + name
	if credential != "" {
		identity = "credential\x00" + credential
	}
	return Status{ID: fmt.Sprintf("%.6x", sha256.Sum256([]byte(identity))), Name: name, Project: project}.Account(stateDir)
}

// Account returns the account that holds a standing.
func (s Status) Account(stateDir state.Dir) *Account {
	dir, err := stateDir.Path(agentsDir)
	return &Account{fresh: Status{ID: s.ID, Name: s.Name, Project: s.Project, Score: Full}, path: filepath.Join(dir, s.ID+".json"), err: err}
}

// All returns the standings that have ever changed.
func All(stateDir state.Dir) (all []Status, _ error) {
	dir, err := stateDir.Path(agentsDir)
	if err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, f := range files {
		if id, ok := strings.CutSuffix(f.Name(), ".json"); ok {
			all = append(all, Status{ID: id}.Account(stateDir).Status())
		}
	}
	return all, err
}

// Status counts a fall that could not be written, for as long as this process lives.
func (a *Account) Status() Status {
	s := a.stored()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.unkept != nil && !s.Quarantined && (a.unkept.Quarantined || a.unkept.Score < s.Score) {
		return *a.unkept
	}
	return s
}

// stored costs one stat while nothing changes. One that cannot be read may have held a quarantine, so it is one.
func (a *Account) stored() Status {
	file, err := os.Stat(a.path)
	if a.err != nil || errors.Is(err, fs.ErrNotExist) {
		return a.fresh
	} else if err != nil {
		return a.read()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.file == nil || !os.SameFile(a.file, file) || !a.file.ModTime().Equal(file.ModTime()) || a.file.Size() != file.Size() {
		a.last, a.file = a.read(), file
	}
	return a.last
}

func (a *Account) read() Status {
	s := a.fresh
	text, err := os.ReadFile(a.path)
	if !errors.Is(err, fs.ErrNotExist) && (err != nil || json.Unmarshal(text, &s) != nil || s.ID != a.fresh.ID) {
		s = a.fresh
		s.Score, s.Quarantined, s.Reason = 0, true, a.path+" is damaged"
	}
	return s
}

// update keeps what change makes of the standing, if that differs and record succeeds.
func (a *Account) update(change func(*Status), record func(was, is Status) error) error {
	if a.err != nil {
		return a.err
	}
	end, err := state.Lock(a.path)
	if err != nil {
		return err
	}
	defer end()
	was := a.read()
	is := was
	if change(&is); is.Score == was.Score && is.Quarantined == was.Quarantined {
		return nil
	}
	text, err := json.Marshal(is, jsontext.AllowInvalidUTF8(true))
	if err := errors.Join(err, record(was, is)); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.file = nil
	return state.WriteFile(a.path, text)
}

// Settings say what a low score leads to.
type Settings struct {
	Threshold int
	Enforce   bool
}

// Adjust changes the score, once record has the change. Only Clear changes that of a quarantined agent.
func (a *Account) Adjust(c Cause, reason string, terms Settings, record func(was, is Status) error) error {
	change := func(s *Status) {
		if s.Quarantined {
			return
		}
		s.Score, s.Name, s.Project = c.move(s.Score), a.fresh.Name, a.fresh.Project
		if s.Quarantined = terms.Enforce && s.Score < terms.Threshold; c.points < 0 {
			s.Reason = reason
		}
	}
	was := a.Status()
	is := was
	if change(&is); is == was {
		return nil
	}
	err := a.update(change, record)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.unkept = nil; err != nil {
		a.unkept = new(is)
	}
	return err
}

// NoChange is a cause that moves no score, and so only applies the terms to it.
var NoChange Cause

// Clear lifts a quarantine and restores the score, once record has succeeded.
func (a *Account) Clear(record func() error) error {
	return a.update(func(s *Status) { s.Score, s.Quarantined, s.Reason = Full, false, "" }, func(_, _ Status) error { return record() })
}
