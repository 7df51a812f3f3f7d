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
		lines.Split(splitEventLines())
		var e event
		id := s.lastID
		for first := true; lines.Scan(); first = false {
			line := lines.Bytes()
			if first {
				line = bytes.TrimPrefix(line, []byte("\ufeff"))
			}
			if len(line) > 0 {
				s.parseField(&e, &id, line)
				if len(e.data) > MaxMessage {
					yield(event{}, ErrTooLarge)
					return
				}
				continue
			}
			// A blank line ends the event. Resuming from its id any sooner would lose the rest of it.
			s.lastID = id
			e.data = bytes.TrimSpace(e.data)
			if len(e.data) > 0 && !yield(e, nil) {
				return
			}
			e = event{}
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			yield(event{}, ErrTooLarge)
		}
	}
}

// parseField applies one "name: value" line to the event that is being read, or to that event's id.
func (s *eventStream) parseField(e *event, id *string, line []byte) {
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

// splitEventLines splits at LF, CRLF or a lone CR, without waiting to see what
// follows a CR and without scanning a long line twice.
func splitEventLines() bufio.SplitFunc {
	afterCR := false // the previous line ended in CR, so a leading LF belongs to it
	scanned := 0     // bytes that are known to hold no line end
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
		afterCR = data[end] == '\r'
		scanned = 0
		return end + 1, data[start:end], nil
	}
}
