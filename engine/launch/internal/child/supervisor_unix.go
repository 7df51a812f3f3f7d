//go:build unix

package child

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// A program runs under a supervisor: this executable again, under another name.
// The supervisor holds one end of a pipe from Sentinel, the lifeline, and kills the
// program and its descendants when that pipe closes. So the clean-up also happens when
// Sentinel is killed outright, which no deferred call or signal handler sees.
// The program gets the streams directly, so the supervisor adds no latency.
const (
	supervisorName = "sentinel-keeper" // as ps shows it
	lifelineFD     = 3
)

// init turns this process into a supervisor, before main runs, if it was started as one.
func init() {
	if len(os.Args) > 2 && os.Args[0] == supervisorName {
		// os.Exit would run the hooks of an instrumented build, and the race
		// detector's holds every exit for a second.
		syscall.Exit(supervise(os.Args[1], os.Args[2:]))
	}
}

func executableExtensions(Command) []string { return nil }

// startContained starts cmd under a supervisor. The function that it returns kills cmd and its descendants.
func startContained(cmd *exec.Cmd) (kill func(), err error) {
	self, err := ownExecutable()
	if err != nil {
		return nil, err
	}
	lifelineReader, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer lifelineReader.Close()
	cmd.Args = append([]string{supervisorName, cmd.Path}, cmd.Args...)
	cmd.Path = self
	cmd.ExtraFiles = []*os.File{lifelineReader}
	// Without a controlling terminal, the program cannot draw over a prompt
	// or read the answer to it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		lifeline.Close()
		return nil, err
	}
	return sync.OnceFunc(func() {
		lifeline.Close()
		// The program can suspend its supervisor, and do so again when it is woken.
		if err := cmd.Process.Signal(syscall.SIGCONT); err == nil {
			time.AfterFunc(supervisorTimeout, func() { _ = cmd.Process.Kill() })
		}
	}), nil
}

// supervisorTimeout is how long a supervisor gets before it is killed itself: longer than killDescendants takes.
const supervisorTimeout = 10 * gracePeriod

// supervise is the supervisor's main function. It runs a program, and returns its exit status as a shell would.
func supervise(path string, argv []string) int {
	syscall.CloseOnExec(lifelineFD)
	adoptOrphans()
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	program, err := syscall.ForkExec(path, argv, &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		fmt.Fprintf(os.Stderr, "cannot run %s: %v\n", argv[0], err)
		return 126 // as a shell does
	}
	os.Stdin.Close()
	os.Stdout.Close()
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
		stop <- syscall.SIGTERM
	}()

	var status syscall.WaitStatus
	exited := make(chan struct{})  // closed when the program has ended, and status is set
	allGone := make(chan struct{}) // closed when the supervisor has no children left
	go func() {
		defer close(allGone)
		for {
			var s syscall.WaitStatus
			pid, err := syscall.Wait4(-1, &s, 0, nil)
			if errors.Is(err, syscall.ECHILD) {
				return
			}
			if pid == program {
				status = s
				close(exited)
			}
		}
	}()
	select {
	case <-stop:
	case <-exited:
	}
	killDescendants(program, allGone)
	select {
	case <-exited:
	default:
		return 128 + int(syscall.SIGKILL)
	}
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// killDescendants sends SIGTERM, and then SIGKILL, to the program's process group and the supervisor's children.
// It repeats, because each round can orphan more processes, which then become the supervisor's children.
func killDescendants(group int, allGone <-chan struct{}) {
	signal := syscall.SIGTERM
	wait := gracePeriod
	for range 100 {
		_ = syscall.Kill(-group, signal)
		for _, pid := range children() {
			_ = syscall.Kill(pid, signal)
		}
		select {
		case <-allGone:
			// Where orphans are not adopted, the group can outlast the children.
			if err := syscall.Kill(-group, 0); err != nil {
				return
			}
			time.Sleep(wait)
		case <-time.After(wait):
		}
		signal = syscall.SIGKILL
		wait = 20 * time.Millisecond
	}
}
