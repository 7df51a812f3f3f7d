// Package textfile reads and writes the text files that people edit, such as configs and the lock.
//
// Such a file may come from a hostile repository. So [Read] and [Measure] bound what it can cost, and [Write] does
// not let a symbolic link lead it to an unrelated file. [StripComments] accepts the JSON that editors allow, and
// [ExplainJSONError] says on which line a file is wrong.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the size of the largest file that Read accepts.
const MaxSize = 256 << 20

// Read returns the text of a file, without its byte order mark.
func Read(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	tooLarge := fmt.Errorf("%s is larger than the limit of %d MiB", path, MaxSize>>20)
	if info, err := f.Stat(); err == nil && info.Size() > MaxSize {
		return nil, tooLarge
	}
	decoded := transform.NewReader(f, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, MaxSize+1))
	if len(text) > MaxSize { // a pipe has no size
		return nil, tooLarge
	}
	return text, err
}

// Exists reports whether there is anything at a path. What cannot be read, such as a broken link, counts.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
