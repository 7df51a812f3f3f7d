// Package state says where Sentinel keeps what does not belong in a project.
package state

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// Dir returns the absolute path of the state directory, which may not exist yet.
func Dir() (string, error) {
	if dir := os.Getenv("SENTINEL_STATE_DIR"); dir != "" {
		return filepath.Abs(dir)
	}
	var err error
	base := os.Getenv("XDG_STATE_HOME")
	switch {
	case filepath.IsAbs(base):
	case runtime.GOOS == "windows":
		base, err = os.UserCacheDir() // local application data, which does not roam
	case runtime.GOOS == "darwin":
		base, err = os.UserConfigDir()
	default:
		base, err = os.UserHomeDir()
		base = filepath.Join(base, ".local", "state")
	}
	if err != nil {
		return "", fmt.Errorf("there is no state directory (%w): set SENTINEL_STATE_DIR", err)
	}
	return filepath.Abs(filepath.Join(base, "sentinel"))
}

// ProjectDir returns the directory, which may not exist yet, for the project at root.
func ProjectDir(root string) (string, error) {
	dir, err := Dir()
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		root = resolved
	}
	return filepath.Join(dir, "projects", fmt.Sprintf("%.8x", sha256.Sum256([]byte(root)))), err
}
