// Package git asks git about a repository.
package git

import (
	"errors"
	"os/exec"
	"strings"
)

// Run returns what a command prints. Its error is the first line of git's complaint.
func Run(dir string, args ...string) ([]byte, error) { return Feed(dir, "", args...) }

// Feed is Run for a command that reads its input.
func Feed(dir, input string, args ...string) ([]byte, error) {
	cmd := exec.Command("git", append([]string{"-C", dir}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && len(failed.Stderr) > 0 {
		first, _, _ := strings.Cut(string(failed.Stderr), "\n")
		return nil, errors.New("git: " + strings.TrimPrefix(first, "fatal: "))
	}
	return out, err
}
