package health

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/sentinel/sentinel/engine/state"
)

// Report is what one proxy last found.
type Report struct {
	Client   string    `json:"client"`  // the ID of a client that has hooks, or "" for any other
	Servers  []string  `json:"servers"` // that the proxy has checked
	Problems []Problem `json:"problems"`
	Unheard  bool      `json:"unheard"` // the client has called a tool without running its hooks
	Time     time.Time `json:"time"`
	PID      int32     `json:"pid"` // zero once the proxy has ended
}

// IsLive reports whether the proxy is still running.
func (r Report) IsLive() bool {
	exists, _ := process.PidExists(r.PID) // zero is an error, and no process
	return exists
}

// Store holds the reports on one project.
type Store struct {
	dir string
	err error // why there is no dir
}

// Open returns the store of the project at root.
func Open(stateDir state.Dir, root string) Store {
	dir, err := stateDir.Project(root)
	return Store{dir: dir, err: err}
}

const reportPrefix = "health-"

// Save replaces the report of the proxy that serves its client the named server, or all servers if that is "".
func (s Store) Save(server string, r Report) error {
	if s.err != nil {
		return s.err
	}
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s%.8x.json", reportPrefix, sha256.Sum256([]byte(r.Client+"/"+server)))
	return state.WriteFile(filepath.Join(s.dir, name), text)
}

// Reports returns the reports that can be read, the latest first, and the errors of those that cannot.
func (s Store) Reports() ([]Report, error) {
	if s.err != nil {
		return nil, s.err
	}
	names, _ := fs.Glob(os.DirFS(s.dir), reportPrefix+"*.json") // the pattern is valid
	var reports []Report
	var errs []error
	for _, name := range names {
		r, err := readReport(filepath.Join(s.dir, name))
		if err != nil {
			errs = append(errs, err)
			continue
		}
		reports = append(reports, r)
	}
	slices.SortFunc(reports, func(a, b Report) int { return b.Time.Compare(a.Time) })
	return reports, errors.Join(errs...)
}

func readReport(path string) (Report, error) {
	var r Report
	text, err := os.ReadFile(path)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(text, &r); err != nil {
		return r, fmt.Errorf("failed to read %s: %w", path, err)
	}
	return r, nil
}

// Untold describes the problems of a client's running proxies, and notes that they have been told.
// It returns "" if there are none, or if this conversation has been told of the same ones.
func (s Store) Untold(client, conversation string) string {
	reports, _ := s.Reports() // doctor names a report that cannot be read
	var problems []Problem
	for _, r := range reports {
		if r.Client == client && len(r.Problems) > 0 && r.IsLive() {
			problems = append(problems, r.Problems...)
		}
	}
	path := filepath.Join(s.dir, "told-"+client)
	if problems == nil {
		if s.err == nil {
			_ = os.Remove(path) // so that a problem which returns is told again
		}
		return ""
	}
	Sort(problems)
	message := Describe(slices.Compact(problems)) // every proxy reports a broken policy
	mark := fmt.Appendf(nil, "%x", sha256.Sum256([]byte(conversation+"\n"+message)))
	if told, _ := os.ReadFile(path); bytes.Equal(told, mark) {
		return ""
	}
	_ = state.WriteFile(path, mark) // at worst the message is repeated
	return message
}
