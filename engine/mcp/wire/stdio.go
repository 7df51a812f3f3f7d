package wire

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sentinel/sentinel/engine/internal/fifo"
	"github.com/sentinel/sentinel/engine/launch/child"
)

// stdio carries one message a line over a child's standard streams.
type stdio struct {
	conn    *Conn
	process *child.Process
	lines   *fifo.Queue[[]byte] // that the pipe had no room for

	mu      sync.Mutex
	waiting int // of those, until they are written
}

// Spawn starts a server and connects to its standard streams.
func Spawn(command child.Command, handle Handler) (*Conn, error) {
	process, err := child.Start(command)
	if err != nil {
		return nil, err
	}
	c := newConn(handle)
	t := &stdio{conn: c, process: process, lines: fifo.New[[]byte](maxUnread)}
	c.transport = t
	c.workers.Go(t.write)
	go func() { c.fail(t.read()) }() // Close does not wait for a listener that is passing a response on
	return c, nil
}

func (t *stdio) read() error {
	widen := sync.OnceFunc(func() { GrowPipe(t.process.Stdout) })
	for lines := NewLineReader(t.process.Stdout); ; {
		line, err := lines.Next()
		if len(line) > PipeSize {
			widen()
		}
		switch {
		case t.conn.Err() != nil:
			return nil
		case errors.Is(err, ErrTooLarge):
			err = t.conn.refuse(err)
		case err != nil:
			return t.exit()
		default:
			err = t.take(line)
		}
		if err != nil {
			return err
		}
	}
}

// take skips a line that is no message: some servers log to their output.
func (t *stdio) take(line []byte) error {
	if hidesMessage(line) {
		return errCarriageReturn
	}
	if m, err := Decode(line); err == nil && (m.versioned || m.ID != nil && m.Result.Present()) {
		t.conn.dispatch(m, nil)
	} else if meantAsMessage(line) {
		return t.conn.receive(line, nil)
	}
	return nil
}

const timeToExit = 3 * time.Second

// deafened gives up on a server that has closed its input. If it is exiting, read has the better account of why.
func (t *stdio) deafened() {
	select {
	case <-t.conn.Done():
	case <-time.After(timeToExit):
		t.conn.fail(&child.ExitError{Status: "it closed its input", Stderr: t.process.Stderr()})
	}
}

func (t *stdio) exit() error {
	select {
	case <-t.process.Done():
		return &child.ExitError{Status: t.process.Status(), Stderr: t.process.Stderr()}
	case <-time.After(timeToExit):
		return &child.ExitError{Status: "it closed its output", Stderr: t.process.Stderr()}
	}
}

func (t *stdio) write() {
	for {
		line, err := t.lines.Take(t.conn.ctx)
		if err != nil {
			return
		}
		if _, err := t.process.Stdin.Write(line); err != nil {
			t.deafened()
		}
		t.mu.Lock()
		t.waiting--
		t.mu.Unlock()
	}
}

// send writes what it can by itself, since waking another thread takes longer than that.
func (t *stdio) send(_ context.Context, m Message) error {
	line := append(m.Append(nil), '\n')
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiting == 0 {
		line = line[offer(t.process.Stdin, line):]
	}
	if len(line) > 0 {
		if t.waiting++; !t.lines.Put(line, len(line)+perMessage) {
			t.conn.fail(errNotReading)
		}
	}
	return t.conn.Err()
}

func (t *stdio) close() { t.process.Stop() }
