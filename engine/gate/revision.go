package gate

import (
	"bytes"
	"fmt"

	"github.com/sentinel/sentinel/engine/internal/git"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
)

// revision is the lock and the settings that a commit holds. One that has neither approves nothing.
type revision struct {
	commit  string
	lock    *lockfile.Lock
	project *project.Project // the working tree's servers, under the commit's settings
	branch  *project.Project // the working tree's own
}

func readRevision(p *project.Project, name string) (*revision, error) {
	commit, err := git.Run(p.Root, "rev-parse", "--verify", "--end-of-options", name+"^{commit}")
	if err != nil {
		return nil, hint.With(fmt.Errorf("cannot read the revision %q: %w", name, err), "in CI, fetch it first; actions/checkout does with fetch-depth: 0")
	}
	r := &revision{commit: string(bytes.TrimSpace(commit)), lock: lockfile.New(), branch: p}
	text, err := r.file(project.LockFile)
	if err != nil {
		return nil, err
	}
	if text != nil {
		if r.lock, err = lockfile.Parse(project.LockFile+" in "+name, text); err != nil {
			return nil, err
		}
	}
	if text, err = r.file(project.SettingsFile); err == nil {
		r.project, err = p.WithSettings(text)
	}
	if err != nil {
		return nil, fmt.Errorf("in %s: %w", name, err)
	}
	return r, nil
}

// file returns a file at the root of the project, or nil if the commit has none.
func (r *revision) file(name string) ([]byte, error) { return git.File(r.branch.Root, r.commit, name) }

// changed returns the paths of the files that the branch's commits change. What
// is not committed is the user's or the job's own, such as a token added to .npmrc.
func (r *revision) changed() ([]string, error) {
	top := r.branch.RepositoryRoot()
	paths, err := git.Paths(top, "diff", "--name-only", "-z", "--no-renames", r.commit+"...HEAD", "--")
	if err != nil { // as in forkPoint
		return git.Paths(top, "diff", "--name-only", "-z", "--no-renames", r.commit, "HEAD", "--")
	}
	return paths, nil
}

// forkPoint returns the commit at which the working tree's branch left r. A
// shallow clone may not reach it; there r itself is all that is known.
func (r *revision) forkPoint() (*revision, error) {
	commit, err := git.Run(r.branch.Root, "merge-base", r.commit, "HEAD")
	if err != nil {
		return r, nil //nolint:nilerr // as above
	}
	return readRevision(r.branch, string(bytes.TrimSpace(commit)))
}
