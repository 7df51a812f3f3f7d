package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"strconv"
	"time"
)

// event is one server-sent event.
type event struct {
	name string
	data []byte
}

// eventStream reads server-sent events, and remembers what a reconnection needs.
type eventStream struct {
	lastID string
	retry  time.Duration
}

// read yields the events in r that carry data.
func (s *eventStream) read(r io.Reader) iter.Seq2[event, error] {
	return func(yield func(event, error) bool) {
		lines := bufio.NewScanner(r)
		lines.Buffer(nil, MaxMessage)
		lines.Split(eventLines())
		var e event
		id := s.lastID
		for first := true; lines.Scan(); first = false {
			line := lines.Bytes()
			if first {
				line = bytes.TrimPrefix(line, []byte("\ufeff"))
			}
			if len(line) > 0 {
				s.field(&e, &id, line)
				if len(e.data) > MaxMessage {
					yield(event{}, ErrTooLarge)
					return
				}
				continue
			}
			// Only now: resuming from the id of half an event would lose that event.
			s.lastID = id
			if e.data = bytes.TrimSpace(e.data); len(e.data) > 0 && !yield(e, nil) {
				return
			}
			e = event{}
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			yield(event{}, ErrTooLarge)
		}
	}
}

func (s *eventStream) field(e *event, id *string, line []byte) {
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(name) {
	case "event":
		e.name = string(value)
	case "data":
		e.data = append(append(e.data, value...), '\n')
	case "id":
		*id = string(value)
	case "retry":
		if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
			s.retry = time.Duration(ms) * time.Millisecond
		}
	}
}

func (e event) isMessage() bool { return e.name == "" || e.name == "message" }

// eventLines splits at LF, CRLF or a lone CR, without waiting to see what
// follows a CR and without scanning a long line twice.
func eventLines() bufio.SplitFunc {
	afterCR, scanned := false, 0
	return func(data []byte, _ bool) (int, []byte, error) {
		start := 0
		if afterCR && len(data) > 0 && data[0] == '\n' {
			start = 1
		}
		from := max(start, scanned)
		n := bytes.IndexAny(data[from:], "\r\n")
		if n < 0 {
			scanned = len(data)
			return 0, nil, nil
		}
		end := from + n
		afterCR, scanned = data[end] == '\r', 0
		return end + 1, data[start:end], nil
	}
}
