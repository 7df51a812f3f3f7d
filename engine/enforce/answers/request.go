package answers

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/state"
)

// Requests hold arguments, so they are not kept for long. Those of all projects share one directory, so that the
// command in a refusal works wherever the person's terminal is.
const (
	requestDir      = "requests"
	requestLifetime = 24 * time.Hour
	maxRequests     = 100
)

var requestName = lazyregexp.New(`^[0-9a-f]{8}\.json$`)

// ErrNoRequest is the error for an id that names no waiting request.
var ErrNoRequest = errors.New("no such request is waiting: it may have been answered, or have expired")

// Request is a question about one call of a tool.
type Request struct {
	ID           string      `json:"id"`
	Project      string      `json:"project"`
	Server       string      `json:"server"`
	Tool         string      `json:"tool"`
	Conversation string      `json:"conversation"`
	Call         string      `json:"call"` // a key that is equal for equal calls
	Objections   []Objection `json:"objections"`
	Question     string      `json:"question"` // lines that are safe to show
	Choices      []Choice    `json:"choices"`
	Expires      time.Time   `json:"expires"`
}

// Choice is a scope that a question offers.
type Choice struct {
	Scope Scope  `json:"scope"`
	Label string `json:"label"` // says what the scope covers for this call
}

// Offers reports whether a person may allow the request with a scope.
func (r *Request) Offers(scope Scope) bool {
	return slices.ContainsFunc(r.Choices, func(c Choice) bool { return c.Scope == scope })
}

// Submit keeps a request until a person answers it, and returns its id. The same question gets the same id.
func (s Store) Submit(r Request) (id string, _ error) {
	parts := []string{s.project, r.Conversation, r.Call}
	for _, o := range r.Objections {
		parts = append(parts, o.Key)
	}
	r.ID = shortID(parts...)
	r.Project = s.project
	r.Expires = now().Add(requestLifetime)
	path, err := s.state.Path(requestDir, r.ID+".json")
	if err != nil {
		return "", err
	}
	if err := writeJSON(path, r); err != nil {
		return "", fmt.Errorf("failed to save the request: %w", err)
	}
	_, err = PruneRequests(s.state)
	return r.ID, err
}

// Requests returns the project's waiting requests, oldest first.
func (s Store) Requests() ([]Request, error) {
	own, err := s.state.Project(s.project)
	if err != nil {
		return nil, err
	}
	ids, err := PruneRequests(s.state)
	if err != nil {
		return nil, err
	}
	var requests []Request
	for _, id := range ids {
		r, err := FindRequest(s.state, id)
		if errors.Is(err, ErrNoRequest) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if dir, _ := s.state.Project(r.Project); dir == own {
			requests = append(requests, *r)
		}
	}
	return requests, nil
}

// FindRequest returns the waiting request with an id, whatever its project.
func FindRequest(dir state.Dir, id string) (*Request, error) {
	if !requestName.MatchString(id + ".json") {
		return nil, ErrNoRequest
	}
	path, err := dir.Path(requestDir, id+".json")
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoRequest
	}
	if err != nil {
		return nil, fmt.Errorf("failed to read the request: %w", err)
	}
	r := new(Request)
	if err := json.Unmarshal(data, r); err != nil {
		return nil, fmt.Errorf("failed to read the request in %s: %w", path, err)
	}
	if r.ID != id || now().After(r.Expires) {
		return nil, ErrNoRequest
	}
	return r, nil
}

// Close deletes a request. Of several processes that try, all but one get [ErrNoRequest].
func (r *Request) Close(dir state.Dir) error {
	path, err := dir.Path(requestDir, r.ID+".json")
	if err != nil {
		return err
	}
	err = os.Remove(path)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrNoRequest
	}
	return err
}

// PruneRequests deletes the requests that are too old or too many, and returns the ids of the others, oldest first.
func PruneRequests(dir state.Dir) (ids []string, _ error) {
	path, err := dir.Path(requestDir)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("failed to list the requests: %w", err)
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && requestName.MatchString(entry.Name()) {
			files = append(files, info)
		}
	}
	slices.SortStableFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for i, file := range files {
		if len(files)-i > maxRequests || time.Since(file.ModTime()) > requestLifetime {
			_ = os.Remove(filepath.Join(path, file.Name())) // another process may have been first
			continue
		}
		ids = append(ids, strings.TrimSuffix(file.Name(), ".json"))
	}
	return ids, nil
}
