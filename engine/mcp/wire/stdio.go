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
	backlog *fifo.Queue[[]byte] // lines that the pipe had no room for

	mu        sync.Mutex
	unwritten int // counts the lines in backlog, and the one that is being written
}

// OverPipes connects to a running server through its standard streams. Closing the connection stops the process.
func OverPipes(stdin io.Writer, stdout io.ReadCloser, process Process, handle Handler) *Conn {
	c := newConn(handle)
	t := &stdio{conn: c, stdin: stdin, stdout: stdout, process: process, backlog: fifo.New[[]byte](maxQueued)}
	c.transport = t
	c.workers.Go(t.write)
	go func() { c.fail(t.read()) }() // Close does not wait for a listener that is passing a response on
	return c
}

// read dispatches the server's output until the connection ends, and returns the cause.
func (t *stdio) read() error {
	growPipe := sync.OnceFunc(func() { GrowPipe(t.stdout) })
	lines := NewLineReader(t.stdout)
	for {
		line, err := lines.Next()
		if len(line) > PipeSize {
			growPipe()
		}
		switch {
		case t.conn.Err() != nil:
			return nil
		case errors.Is(err, ErrTooLarge):
			err = t.conn.reject(err)
		case err != nil:
			return t.exitError()
		default:
			err = t.receiveLine(line)
		}
		if err != nil {
			return err
		}
	}
}

// receiveLine dispatches the messages on one line. It skips other text, since some servers log to stdout.
func (t *stdio) receiveLine(line []byte) error {
	if hidesMessage(line) {
		return errCarriageReturn
	}
	m, err := Decode(line)
	isResponse := m.ID != nil && m.Result.Present()
	if err == nil && (m.versioned || isResponse) {
		t.conn.dispatch(m, nil)
		return nil
	}
	if meantAsMessage(line) { // a batch, or a broken message
		return t.conn.receive(line, nil)
	}
	return nil
}

// exitTimeout is how long a server that has closed a pipe gets to exit, so that its exit status can be reported.
const exitTimeout = 3 * time.Second

// stdinClosed ends the connection to a server that has closed its input. It waits first, because
// if the server is exiting then read reports a more useful error.
func (t *stdio) stdinClosed() {
	select {
	case <-t.conn.Done():
	case <-time.After(exitTimeout):
		t.conn.fail(&ExitError{Status: "it closed its input", Stderr: t.process.Stderr()})
	}
}

// exitError explains why the server's output has ended.
func (t *stdio) exitError() error {
	select {
	case <-t.process.Done():
		return &ExitError{Status: t.process.Status(), Stderr: t.process.Stderr()}
	case <-time.After(exitTimeout):
		return &ExitError{Status: "it closed its output", Stderr: t.process.Stderr()}
	}
}

// write writes the backlog to the server, until the connection ends.
func (t *stdio) write() {
	for {
		line, err := t.backlog.Take(t.conn.ctx)
		if err != nil {
			return
		}
		if _, err := t.stdin.Write(line); err != nil {
			t.stdinClosed()
		}
		t.mu.Lock()
		t.unwritten--
		t.mu.Unlock()
	}
}

// send writes as much of m as the pipe takes at once, and queues the rest for the write goroutine.
// Writing directly is faster than waking that goroutine.
func (t *stdio) send(_ context.Context, m Message) error {
	line := append(m.Append(nil), '\n')
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.unwritten == 0 {
		line = line[writeNonblocking(t.stdin, line):]
	}
	if len(line) > 0 {
		t.unwritten++
		queued := t.backlog.Put(line, len(line)+messageOverhead)
		if !queued {
			t.conn.fail(errNotReading)
		}
	}
	return t.conn.Err()
}

func (t *stdio) close() { t.process.Stop() }
