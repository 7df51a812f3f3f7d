// Package git runs the git command to ask about a repository. Start with [Run].
package git

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// Run runs git in dir and returns its output. If git fails, the error is the first line of git's message.
func Run(dir string, args ...string) ([]byte, error) { return RunWithInput(dir, "", args...) }

// RunWithInput is Run for a command that reads its input.
func RunWithInput(dir, input string, args ...string) ([]byte, error) {
	cmd := exec.Command("git", append([]string{"-C", dir}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && len(failed.Stderr) > 0 {
		first, _, _ := strings.Cut(string(failed.Stderr), "\n")
		return nil, errors.New("git: " + strings.TrimPrefix(first, "fatal: "))
	}
	return out, err
}

// Line is Run for a command that prints one line.
func Line(dir string, args ...string) (string, error) {
	out, err := Run(dir, args...)
	return strings.TrimSpace(string(out)), err
}

// Paths is Run for a command that is given -z and lists files. They are joined to top, the top of the checkout.
func Paths(top string, args ...string) ([]string, error) {
	out, err := Run(top, args...)
	var paths []string
	for name := range strings.FieldsFuncSeq(string(out), func(r rune) bool { return r == 0 }) {
		paths = append(paths, filepath.Join(top, name))
	}
	return paths, err
}

// File returns the content that a commit has for a file in dir, or nil if it has no such file.
func File(dir, commit, name string) ([]byte, error) {
	listed, err := Run(dir, "ls-tree", "--name-only", commit, "--", name)
	if err != nil || len(listed) == 0 {
		return nil, err
	}
	out, err := RunWithInput(dir, commit+":./"+name+"\n", "cat-file", "--batch=%(objecttype)", "--follow-symlinks")
	if err != nil {
		return nil, err
	}
	text, isFile := bytes.CutPrefix(out, []byte("blob\n"))
	if !isFile {
		return nil, fmt.Errorf("%s is neither a file nor a link to one in the repository", name)
	}
	return bytes.TrimSuffix(text, []byte("\n")), nil
}
