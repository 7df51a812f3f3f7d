package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// UnreadableError reports a message that was rejected, with what could still be learned about it.
// That is often enough to fail only one request, and not the connection.
type UnreadableError struct {
	Err         error
	ID          jsontext.Value // nil unless the id is a string or a number
	HasMethod   bool
	InvalidJSON bool
}

func (u *UnreadableError) Error() string { return u.Err.Error() }
func (u *UnreadableError) Unwrap() error { return u.Err }

// LineReader reads one message a line, of at most [MaxMessage] bytes.
type LineReader struct {
	r          *bufio.Reader
	lastLong   int      // length of the last line that overflowed r; it sizes the next, as long lines come in runs
	unfinished *outline // of an oversize line whose rest is still to be skipped
}

// PipeSize is what a pipe usually holds.
const PipeSize = 64 << 10

// NewLineReader returns a reader of the lines in r.
func NewLineReader(r io.Reader) *LineReader { return &LineReader{r: bufio.NewReaderSize(r, PipeSize)} }

// Next returns the next line, which the caller may keep.
// For a line over the limit it returns an [*UnreadableError], after which reading can continue.
func (l *LineReader) Next() ([]byte, error) {
	if o := l.unfinished; o != nil {
		l.unfinished = nil
		more := true
		for more {
			more = l.readIntoOutline(o)
		}
		return nil, o.unreadable(ErrTooLarge)
	}
	var line []byte
	for {
		part, err := l.r.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if more && len(line)+2*len(part) > cap(line) {
			wanted := max(len(line), l.lastLong) + len(part)
			allowed := MaxMessage + 2*len(part) - len(line)
			line = slices.Grow(line, min(wanted, allowed))
		}
		line = append(line, part...)
		if len(line) > MaxMessage+len("\r\n") {
			return nil, l.rejectLongLine(line, more)
		}
		if more {
			continue
		}
		if len(line) == 0 {
			return nil, err
		}
		if len(line) > len(part) {
			l.lastLong = len(line)
		}
		return bytes.TrimPrefix(bytes.TrimRight(line, "\r\n"), []byte("\ufeff")), nil
	}
}

// rejectLongLine returns the error for an oversize line that begins with start. If there is more of the line, it
// reads on to find the id, which may come last. It gives up on a line that seems endless; should that line end
// after all, the next call of Next reports it again, with its id.
func (l *LineReader) rejectLongLine(start []byte, more bool) error {
	o := new(outline)
	o.add(start)
	for more {
		if o.size > 4*MaxMessage {
			l.unfinished = o
			return &UnreadableError{Err: ErrTooLarge}
		}
		more = l.readIntoOutline(o)
	}
	return o.unreadable(ErrTooLarge)
}

// readIntoOutline adds the next part of a line to its outline, and reports whether the line goes on.
func (l *LineReader) readIntoOutline(o *outline) (more bool) {
	part, err := l.r.ReadSlice('\n')
	o.add(part)
	return errors.Is(err, bufio.ErrBufferFull)
}

// ReadBody reads the one message in an HTTP body. One over the limit gives an *Unreadable.
func ReadBody(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxMessage+1))
	if err != nil || len(data) <= MaxMessage {
		return data, err
	}
	return nil, NewLineReader(r).rejectLongLine(data, true)
}

// outline is the top level of a message of any size, without the nested values.
// It finds the id and the method of a message that is too large or too broken to decode.
type outline struct {
	text            []byte
	size, depth     int
	quoted, escaped bool
}

// add scans the next part of the message.
func (o *outline) add(part []byte) {
	const maxText = 64 << 10
	o.size += len(part)
	for _, c := range part {
		before := o.depth
		switch {
		case o.escaped:
			o.escaped = false
		case o.quoted:
			o.escaped = c == '\\'
			o.quoted = c != '"'
		case c == '"':
			o.quoted = true
		case c == '{' || c == '[':
			o.depth++
		case c == '}' || c == ']':
			o.depth--
		}
		if min(before, o.depth) <= 1 && len(o.text) < maxText {
			o.text = append(o.text, c)
		}
	}
}

// unreadable returns an error for the outlined message, with its id if one can be found.
func (o *outline) unreadable(cause error) *UnreadableError {
	var top struct {
		ID     jsontext.Value `json:"id"`
		Method jsontext.Value `json:"method,case:ignore"`
	}
	_ = json.Unmarshal(o.text, &top, lenient) // the members before an error are enough
	u := &UnreadableError{Err: cause, HasMethod: top.Method != nil}
	if kind := top.ID.Kind(); (kind == '"' || kind == '0') && top.ID.IsValid() {
		u.ID = top.ID
	}
	return u
}
