// Package child runs a program so that nothing it starts can outlive it, or
// outlive Sentinel.
package child

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

// Command says what to run.
type Command struct {
	Name string
	Args []string
	Dir  string
	Env  []string // the whole environment: nothing is inherited
}

// Process is a running program and everything that it starts.
type Process struct {
	Stdin  io.WriteCloser
	Stdout io.ReadCloser

	stderr tail
	kill   func()
	done   chan struct{}
	loose  chan struct{} // closed if the keeper is killed, which leaves the program running
	status string
}

// grace is how long a program has to leave after each request to.
const grace = 500 * time.Millisecond

// Start runs c. The caller must call Stop.
func Start(c Command) (*Process, error) {
	path, err := c.find(executableExtensions(c))
	if err != nil {
		return nil, err
	}
	// Unlike exec's own pipe, this one stays readable after the exit, so that
	// a program's last words are not lost.
	stdout, stdoutEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdoutEnd.Close()

	p := &Process{Stdout: stdout, done: make(chan struct{}), loose: make(chan struct{})}
	cmd := &exec.Cmd{
		Path: path, Args: append([]string{c.Name}, c.Args...), Dir: c.Dir, Env: append([]string{}, c.Env...),
		Stdout: stdoutEnd, Stderr: &p.stderr, WaitDelay: grace,
	}
	if p.Stdin, err = cmd.StdinPipe(); err == nil {
		p.kill, err = startContained(cmd)
	}
	if err != nil {
		stdout.Close()
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // the state says all there is to say
		p.kill()
		p.status = cmd.ProcessState.String()
		if !cmd.ProcessState.Exited() {
			close(p.loose)
		}
		close(p.done)
	}()
	return p, nil
}

// Stop closes the program's input, ends it if it stays, and returns once it
// and all it started are gone, or have got away from their keeper.
func (p *Process) Stop() {
	p.Stdin.Close()
	select {
	case <-p.done:
	case <-time.After(grace):
		p.kill()
		<-p.done
	}
	p.Stdout.Close()
}

// Done is closed when the program has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Status waits for the program to end and says how it did: "exit status 1".
func (p *Process) Status() string {
	<-p.done
	return p.status
}

// Stderr returns the last whole lines that the program wrote there.
func (p *Process) Stderr() string { return p.stderr.String() }

// Output runs c to its end, or until done is closed, and returns what it
// printed, up to limit bytes.
func Output(done <-chan struct{}, c Command, limit int64) ([]byte, error) {
	p, err := Start(c)
	if err != nil {
		return nil, err
	}
	defer p.Stop()
	p.Stdin.Close()
	returned := make(chan struct{})
	defer close(returned)
	go func() {
		select {
		case <-done:
			p.kill()
		case <-p.loose:
		case <-returned:
		}
		p.Stdout.Close() // what has got away can hold the other end for ever
	}()
	out, err := io.ReadAll(io.LimitReader(p.Stdout, limit+1))
	switch {
	case int64(len(out)) > limit:
		return nil, fmt.Errorf("%s printed more than %d bytes", c.Name, limit)
	case p.Status() != "exit status 0":
		return out, &ExitError{p.Status(), p.Stderr()}
	case err != nil:
		return nil, err
	}
	return out, nil
}

// ExitError reports a program that ended when it should not have.
type ExitError struct{ Status, Stderr string }

func (e *ExitError) Error() string { return "exited (" + e.Status + ")" }

// StderrOf returns the end of the standard error that err carries, if any.
func StderrOf(err error) string {
	if exit, ok := errors.AsType[*ExitError](err); ok {
		return exit.Stderr
	}
	return ""
}

// tail keeps the end of a stream.
type tail struct {
	mu   sync.Mutex
	kept []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	const size = 32 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.kept = append(t.kept, p...); len(t.kept) > 2*size {
		t.kept, t.cut = bytes.Clone(t.kept[len(t.kept)-size:]), true
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cut {
		// Half a line can hold half a secret, which redaction would miss.
		_, whole, _ := bytes.Cut(t.kept, []byte("\n"))
		return string(whole)
	}
	return string(t.kept)
}
