package wire

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/sentinel/sentinel/engine/internal/fifo"
)

// Process is the program at the other end of a pair of pipes.
type Process interface {
	// Done is closed when the program has ended.
	Done() <-chan struct{}
	// Status waits for the program to end, and says how it did: "exit status 1".
	Status() string
	// Stderr returns the end of what the program has written to its standard error.
	Stderr() string
	// Stop ends the program and closes the pipes.
	Stop()
}

// ExitError reports a server that ended, or closed a pipe, while it was still needed.
type ExitError struct{ Status, Stderr string }

func (e *ExitError) Error() string { return "exited (" + e.Status + ")" }

// stdio carries one message a line over a process's standard streams.
type stdio struct {
	conn    *Conn
	stdin   io.Writer
	stdout  io.ReadCloser
	process Process
	lines   *fifo.Queue[[]byte] // that the pipe had no room for

	mu      sync.Mutex
	waiting int // of those, until they are written
}

// OverPipes connects to a running server through its standard streams. Closing the connection stops the process.
func OverPipes(stdin io.Writer, stdout io.ReadCloser, process Process, handle Handler) *Conn {
	c := newConn(handle)
	t := &stdio{conn: c, stdin: stdin, stdout: stdout, process: process, lines: fifo.New[[]byte](maxQueued)}
	c.transport = t
	c.workers.Go(t.write)
	go func() { c.fail(t.read()) }() // Close does not wait for a listener that is passing a response on
	return c
}

func (t *stdio) read() error {
	widen := sync.OnceFunc(func() { GrowPipe(t.stdout) })
	for lines := NewLineReader(t.stdout); ; {
		line, err := lines.Next()
		if len(line) > PipeSize {
			widen()
		}
		switch {
		case t.conn.Err() != nil:
			return nil
		case errors.Is(err, ErrTooLarge):
			err = t.conn.reject(err)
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
		t.conn.fail(&ExitError{Status: "it closed its input", Stderr: t.process.Stderr()})
	}
}

func (t *stdio) exit() error {
	select {
	case <-t.process.Done():
		return &ExitError{Status: t.process.Status(), Stderr: t.process.Stderr()}
	case <-time.After(timeToExit):
		return &ExitError{Status: "it closed its output", Stderr: t.process.Stderr()}
	}
}

func (t *stdio) write() {
	for {
		line, err := t.lines.Take(t.conn.ctx)
		if err != nil {
			return
		}
		if _, err := t.stdin.Write(line); err != nil {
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
		line = line[offer(t.stdin, line):]
	}
	if len(line) > 0 {
		if t.waiting++; !t.lines.Put(line, len(line)+messageOverhead) {
			t.conn.fail(errNotReading)
		}
	}
	return t.conn.Err()
}

func (t *stdio) close() { t.process.Stop() }
