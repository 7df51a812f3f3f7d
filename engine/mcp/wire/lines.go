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

// UnreadableError is a message that was refused, and what could be told of it.
type UnreadableError struct {
	Err         error
	ID          jsontext.Value // nil unless it is a string or a number
	HasMethod   bool
	InvalidJSON bool // it is not JSON
}

func (u *UnreadableError) Error() string { return u.Err.Error() }
func (u *UnreadableError) Unwrap() error { return u.Err }

// LineReader reads a message a line.
type LineReader struct {
	r       *bufio.Reader
	longest int      // of late: long lines come in runs
	endless *outline // of a line whose rest is still to be skipped
}

// PipeSize is what a pipe usually holds.
const PipeSize = 64 << 10

// NewLineReader returns a reader of the lines in r.
func NewLineReader(r io.Reader) *LineReader { return &LineReader{r: bufio.NewReaderSize(r, PipeSize)} }

// Next returns the next line, which the caller may keep. It can be called again
// after an *Unreadable, which stands for a line over the limit.
func (l *LineReader) Next() ([]byte, error) {
	if o := l.endless; o != nil {
		l.endless = nil
		for l.sketch(o) {
		}
		return nil, o.unreadable(ErrTooLarge)
	}
	var line []byte
	for {
		part, err := l.r.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if more && len(line)+2*len(part) > cap(line) {
			line = slices.Grow(line, min(max(len(line), l.longest)+len(part), MaxMessage+2*len(part)-len(line)))
		}
		switch line = append(line, part...); {
		case len(line) > MaxMessage+len("\r\n"):
			return nil, l.skim(line, more)
		case more:
		case len(line) == 0:
			return nil, err
		default:
			if len(line) > len(part) {
				l.longest = len(line)
			}
			return bytes.TrimPrefix(bytes.TrimRight(line, "\r\n"), []byte("\ufeff")), nil
		}
	}
}

// skim reads a line that is over the limit for its id, which may come last. One that seems
// endless is refused at once, and by the next call again, with its id, if it does end.
func (l *LineReader) skim(start []byte, more bool) error {
	o := new(outline)
	for o.add(start); more; more = l.sketch(o) {
		if o.size > 4*MaxMessage {
			l.endless = o
			return &UnreadableError{Err: ErrTooLarge}
		}
	}
	return o.unreadable(ErrTooLarge)
}

// sketch adds the next part of a line to its outline, and reports whether the line goes on.
func (l *LineReader) sketch(o *outline) (more bool) {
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
	return nil, NewLineReader(r).skim(data, true)
}

// outline is the top level of a message of any size, with what is nested left out.
type outline struct {
	text            []byte
	size, depth     int
	quoted, escaped bool
}

func (o *outline) add(part []byte) {
	const longest = 64 << 10
	o.size += len(part)
	for _, c := range part {
		before := o.depth
		switch {
		case o.escaped:
			o.escaped = false
		case o.quoted:
			o.escaped, o.quoted = c == '\\', c != '"'
		case c == '"':
			o.quoted = true
		case c == '{' || c == '[':
			o.depth++
		case c == '}' || c == ']':
			o.depth--
		}
		if min(before, o.depth) <= 1 && len(o.text) < longest {
			o.text = append(o.text, c)
		}
	}
}

func (o *outline) unreadable(cause error) *UnreadableError {
	var top struct {
		ID     jsontext.Value `json:"id"`
		Method jsontext.Value `json:"method,case:ignore"`
	}
	_ = json.Unmarshal(o.text, &top, lenient) // what came before the fault will do
	u := &UnreadableError{Err: cause, HasMethod: top.Method != nil}
	if kind := top.ID.Kind(); (kind == '"' || kind == '0') && top.ID.IsValid() {
		u.ID = top.ID
	}
	return u
}
