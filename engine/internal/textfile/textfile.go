// Package textfile reads and writes the text files that people save, and says
// where in them something is wrong.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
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
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), MaxSize+1))
	if len(text) > MaxSize { // a pipe has no size
		return nil, tooLarge
	}
	return text, err
}

// StripComments returns JSON text with its comments and trailing commas
// blanked, so that every other byte keeps its place. Of a text that holds
// only comments, nothing is left. It refuses what Measure does.
func StripComments(text []byte) ([]byte, error) {
	text, err := standard(LineFeeds(text))
	if err == nil {
		_, err = Measure(text)
	}
	return text, err
}

func standard(text []byte) ([]byte, error) {
	if jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return text, nil
	}
	const maxBrackets, maxCommas = 200_000, 500_000 // the parser recurses, and keeps every value
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxBrackets || bytes.Count(text, []byte(",")) > maxCommas {
		return text, nil
	}
	text = bytes.Clone(bytes.TrimRight(text, " \t\r\n"))
	if bytes.Contains(text[bytes.LastIndexByte(text, '\n')+1:], []byte("//")) {
		text = append(text, '\n') // which must end a comment
	}
	plain, err := hujson.Standardize(text)
	if err == nil {
		return plain, nil
	}
	if _, err := hujson.Parse(append(text, " null"...)); err == nil {
		return nil, nil
	}
	message := strings.TrimPrefix(err.Error(), "hujson: ")
	// The parser quotes the literal, which may be a secret.
	if place, _, ok := strings.Cut(message, "invalid literal"); ok {
		message = place + "not a JSON value; text needs double quotes, and a backslash is written twice"
	}
	return nil, errors.New(message)
}

// LineFeeds returns JSON text with a line feed for each lone carriage return.
// Editors end a line at one, and so a comment, which could otherwise hide a server.
func LineFeeds(text []byte) []byte {
	if bytes.Count(text, []byte("\r")) == bytes.Count(text, []byte("\r\n")) {
		return text
	}
	text = bytes.Clone(text)
	for i, c := range text {
		if c == '\r' && !bytes.HasPrefix(text[i+1:], []byte("\n")) {
			text[i] = '\n'
		}
	}
	return text
}

// Line returns the number of the line that holds the byte at offset.
func Line(text []byte, offset int64) int {
	return 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n"))
}

// ExplainJSONError restates an error from decoding text as JSON, with its line and
// without Go's type names.
func ExplainJSONError(text []byte, err error) error {
	if syn, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if len(bytes.TrimSpace(text)) == 0 {
			return errors.New("the file is empty")
		}
		line := Line(text, syn.ByteOffset)
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return fmt.Errorf("line %d: duplicate key %q", line, syn.JSONPointer.LastToken())
		}
		return fmt.Errorf("line %d: %w", line, syn.Err)
	}
	if sem, ok := errors.AsType[*json.SemanticError](err); ok {
		cause := sem.Err
		if cause == nil {
			cause = errors.New("a value of the wrong type")
		}
		return fmt.Errorf("line %d: %w at %.100q", Line(text, sem.ByteOffset), cause, sem.JSONPointer)
	}
	return err
}

// Lines maps the JSON pointer of each value in text, down to depth, to the
// line on which it starts. It stops at the first syntax error.
func Lines(text []byte, depth int) map[string]int {
	lines := map[string]int{}
	dec := jsontext.NewDecoder(bytes.NewBuffer(text))
	line, counted := 1, int64(0)
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return lines
		}
		kind, nested := token.Kind(), dec.StackDepth()
		if kind == '{' || kind == '[' {
			nested--
		}
		if kind == '}' || kind == ']' || nested > depth {
			continue
		}
		line += bytes.Count(text[counted:dec.InputOffset()], []byte("\n"))
		counted = dec.InputOffset()
		if at := string(dec.StackPointer()); lines[at] == 0 {
			lines[at] = line
		}
	}
}

// Exists reports whether there is anything at a path. What cannot be read, such as a broken link, counts.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
