// Package child runs a program so that nothing it starts can outlive it, or outlive Sentinel.
//
// [Start] runs a long-lived program, such as a server, and [Output] runs one to its end. On Unix the program runs
// under a supervisor process, which kills the program's descendants when Sentinel exits, however it exits. On
// Windows a job object does the same. This is clean-up, not a sandbox: the program has the user's rights.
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

	stderr  tailBuffer
	kill    func()
	done    chan struct{}
	escaped chan struct{}    // closed if the supervisor is killed, which leaves the program running
	state   *os.ProcessState // set before done is closed
}

// gracePeriod is how long a program gets to exit after its input is closed, and again after SIGTERM.
const gracePeriod = 500 * time.Millisecond

// Start runs c. The caller must call Stop.
func Start(c Command) (*Process, error) {
	path, err := c.find(executableExtensions(c))
	if err != nil {
		return nil, err
	}
	// Unlike exec's own pipe, this one stays readable after the exit, so that
	// the end of the output is not lost.
	stdout, stdoutWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdoutWriter.Close()

	p := &Process{Stdout: stdout, done: make(chan struct{}), escaped: make(chan struct{})}
	cmd := &exec.Cmd{
		Path:      path,
		Args:      append([]string{c.Name}, c.Args...),
		Dir:       c.Dir,
		Env:       append([]string{}, c.Env...), // never nil, which would inherit Sentinel's
		Stdout:    stdoutWriter,
		Stderr:    &p.stderr,
		WaitDelay: gracePeriod,
	}
	p.Stdin, err = cmd.StdinPipe()
	if err != nil {
		stdout.Close()
		return nil, err
	}
	p.kill, err = startContained(cmd)
	if err != nil {
		stdout.Close()
		return nil, err
	}
	go p.wait(cmd)
	return p, nil
}

// wait waits for cmd to end, kills whatever it left running, and records how it ended.
func (p *Process) wait(cmd *exec.Cmd) {
	_ = cmd.Wait() // ProcessState has the outcome
	p.kill()
	p.state = cmd.ProcessState
	if !p.state.Exited() {
		close(p.escaped)
	}
	close(p.done)
}

// Stop closes the program's input, and kills the program if it does not exit. Stop returns once the program and
// its descendants are gone, or have escaped by killing their supervisor.
func (p *Process) Stop() {
	p.Stdin.Close()
	select {
	case <-p.done:
	case <-time.After(gracePeriod):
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
	return p.state.String()
}

// Stderr returns the last whole lines of the program's standard error.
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
		case <-p.escaped:
		case <-returned:
		}
		p.Stdout.Close() // an escaped process could keep the other end open for ever
	}()
	out, err := io.ReadAll(io.LimitReader(p.Stdout, limit+1))
	if int64(len(out)) > limit {
		return nil, fmt.Errorf("%s printed more than %d bytes", c.Name, limit)
	}
	<-p.done
	if !p.state.Success() {
		return out, &ExitError{Status: p.Status(), Stderr: p.Stderr()}
	}
	if err != nil {
		return nil, err
	}
	return out, nil
}

// ExitError reports a program that failed.
type ExitError struct{ Status, Stderr string }

func (e *ExitError) Error() string { return "exited (" + e.Status + ")" }

// StderrOf returns the end of the standard error that err carries, if any.
func StderrOf(err error) string {
	if exit, ok := errors.AsType[*ExitError](err); ok {
		return exit.Stderr
	}
	return ""
}

// tailBuffer keeps the end of a stream.
type tailBuffer struct {
	mu        sync.Mutex
	data      []byte
	truncated bool
}

func (t *tailBuffer) Write(p []byte) (int, error) {
	const size = 32 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	if len(t.data) > 2*size {
		t.data = bytes.Clone(t.data[len(t.data)-size:])
		t.truncated = true
	}
	return len(p), nil
}

func (t *tailBuffer) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.truncated {
		// Half a line can hold half a secret, which redaction would miss.
		_, wholeLines, _ := bytes.Cut(t.data, []byte("\n"))
		return string(wholeLines)
	}
	return string(t.data)
}
