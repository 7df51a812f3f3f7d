// Package state locates the state directory, where Sentinel keeps what belongs to one user on one machine and not to
// a project: the ledger, journals, sign-ins, trust scores and the mirror of the registry.
//
// The command line calls [Open] once, and passes the [Dir] down. No other package reads the environment to find the
// directory, so a caller can run the engine against any other one with [At].
//
// Several processes share the directory. They replace files with [WriteFile], and hold [Lock] around a
// read-modify-write.
package state

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// Dir is a state directory, which need not exist yet.
//
// A machine may have no place for one, and many commands work without it. So a Dir reports that error only when it is
// asked for a path, and each user decides whether to fail, warn or go on. The zero Dir is such a missing directory.
type Dir struct {
	path string
	err  error // why there is no path
}

// Open returns the user's state directory: $SENTINEL_STATE_DIR, or else the usual place on this system.
func Open() Dir {
	if path := os.Getenv("SENTINEL_STATE_DIR"); path != "" {
		return At(path)
	}
	home, err := stateHome()
	if err != nil {
		return Dir{err: fmt.Errorf("there is no state directory (%w): set SENTINEL_STATE_DIR", err)}
	}
	return At(filepath.Join(home, "sentinel"))
}

// stateHome returns the directory under which programs keep their state on this system.
func stateHome() (string, error) {
	if home := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(home) {
		return home, nil
	}
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // local application data, which does not roam
	case "darwin":
		return os.UserConfigDir()
	default:
		home, err := os.UserHomeDir()
		return filepath.Join(home, ".local", "state"), err
	}
}

// At returns the state directory at path.
func At(path string) Dir {
	abs, err := filepath.Abs(path)
	return Dir{path: abs, err: err}
}

// Path returns the absolute path of a file in the directory or, with no elements, of the directory itself.
func (d Dir) Path(elem ...string) (string, error) {
	if d.err != nil {
		return "", d.err
	}
	if d.path == "" {
		return "", errors.New("there is no state directory")
	}
	return filepath.Join(d.path, filepath.Join(elem...)), nil
}

// Project returns the path of the subdirectory for the project at root. Every path to a project gives the same one.
func (d Dir) Project(root string) (string, error) {
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		root = resolved
	}
	return d.Path("projects", fmt.Sprintf("%.8x", sha256.Sum256([]byte(root))))
}
