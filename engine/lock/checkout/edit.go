package checkout

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/git"
	"github.com/sentinel/sentinel/engine/internal/textfile"
)

// operationFiles exist while git puts the content of other commits into the working tree.
var operationFiles = []string{
	indexLockFile, "MERGE_HEAD", "CHERRY_PICK_HEAD", "SQUASH_MSG", "rebase-merge", "rebase-apply",
}

// editedByUser reports whether a file of the project differs from HEAD by the user's own edit. A difference is
// not the user's if git made it: in a checkout that is under way, in a merge, or by copying from another branch.
func (repo *repository) editedByUser(name string) bool {
	if _, known := repo.edited[name]; !known {
		repo.edited[name] = repo.gitDir != "" && !repo.inOperation() && repo.hasOwnContent(name)
	}
	return repo.edited[name]
}

// inOperation reports whether git is in the middle of a checkout, a merge, a cherry-pick or a rebase.
func (repo *repository) inOperation() bool {
	return slices.ContainsFunc(operationFiles, func(name string) bool {
		return textfile.Exists(filepath.Join(repo.gitDir, name))
	})
}

// hasOwnContent reports whether a file's content is in neither head nor a commit that git may have copied it from.
func (repo *repository) hasOwnContent(name string) bool {
	if repo.head == "" {
		return true
	}
	blob, err := repo.blobOf(name)
	if err != nil {
		return false
	}
	// The content may be committed under another name: on some file systems Sentinel.lock overwrites sentinel.lock.
	committed, err := git.Line(repo.top, "ls-tree", "-r", repo.head)
	if err != nil || blob != "" && strings.Contains(committed, blob) {
		return false
	}
	// "git reset" leaves a branch's changes unstaged. All else that copies from a commit stages them.
	sources := []string{"ORIG_HEAD"}
	staged, _ := git.Line(repo.root, "rev-parse", "--verify", "--quiet", ":./"+name) // empty if the index lacks it
	if staged == blob {
		sources = append(sources, "FETCH_HEAD", "--branches", "--remotes")
	}
	args := []string{"log", "--format=", "--raw", "--no-abbrev", "--no-renames", "-m", "--ignore-missing"}
	args = append(args, sources...)
	args = append(args, "--not", repo.head, "--", name)
	changes, err := git.Line(repo.root, args...)
	if err != nil {
		return false
	}
	for line := range strings.Lines(changes) {
		// A line is ":MODE MODE OLD NEW STATUS\tPATH".
		fields := strings.Fields(line)
		if len(fields) < 5 {
			continue
		}
		sameContent := fields[3] == blob
		bothDeleted := blob == "" && fields[4] == "D"
		if sameContent || bothDeleted {
			return false
		}
	}
	return true
}

// blobOf returns the id that git would give a file of the project, or "" if there is no such file.
func (repo *repository) blobOf(name string) (string, error) {
	if !textfile.Exists(filepath.Join(repo.root, name)) {
		return "", nil
	}
	return git.Line(repo.root, "hash-object", "--", name)
}
