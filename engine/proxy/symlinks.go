package proxy

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/launch"
)

// A server that one of these programs starts has a file system of its own.
var isolatingPrograms = []string{"docker", "docker-compose", "podman", "nerdctl", "kubectl", "ssh", "wsl"}

// resolverFor returns the function with which a policy follows the symbolic links in a path, as the
// server would. It returns nil for a server that does not see this machine's files.
func resolverFor(target *launch.Target) policy.Resolver {
	program := strings.TrimSuffix(strings.ToLower(filepath.Base(target.Program())), ".exe")
	if target.IsRemote() || slices.Contains(isolatingPrograms, program) {
		return nil
	}
	dir, err := filepath.EvalSymlinks(target.Dir())
	if err != nil {
		return func(string) (string, bool, error) { return "", false, err }
	}
	roots := slices.DeleteFunc(rootsAmong(dir, target.Args()), func(root string) bool { return root == dir })
	return func(path string) (string, bool, error) {
		crossesLinkBelow := func(root string) bool { return crossesLink(root, path) }
		if !filepath.IsAbs(path) && slices.ContainsFunc(roots, crossesLinkBelow) {
			return "", false, errors.New("a relative path crosses a link below a directory that the server was given")
		}
		resolved, linked, err := followLinks(dir, path)
		if runtime.GOOS == "windows" {
			resolved = strings.ToLower(resolved)
		}
		return filepath.ToSlash(resolved), linked, err
	}
}

// baseOf returns the first directory on a local server's command line, or "".
func baseOf(target *launch.Target) string {
	if target.IsRemote() {
		return ""
	}
	if roots := rootsAmong(target.Dir(), target.Args()); roots != nil {
		return roots[0]
	}
	return ""
}

// rootsAmong returns the directories that a command line names. A file
// server takes a relative path from one of those, and not from where it runs.
func rootsAmong(dir string, args []string) (roots []string) {
	for _, arg := range args {
		root, _, err := followLinks(dir, arg[strings.IndexByte(arg, '=')+1:])
		if err != nil {
			continue
		}
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			roots = append(roots, root)
		}
	}
	return roots
}

func crossesLink(dir, path string) bool {
	_, linked, err := followLinks(dir, path)
	return linked || err != nil
}

// followLinks walks a path from dir as the system would. Unlike filepath.EvalSymlinks it goes
// on past what does not exist, since a server may create that, even through a dangling link.
func followLinks(dir, path string) (resolved string, linked bool, _ error) {
	const maxLinks = 40 // as on Linux
	resolved, parts := splitPath(dir, path)
	for links := 0; len(parts) > 0; {
		next := filepath.Join(resolved, parts[0])
		parts = parts[1:]
		target, err := linkTarget(next)
		if err != nil {
			return "", false, err
		}
		if target == "" {
			resolved = next
			continue
		}
		links++
		if links > maxLinks {
			return "", false, errors.New("too many symbolic links")
		}
		if strings.HasPrefix(next, "/proc/") {
			return "", false, errors.New("a link in /proc may lead elsewhere for the server")
		}
		var first []string
		resolved, first = splitPath(resolved, target)
		parts = append(first, parts...)
		linked = true
	}
	return resolved, linked, nil
}

// splitPath returns the directory in which a path starts, and the names that follow.
func splitPath(dir, path string) (start string, parts []string) {
	volume := filepath.VolumeName(path)
	rest := filepath.ToSlash(path[len(volume):])
	if volume == "" && strings.HasPrefix(rest, "/") {
		dir = filepath.VolumeName(dir) + string(filepath.Separator)
	} else if volume != "" {
		dir = volume + string(filepath.Separator)
	}
	return dir, strings.FieldsFunc(rest, func(r rune) bool { return r == '/' })
}

// linkTarget returns where a link points, or "" if path is not a link. A path that the proxy cannot reach counts as
// no link: the server runs as the same user, so it cannot reach the path either.
func linkTarget(path string) (string, error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && hasOtherSpelling(path):
		return "", errors.New("a name exists only in another Unicode form, which some servers open in its place")
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.ENOTDIR):
		return "", nil
	case err != nil:
		return "", err
	case info.Mode()&fs.ModeSymlink != 0:
		return os.Readlink(path)
	case info.Mode()&fs.ModeIrregular != 0: // a junction on Windows, or else a file that has no target
		target, _ := os.Readlink(path)
		return target, nil
	default:
		return "", nil
	}
}

// hasOtherSpelling reports whether the directory of path has its name in another normal form of Unicode.
func hasOtherSpelling(path string) bool {
	name := filepath.Base(path)
	if !strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return false
	}
	entries, _ := os.ReadDir(filepath.Dir(path)) // the server cannot list it either
	normal := norm.NFC.String(name)
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return norm.NFC.String(e.Name()) == normal })
}
