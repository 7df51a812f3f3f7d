package textfile

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/sentinel/sentinel/engine/internal/scratch"
)

// Write replaces a file of the project at root, so that a reader finds the old content or the new and never a part
// of either. The file keeps its mode, and a symbolic link stays one: see [Destination].
func Write(root, path string, content []byte) error {
	target, err := Destination(root, path)
	if err != nil {
		return err
	}
	mode := fs.FileMode(0o644) // a new file is made to be committed
	if info, err := os.Stat(target); err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil { //nolint:gosec // as for the file
		return err
	}
	return scratch.Replace(target, content, mode)
}

// Remove deletes a file of the project at root. The folders that this leaves empty go too.
// A linked file is emptied instead, so that the link is not broken.
func Remove(root, path string) error {
	target, err := Destination(root, path)
	if err != nil {
		return err
	}
	if _, err := os.Readlink(path); err == nil {
		return Write(root, path, nil)
	}
	if err := os.Remove(target); err != nil {
		return err
	}
	for dir := filepath.Dir(path); len(dir) > len(root); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			_ = os.Remove(dir) // fails unless it is empty
		}
	}
	return nil
}

// Encoding returns the encoding that takes a file's byte order mark off, and puts it back.
func Encoding(content []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(content, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(content, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(content, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	default:
		return encoding.Nop
	}
}
