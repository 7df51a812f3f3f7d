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

// maxLine is above any surface that a probe accepts.
const maxLine = 512 << 20

var errLongLine = fmt.Errorf("a line is longer than the limit of %d MiB", maxLine>>20)

// rawLines yields lines with their ends. Each lasts until the next.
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

// Lines yields the entries of a file that a person may have saved anew.
func Lines(r io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for line, err := range rawLines(transform.NewReader(r, unicode.BOMOverride(transform.Nop))) {
			if line = bytes.TrimSpace(line); (len(line) > 0 || err != nil) && !yield(line, err) {
				return
			}
		}
	}
}

// Walk checks a chain from a head on, and calls each for every entry up to the first that is broken.
func Walk(head Head, lines iter.Seq2[[]byte, error], each func(Entry) error) (Head, error) {
	for line, err := range lines {
		var e Entry
		if err == nil {
			e, err = head.Follow(line)
		}
		if err == nil {
			err = each(e)
		}
		if err != nil {
			return head, err
		}
	}
	return head, nil
}

// Extent is how far a journal goes.
type Extent struct {
	Head
	Torn bool // a line was begun after that
}

// Line is the text of an entry, and its place in a journal.
type Line struct {
	Text   []byte
	Offset int64
}

// ReadFile is Scan for a path.
func ReadFile(path string, each func(Entry) error) (Extent, error) {
	f, err := os.Open(path)
	if err != nil {
		return Extent{}, err
	}
	defer f.Close()
	return Scan(f, func(e Entry, _ Line) error { return each(e) })
}

// Scan is Walk for a journal, whose last line a crash may have cut. It leaves to each the check that a payload is
// JSON, since each decodes it anyway. The payload and the line are valid only until each returns.
func Scan(r io.Reader, each func(Entry, Line) error) (x Extent, _ error) {
	var offset int64
	var tail []byte
	for raw, err := range rawLines(r) {
		if err != nil {
			return x, err
		}
		text, ended := bytes.CutSuffix(raw, []byte("\n"))
		if !ended {
			tail = bytes.Clone(raw)
			continue
		}
		e, ok := split(text)
		if !ok || x.advance(e) != nil {
			e, err = x.Follow(text) // accepts other spacing, and says what is wrong
		}
		if err == nil {
			err = each(e, Line{text, offset})
		}
		if err != nil {
			return x, err
		}
		offset += int64(len(raw))
	}
	x.Torn = tail != nil
	if x.Torn && !tornAfter(x.Head, tail) {
		return x, &Broken{Seq: x.Seq + 1, Cause: "the journal ends in text that no interrupted write would leave"}
	}
	return x, nil
}

// tornAfter reports whether tail could be the start of the next entry. A power cut may add zeros.
func tornAfter(head Head, tail []byte) bool {
	tail, start := bytes.TrimRight(tail, "\x00"), fmt.Appendf(nil, `{"seq":%d,"time":"`, head.Seq+1)
	if len(tail) <= len(start) {
		return bytes.HasPrefix(start, tail)
	}
	if _, err := head.Follow(tail); err == nil { // all but the line end
		return true
	}
	_, err := jsontext.NewDecoder(bytes.NewBuffer(tail)).ReadValue()
	return bytes.HasPrefix(tail, start) && errors.Is(err, io.ErrUnexpectedEOF)
}
