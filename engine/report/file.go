package report

import (
	"os"
	"path/filepath"

	"github.com/sentinel/sentinel/engine/internal/textfile"
)

// WriteFile saves a report where the user asked for it, which may be a device or a pipe. A branch can commit a link
// under that name, so links are held to the same rules as for the project's files.
func WriteFile(path string, content []byte) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	// From the top of the file system, /dev/stdout would count as a link of the project.
	if dir != filepath.Dir(dir) {
		if _, err := textfile.Destination(dir, path); err != nil {
			return err
		}
	}
	return os.WriteFile(path, content, 0o644) //nolint:gosec // a report holds no secret
}
