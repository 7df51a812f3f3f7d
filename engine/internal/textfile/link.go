package textfile

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/internal/hint"
)

// Destination returns the file that a write to path would change, with symbolic links followed. It need not exist.
//
// Anyone who can commit to the project at root can commit a link, so a link in its repository must not become a way
// to write an unrelated file. It must lead to a file of the same type that is not one of git's own. It may leave the
// repository only if git does not track it, and only for a file that exists.
func Destination(root, path string) (string, error) {
	target, links, err := followLinks(path)
	if err != nil {
		return "", err
	}
	repository, _, err := followLinks(root)
	if err != nil {
		return "", err
	}
	checkout := RepositoryRoot(repository)
	if checkout != "" {
		repository = checkout
	}
	links = slices.DeleteFunc(links, func(link string) bool { return !within(repository, link) })
	outside := !within(repository, target)
	var objection string
	switch {
	case len(links) == 0:
		return target, nil
	case fileType(target) != fileType(path):
		objection = "a file of another type"
	case slices.Contains(strings.Split(strings.ToLower(target), string(filepath.Separator)), ".git"):
		objection = "one of git's own files"
	case outside && !Exists(target):
		objection = "outside the repository and does not exist"
	case outside && checkout != "" && slices.ContainsFunc(links, mayBeCommitted):
		objection = "outside the repository, and the link may have come with a commit"
	default:
		return target, nil
	}
	return "", hint.New(fmt.Sprintf("refusing to write %s: it is linked to %s, which is %s", path, target, objection),
		"replace the link with a copy, or link to a file of the same type in the repository")
}

// RepositoryRoot returns the top of the git checkout that holds dir, or "" if there is none.
func RepositoryRoot(dir string) string {
	for !Exists(filepath.Join(dir, ".git")) {
		if dir == filepath.Dir(dir) {
			return ""
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// followLinks is filepath.EvalSymlinks for a path whose end may not exist. It also returns the links that it followed.
func followLinks(path string) (target string, links []string, _ error) {
	const maxLinks = 255
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", nil, err
	}
	target, pending := splitPath("", absolute)
	for len(pending) > 0 {
		next := filepath.Join(target, pending[0]) // target holds no link, so ".." means what it says
		pending = pending[1:]
		destination, err := os.Readlink(next)
		if err != nil { // it is no link
			target = next
			continue
		}
		links = append(links, next)
		if len(links) > maxLinks {
			return "", nil, fmt.Errorf("%s: too many levels of symbolic links", path)
		}
		var names []string
		target, names = splitPath(target, destination)
		pending = append(names, pending...)
	}
	return target, links, nil
}

// splitPath returns the directory at which a path starts, which is base for a relative one, and the names that follow.
func splitPath(base, path string) (start string, names []string) {
	volume := filepath.VolumeName(path)
	names = strings.Split(filepath.ToSlash(path[len(volume):]), "/")
	if names[0] != "" {
		return base, names
	}
	if volume == "" {
		volume = filepath.VolumeName(base)
	}
	return volume + string(filepath.Separator), names
}

// within reports whether dir is an ancestor of path. It compares files and not names, since a file system may
// ignore letter case.
func within(dir, path string) bool {
	want, err := os.Stat(dir)
	if err != nil {
		return false
	}
	for path != filepath.Dir(path) {
		path = filepath.Dir(path)
		if info, err := os.Stat(path); err == nil && os.SameFile(info, want) {
			return true
		}
	}
	return false
}

// fileType returns a path's extension, with one spelling for each format.
func fileType(path string) string {
	switch extension := strings.ToLower(filepath.Ext(path)); extension {
	case ".yml":
		return ".yaml"
	case ".jsonc":
		return ".json"
	default:
		return extension
	}
}

// mayBeCommitted is false only if git says that it does not track the file.
func mayBeCommitted(path string) bool {
	cmd := exec.Command("git", "ls-files", "--error-unmatch", "--", ":(icase,literal)"+filepath.Base(path))
	cmd.Dir = filepath.Dir(path)
	err := cmd.Run()
	exit, failed := errors.AsType[*exec.ExitError](err)
	return !failed || exit.ExitCode() != 1
}
