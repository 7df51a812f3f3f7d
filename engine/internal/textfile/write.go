package textfile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"

	"github.com/natefinch/atomic"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Write replaces a file of the project, so that a reader finds the old content
// or the new and never a part of either.
func Write(path string, content []byte) error {
	_, before := os.Stat(path)
	if err := atomic.WriteFile(path, bytes.NewReader(content)); err != nil || !errors.Is(before, fs.ErrNotExist) {
		return err
	}
	return os.Chmod(path, 0o644) //nolint:gosec // it is made to be committed; the temporary file was private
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
