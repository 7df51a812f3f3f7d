package chain

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLine is larger than any surface that a probe accepts.
const maxLine = 512 << 20

var errLongLine = fmt.Errorf("a line is longer than the limit of %d MiB", maxLine>>20)

// rawLines yields lines with their line ends. Each is valid only until the next is read.
func rawLines(r io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		lines := bufio.NewScanner(r)
		lines.Buffer(make([]byte, 64<<10), maxLine)
		lines.Split(func(data []byte, atEnd bool) (int, []byte, error) {
			n := bytes.IndexByte(data, '\n') + 1
			if n == 0 && atEnd {
				n = len(data)
			}
			if n == 0 {
				return 0, nil, nil
			}
			return n, data[:n], nil
		})
		for lines.Scan() {
			if !yield(lines.Bytes(), nil) {
				return
			}
		}
		if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(nil, errLongLine)
		} else if err != nil {
			yield(nil, err)
		}
	}
}

// Lines yields the lines of an export. It tolerates what an editor or a shell may have added on saving the file:
// a byte order mark, UTF-16, carriage returns and blank lines.
func Lines(r io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for line, err := range rawLines(transform.NewReader(r, unicode.BOMOverride(transform.Nop))) {
			line = bytes.TrimSpace(line)
			if len(line) == 0 && err == nil {
				continue
			}
			if !yield(line, err) {
				return
			}
		}
	}
}

// Walk verifies the lines that follow head, and calls each for every entry before the first that is broken.
// It returns the head of the last entry that it has verified.
func Walk(head Head, lines iter.Seq2[[]byte, error], each func(Entry) error) (Head, error) {
	for line, err := range lines {
		if err != nil {
			return head, err
		}
		entry, err := head.Follow(line)
		if err != nil {
			return head, err
		}
		if err := each(entry); err != nil {
			return head, err
		}
	}
	return head, nil
}

// Extent is how far a journal goes.
type Extent struct {
	Head
	Torn bool // an unfinished line follows the head
}

// Line is the text of an entry, and its place in a journal.
type Line struct {
	Text   []byte
	Offset int64
}

// ReadFile is like [Scan], for the file at path.
func ReadFile(path string, each func(Entry) error) (Extent, error) {
	f, err := os.Open(path)
	if err != nil {
		return Extent{}, err
	}
	defer f.Close()
	return Scan(f, func(e Entry, _ Line) error { return each(e) })
}

// Scan is like [Walk] for a journal, whose last line a crash may have cut. Scan does not check that a payload is
// JSON, since the function each decodes it anyway. The payload and the line are valid only until each returns.
func Scan(r io.Reader, each func(Entry, Line) error) (Extent, error) {
	var extent Extent
	var offset int64
	var tail []byte
	for raw, err := range rawLines(r) {
		if err != nil {
			return extent, err
		}
		text, ended := bytes.CutSuffix(raw, []byte("\n"))
		if !ended {
			tail = bytes.Clone(raw)
			continue
		}
		entry, err := extent.followFast(text)
		if err != nil {
			return extent, err
		}
		if err := each(entry, Line{Text: text, Offset: offset}); err != nil {
			return extent, err
		}
		offset += int64(len(raw))
	}
	extent.Torn = tail != nil
	if extent.Torn && !isTornWrite(extent.Head, tail) {
		return extent, &Broken{Seq: extent.Seq + 1, Cause: "the journal ends in text that no interrupted write would leave"}
	}
	return extent, nil
}

// followFast is Follow with a fast path for lines in the canonical spelling.
func (h *Head) followFast(line []byte) (Entry, error) {
	if entry, ok := parseCanonical(line); ok {
		if err := h.advance(entry); err == nil {
			return entry, nil
		}
	}
	return h.Follow(line) // accepts other spacing, and says what is wrong
}

// isTornWrite reports whether tail could be the start of the next entry. A power cut may add zeros.
func isTornWrite(head Head, tail []byte) bool {
	tail = bytes.TrimRight(tail, "\x00")
	start := fmt.Appendf(nil, `{"seq":%d,"time":"`, head.Seq+1)
	if len(tail) <= len(start) {
		return bytes.HasPrefix(start, tail)
	}
	if _, err := head.Follow(tail); err == nil { // all but the line end
		return true
	}
	_, err := jsontext.NewDecoder(bytes.NewBuffer(tail)).ReadValue()
	return bytes.HasPrefix(tail, start) && errors.Is(err, io.ErrUnexpectedEOF)
}
