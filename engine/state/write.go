package state

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/scratch"
)

// WriteFile atomically replaces a file that only the user may read, and makes its directory if it is missing.
func WriteFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return scratch.Replace(path, content, 0o600)
}

// oldTemporary matches the temporary files of earlier releases, which took no lock on them.
var oldTemporary = lazyregexp.New(`^(\w+\.db\.[A-Z2-7]{26}|` +
	`(checkpoint\.key|monitor\.cache|first-sight\.lock|(withheld-)?[0-9a-f]{12,}\.json)\d{5,10})$`)

// Sweep removes the temporary files that killed processes left in the state directory.
func Sweep(dir string) {
	// SENTINEL_STATE_DIR may name a directory that holds other things too, so this does not walk all of it.
	for _, pattern := range []string{".", "*", "projects/*"} {
		subdirs, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are valid
		for _, subdir := range subdirs {
			scratch.Sweep(filepath.Join(dir, subdir))
			removeOldTemporaries(filepath.Join(dir, subdir))
		}
	}
}

// removeOldTemporaries goes by age, since it cannot tell whether a process is still writing such a file.
func removeOldTemporaries(dir string) {
	entries, _ := os.ReadDir(dir) // the patterns also match files
	for _, entry := range entries {
		if !oldTemporary.MatchString(entry.Name()) {
			continue
		}
		info, err := entry.Info()
		if err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
