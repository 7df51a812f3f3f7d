package checkout

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/git"
	"github.com/sentinel/sentinel/engine/internal/textfile"
	"github.com/sentinel/sentinel/engine/project"
)

// repository is what git says about a project's checkout. If git fails, the fields stay empty, so that no commit
// is trusted and no edit counts as the user's own.
type repository struct {
	root         string // the project's directory
	top          string // the top directory of the checkout
	gitDir       string // this worktree's git directory
	commonDir    string // the git directory that all worktrees share
	mainWorktree string // empty unless the checkout is a linked worktree

	head   string // empty before the first commit
	branch string // the name of the branch, or head if HEAD is detached
	// tips are the tips of the default branch. There may be two, since a forked repository has two remotes.
	tips []string
	// fork is the commit at which head left the remote's default branch or, with no remote, the local one.
	fork string

	err error // why git gave no answer

	older   map[string]bool     // caches forkedBefore
	edited  map[string]bool     // caches editedByUser
	changed map[string][]string // caches changedSince
}

// openRepository returns nil if the project is in no checkout.
func openRepository(p *project.Project) *repository {
	top := textfile.RepositoryRoot(p.Root)
	if top == "" {
		return nil
	}
	repo := &repository{
		root:    p.Root,
		top:     top,
		older:   map[string]bool{},
		edited:  map[string]bool{},
		changed: map[string][]string{},
	}
	out, err := git.Line(top,
		"rev-parse", "--git-dir", "--git-common-dir", "--revs-only", "HEAD", "--symbolic-full-name", "HEAD")
	lines := strings.Split(out, "\n")
	if err != nil || len(lines) < 2 {
		repo.err = err
		return repo
	}
	repo.gitDir = absolute(top, lines[0])
	repo.commonDir = absolute(top, lines[1])
	if repo.gitDir != repo.commonDir {
		repo.mainWorktree = strings.TrimSuffix(repo.commonDir, string(filepath.Separator)+".git")
	}
	if len(lines) < 4 { // there is no commit yet
		return repo
	}
	repo.head = lines[2]
	repo.branch = lines[3]
	if repo.branch == "HEAD" { // detached
		repo.branch = repo.head
	}
	return repo
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// firstRemote returns the name and the URL of the remote that was added first, or "" if there is none.
func (repo *repository) firstRemote() (name, url string) {
	// The command fails if there is no remote.
	out, _ := git.Line(repo.top, "config", "--local", "--get-regexp", `^remote\..*\.url$`)
	first, _, _ := strings.Cut(out, "\n")
	key, url, _ := strings.Cut(first, " ")
	return strings.TrimSuffix(strings.TrimPrefix(key, "remote."), ".url"), url
}

// findDefaultBranch sets tips and fork. It trusts the remotes origin and upstream, or else the remote that was
// cloned. It trusts no other remote, because people add a stranger's remote in order to review a branch.
func (repo *repository) findDefaultBranch(cloned string) {
	if repo.head == "" {
		return
	}
	out, _ := git.Line(repo.top, "for-each-ref", "--format=%(refname) %(objectname)",
		"refs/heads/main", "refs/heads/master",
		"refs/remotes/*/HEAD", "refs/remotes/*/main", "refs/remotes/*/master")
	commits := map[string]string{}
	for line := range strings.Lines(out) {
		name, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		commits[name] = commit
	}
	tipsOf := func(places ...string) (tips []string) {
		for _, place := range places {
			if tip := cmp.Or(commits[place+"/HEAD"], commits[place+"/main"], commits[place+"/master"]); tip != "" {
				tips = append(tips, tip)
			}
		}
		return tips
	}
	repo.tips = tipsOf("refs/remotes/origin", "refs/remotes/upstream")
	switch len(repo.tips) {
	case 0:
		repo.tips = tipsOf("refs/remotes/" + cloned)
	case 2:
		// Keep only the newer tip: a remote that has fallen behind still has what the project has since dropped.
		out, _ := git.Line(repo.top, "merge-base", "--independent", repo.tips[0], repo.tips[1])
		repo.tips = strings.Fields(out)
	}

	from := repo.tips
	if len(from) == 0 {
		from = tipsOf("refs/heads")
	}
	if slices.Contains(from, repo.head) {
		repo.fork = repo.head
	} else if len(from) > 0 {
		// The command fails in a shallow clone that lacks the common ancestor, and fork stays empty.
		repo.fork, _ = git.Line(repo.top, append([]string{"merge-base", repo.head}, from...)...)
	}
}

// forkedBefore reports whether fork is older than a commit.
func (repo *repository) forkedBefore(commit string) bool {
	if commit == "" || commit == repo.fork {
		return false
	}
	if _, known := repo.older[commit]; !known {
		_, err := git.Run(repo.top, "merge-base", "--is-ancestor", repo.fork, commit)
		repo.older[commit] = err == nil
	}
	return repo.older[commit]
}

// file returns a commit's version of a file of the project. It returns nil if the commit is empty or lacks the file.
func (repo *repository) file(commit, name string) ([]byte, error) {
	if commit == "" {
		return nil, nil
	}
	return git.File(repo.root, commit, name)
}

// changedSince returns the files that differ between a commit and head. If
// git does not have that commit, it returns all files and reports false.
func (repo *repository) changedSince(commit string) (paths []string, known bool) {
	if commit == repo.head {
		return nil, true
	}
	if paths, cached := repo.changed[commit]; cached {
		return paths, commit != ""
	}
	var err error
	if commit == "" {
		paths, err = git.Paths(repo.top, "ls-tree", "-r", "--name-only", "-z", repo.head)
	} else {
		paths, err = git.Paths(repo.top, "diff-tree", "-r", "--name-only", "-z", commit, repo.head)
	}
	if err != nil && commit != "" {
		return repo.changedSince("")
	}
	repo.changed[commit] = paths
	return paths, commit != ""
}

const indexLockFile = "index.lock"

// indexLock returns the path of the file that exists while git changes the working tree, or "" outside a checkout.
func (repo *repository) indexLock() string {
	if repo == nil || repo.gitDir == "" {
		return ""
	}
	return filepath.Join(repo.gitDir, indexLockFile)
}

// triggers returns the files that a checkout, a commit, a fetch or a push changes.
func (repo *repository) triggers() (paths []string) {
	if repo.gitDir == "" {
		return nil
	}
	for _, name := range append([]string{"HEAD", "index", "FETCH_HEAD"}, operationFiles...) {
		paths = append(paths, filepath.Join(repo.gitDir, name))
	}
	return append(paths, filepath.Join(repo.commonDir, "refs", "remotes", "origin"))
}
