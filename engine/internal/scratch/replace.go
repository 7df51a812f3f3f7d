package scratch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Replace writes a file so that a reader finds the old content or the new, and never a part of either.
// If path is a symbolic link, the link itself is replaced.
func Replace(path string, content []byte, mode fs.FileMode) error {
	dir, err := New(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Remove() //nolint:errcheck // what stays is swept later
	draft := filepath.Join(dir.Path, "new")
	err = writeSynced(draft, content, mode)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // the draft's name would only confuse
	}
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		return fmt.Errorf("failed to write %s: %w", path, err)
	}
	return nil
}

func writeSynced(path string, content []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(content); err != nil {
		return err
	}
	_ = file.Chmod(mode) // some file systems have no modes; at worst the file stays private
	if err := file.Sync(); err != nil {
		return err
	}
	return file.Close()
}
