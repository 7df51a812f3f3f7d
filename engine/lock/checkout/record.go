package checkout

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/state"
)

const (
	recordVersion = 1
	maxEntries    = 2000 // twice the servers that a project may have
	maxBranches   = 20
)

// record is what this machine has had in force for one project. The zero record knows nothing.
type record struct {
	Version int `json:"version"`
	// Settings are the settings in force at the last review, in the format of sentinel.yaml.
	Settings string `json:"settings"`
	// Lock is the lock of the last review, which is parsed only if an entry is new.
	Lock jsontext.Value `json:"lock,omitzero"`
	// Entries are the digests of all entries of the lock that have been in force, oldest first.
	Entries []string `json:"entries"`
	// Commit is the last HEAD at which no launcher's file waited for review.
	Commit string `json:"commit,omitzero"`
	// Fork is the latest commit at which the working tree has forked from the default branch.
	Fork string `json:"fork,omitzero"`
	// Remote names the remote that the repository was cloned from: its first remote, at its first use.
	Remote string `json:"remote,omitzero"`
	// Branches let a person go back to a branch of their own without a review. The latest is last.
	Branches []branchRecord `json:"branches,omitempty"`
}

// branchRecord is what was last in force on one branch.
type branchRecord struct {
	Name     string `json:"name"`
	Settings string `json:"settings"`
	Commit   string `json:"commit,omitzero"`
	// Waiting names the settings that waited.
	Waiting []tree.Pointer `json:"waiting,omitempty"`
}

// branch returns the record of a branch, which is empty if the branch has never been reviewed.
func (rec *record) branch(name string) branchRecord {
	if i := slices.IndexFunc(rec.Branches, func(b branchRecord) bool { return b.Name == name }); i >= 0 {
		return rec.Branches[i]
	}
	return branchRecord{}
}

// lastLock returns the lock of the last review. If that lock cannot be read, the result is empty and approves nothing.
func (rec *record) lastLock() *lockfile.Lock {
	lock, err := lockfile.Parse(project.LockFile, rec.Lock)
	if err != nil {
		return lockfile.New()
	}
	return lock
}

// unknown names the entries of a lock that have never been in force.
func (rec *record) unknown(lock *lockfile.Lock) (names []string) {
	for name, entry := range lock.Servers {
		if !slices.Contains(rec.Entries, digestOf(name, entry)) {
			names = append(names, name)
		}
	}
	return names
}

// digestOf hashes every part of an entry that decides what is started and served.
func digestOf(name string, e lockfile.Entry) string {
	parts := []string{
		name, e.Launch.String(), e.Pin.String(),
		e.Surface.Root().String(), e.AtRuntime.Root().String(), fmt.Sprint(e.Resources),
	}
	var accepted []string
	for _, a := range e.Accepted {
		accepted = append(accepted, fmt.Sprintf("%q", []string{a.Rule, a.Path, a.Hash.String()}))
	}
	slices.Sort(accepted)
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q", parts, accepted)))
}

// nextRecord returns the record to store, now that the settings of inForce and this lock are in force.
// launchersReviewed says that no launcher's file waits.
func (r *review) nextRecord(inForce *project.Project, lock *lockfile.Lock, launchersReviewed bool) *record {
	next := *r.record
	last := cmp.Or(r.withSettings(r.record.Settings), inForce)
	next.Version = recordVersion
	next.Settings = string(inForce.SettingsKeeping(last.Settings))
	next.Lock = lock.Text()
	var digests []string
	for _, name := range slices.Sorted(maps.Keys(lock.Servers)) {
		digests = append(digests, digestOf(name, lock.Servers[name]))
	}
	older := slices.DeleteFunc(slices.Clone(next.Entries), func(digest string) bool {
		return slices.Contains(digests, digest)
	})
	next.Entries = latest(append(older, digests...), maxEntries)
	if r.repo == nil || r.repo.branch == "" {
		return &next
	}

	if r.forkHasAdvanced() {
		next.Fork = r.repo.fork
	}
	branch := r.record.branch(r.repo.branch)
	branch.Name = r.repo.branch
	branch.Settings = next.Settings
	// While git holds its index lock, the user's own edit waits too. Recording that would keep the edit waiting.
	if !textfile.Exists(r.repo.indexLock()) {
		branch.Waiting = r.waitingSettings
	}
	if launchersReviewed {
		next.Commit = r.repo.head
		branch.Commit = r.repo.head
	}
	others := slices.DeleteFunc(slices.Clone(next.Branches), func(b branchRecord) bool {
		return b.Name == branch.Name
	})
	next.Branches = latest(append(others, branch), maxBranches)
	return &next
}

// latest returns the last n elements of a list.
func latest[T any](list []T, n int) []T { return list[max(0, len(list)-n):] }

// store is the place of a project's record in the state directory. The worktrees of a repository share one.
type store struct {
	state  state.Dir
	root   string // the project's directory, in the main worktree
	top    string // the top directory of the main worktree
	dir    string // the project's folder in the state directory
	err    error  // why there is no such folder
	stored []byte // the record's file as it was read
}

const recordFile = "in-force.json"

func storeOf(dir state.Dir, p *project.Project, repo *repository) *store {
	s := &store{state: dir, root: p.Root, top: p.RepositoryRoot()}
	if repo != nil && repo.mainWorktree != "" {
		below, _ := filepath.Rel(s.top, s.root) // the root is in its checkout
		s.root = filepath.Join(repo.mainWorktree, below)
		s.top = repo.mainWorktree
	}
	s.dir, s.err = dir.Project(s.root)
	return s
}

func (s *store) recordPath() string { return filepath.Join(s.dir, recordFile) }

// lock takes a file lock that keeps out other reviews of the project. A failure is ignored: the record cannot be
// written then either, and write reports that.
func (s *store) lock() (unlock func()) {
	if s.err != nil {
		return func() {}
	}
	unlock, err := state.Lock(s.recordPath())
	if err != nil {
		return func() {}
	}
	return unlock
}

// read returns the record, and reports whether the project has been used on this machine. The project also counts
// as used if its record is damaged, or if a project above it in the checkout has a record.
func (s *store) read() (_ *record, used bool) {
	if s.err != nil {
		return new(record), false
	}
	var err error
	s.stored, err = os.ReadFile(s.recordPath())
	if errors.Is(err, fs.ErrNotExist) {
		return new(record), s.usedAbove()
	}
	rec := new(record)
	err = json.Unmarshal(s.stored, rec)
	if err != nil || rec.Version != recordVersion {
		return new(record), true
	}
	return rec, true
}

// hasOtherState reports whether the proxy or approve has left anything about the project.
func (s *store) hasOtherState() bool {
	entries, _ := os.ReadDir(s.dir)
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return !strings.HasPrefix(e.Name(), recordFile)
	})
}

// noteClone records that a clone of the repository at this URL has been used, and reports whether one was before.
func (s *store) noteClone(url string) (before bool) {
	clones, err := s.state.Path("clones")
	if err != nil || url == "" {
		return false
	}
	below, _ := filepath.Rel(s.top, s.root) // the root is in its checkout
	name := strings.TrimSuffix(url, ".git") + "\x00" + below
	path := filepath.Join(clones, fmt.Sprintf("%.8x", sha256.Sum256([]byte(name))))
	if textfile.Exists(path) {
		return true
	}
	_ = state.WriteFile(path, nil) // without it, another clone is a first use
	return false
}

// usedAbove reports whether a project in a parent directory of the checkout has a record. Without this check, a
// branch could add a new project in the folder that the user works in, and so get a first use.
func (s *store) usedAbove() bool {
	for dir := s.root; len(dir) > len(s.top); {
		dir = filepath.Dir(dir)
		stateDir, err := s.state.Project(dir)
		if err == nil && textfile.Exists(filepath.Join(stateDir, recordFile)) {
			return true
		}
	}
	return false
}

// write stores a record, unless it is the same as the stored one.
func (s *store) write(rec *record) error {
	if s.err != nil {
		return s.err
	}
	text, err := json.Marshal(rec, jsontext.AllowInvalidUTF8(true))
	if err != nil || bytes.Equal(text, s.stored) {
		return err
	}
	if err := state.WriteFile(s.recordPath(), text); err != nil {
		return fmt.Errorf("failed to record what is in force: %w", err)
	}
	return nil
}
