package gate

import (
	"bytes"
	"fmt"
	"maps"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/git"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
	"github.com/sentinel/sentinel/rules"
)

// revision is the lock and the settings that a git commit holds, against which the working tree's branch is judged.
// A commit that has neither approves nothing.
type revision struct {
	commit  string
	lock    *lockfile.Lock
	project *project.Project // the working tree's servers, under the commit's settings
	branch  *project.Project // the working tree's servers, under its own settings
}

func readRevision(p *project.Project, name string) (*revision, error) {
	commit, err := git.Run(p.Root, "rev-parse", "--verify", "--end-of-options", name+"^{commit}")
	if err != nil {
		return nil, hint.With(fmt.Errorf("cannot read the revision %q: %w", name, err),
			"in CI, fetch it first; actions/checkout does with fetch-depth: 0")
	}
	r := &revision{commit: string(bytes.TrimSpace(commit)), lock: lockfile.New(), branch: p}
	lockText, err := r.file(project.LockFile)
	if err != nil {
		return nil, err
	}
	if lockText != nil {
		r.lock, err = lockfile.Parse(project.LockFile+" in "+name, lockText)
		if err != nil {
			return nil, err
		}
	}
	r.project, err = p.WithSettingsFrom(r.file)
	if err != nil {
		return nil, fmt.Errorf("in %s: %w", name, err)
	}
	return r, nil
}

// file returns a file at the root of the project, or nil if the commit has none.
func (r *revision) file(name string) ([]byte, error) { return git.File(r.branch.Root, r.commit, name) }

// forkPoint returns the commit at which the working tree's branch left r.
func (r *revision) forkPoint() (*revision, error) {
	commit, err := git.Run(r.branch.Root, "merge-base", r.commit, "HEAD")
	if err != nil {
		return r, nil //nolint:nilerr // a shallow clone may not reach the fork, and then r is all that is known
	}
	return readRevision(r.branch, string(bytes.TrimSpace(commit)))
}

// lockForVerifying returns the revision's lock, with resources listed wherever either it or the branch's lock has
// them: a branch may ask for more checking, though not for less.
func (r *revision) lockForVerifying(branchLock *lockfile.Lock) *lockfile.Lock {
	lock := &lockfile.Lock{Servers: maps.Clone(r.lock.Servers)}
	for name, entry := range lock.Servers {
		entry.Resources = entry.Resources || branchLock.Servers[name].Resources
		lock.Servers[name] = entry
	}
	return lock
}

// lockChanges classifies what the branch's lock changes, under the settings of p.
func (r *revision) lockChanges(p *project.Project, branchLock *lockfile.Lock) []finding.Finding {
	found := baselineOf(p, r.lock).BranchChanges(branchLock)
	locate(p, branchLock, found)
	return found
}

// looserSettings returns a finding, located in p, for each way in which the branch weakens the gate or the proxy.
func (r *revision) looserSettings(p *project.Project) []finding.Finding {
	var found []finding.Finding
	locked := baselineOf(r.branch, r.lock).ServedTools()
	for _, loosening := range r.branch.LooserThan(r.project.Settings, locked) {
		found = append(found, baseline.LoosenedFinding(p, loosening))
	}
	oldConfig := func(name string) []byte {
		text, _ := r.file(name) // a file that cannot be read counts as having had no --monitor
		return text
	}
	for _, entry := range r.branch.NewlyUnguarded(oldConfig) {
		f := finding.New(rules.GateLoosened, entry.Server, "/tools", "%s %s", entry.Source.File, entry.How)
		found = append(found, p.AtSource(entry.Source, f))
	}
	return found
}

// launcherChanges returns a finding, by server, for each pinned server whose launcher reads a file that the branch's
// commits change. Such a file, like .npmrc, can run other code under an unchanged pin.
func (r *revision) launcherChanges() (map[string]finding.Finding, error) {
	changed, err := r.changedFiles()
	if err != nil {
		return nil, err
	}
	found := map[string]finding.Finding{}
	for name, entry := range r.lock.Servers {
		files := baseline.LauncherFiles(r.project, entry, changed)
		if len(files) > 0 && r.project.Server(name) != nil {
			found[name] = baseline.LauncherFileFinding(r.project, name, files[0])
		}
	}
	return found, nil
}

// changedFiles returns the paths of the files that the branch's commits change. What
// is not committed is the user's or the job's own, such as a token added to .npmrc.
func (r *revision) changedFiles() ([]string, error) {
	top := r.branch.RepositoryRoot()
	paths, err := git.Paths(top, "diff", "--name-only", "-z", "--no-renames", r.commit+"...HEAD", "--")
	if err != nil { // a shallow clone may not reach the fork
		return git.Paths(top, "diff", "--name-only", "-z", "--no-renames", r.commit, "HEAD", "--")
	}
	return paths, nil
}
