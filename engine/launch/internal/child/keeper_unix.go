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

// A program runs under a keeper: this executable again, under another name.
// The keeper holds one end of a pipe from Sentinel, and ends the program's
// whole family when that pipe closes. So the clean-up also happens when
// Sentinel is killed outright, which no deferred call or signal handler sees.
// The program gets the streams directly, so the keeper adds no latency.
const (
	keeperName = "sentinel-keeper"
	lifelineFD = 3
)

func init() {
	if len(os.Args) > 2 && os.Args[0] == keeperName {
		// os.Exit would run the hooks of an instrumented build, and the race
		// detector's holds every exit for a second.
		syscall.Exit(keep(os.Args[1], os.Args[2:]))
	}
}

func executableExtensions(Command) []string { return nil }

func startContained(cmd *exec.Cmd) (kill func(), err error) {
	self, err := ownExecutable()
	if err != nil {
		return nil, err
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.Path, cmd.Args = self, append([]string{keeperName, cmd.Path}, cmd.Args...)
	cmd.ExtraFiles = []*os.File{theirs}
	// Without a controlling terminal, the program cannot draw over a prompt
	// or read the answer to it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		ours.Close()
		return nil, err
	}
	return sync.OnceFunc(func() {
		ours.Close()
		// The program can suspend its keeper, and do so again when it is woken.
		if cmd.Process.Signal(syscall.SIGCONT) == nil {
			time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
		}
	}), nil
}

// patience is how long a keeper has to end its family: more than all the rounds of endFamily.
const patience = 10 * grace

// keep runs a program and returns its exit status as a shell would.
func keep(path string, argv []string) int {
	syscall.CloseOnExec(lifelineFD)
	adoptOrphans()
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	program, err := syscall.ForkExec(path, argv, &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		fmt.Fprintf(os.Stderr, "cannot run %s: %v\n", argv[0], err)
		return 126
	}
	os.Stdin.Close()
	os.Stdout.Close()
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
		stop <- syscall.SIGTERM
	}()

	var status syscall.WaitStatus
	exited, allGone := make(chan struct{}), make(chan struct{})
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
	endFamily(program, allGone)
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

// endFamily asks the program's group and the keeper's children to leave, and
// then insists. Each round of killing can orphan more children to the keeper.
func endFamily(group int, allGone <-chan struct{}) {
	signal, wait := syscall.SIGTERM, grace
	for range 100 {
		_ = syscall.Kill(-group, signal)
		for _, pid := range children() {
			_ = syscall.Kill(pid, signal)
		}
		select {
		case <-allGone:
			// Where orphans are not adopted, the group can outlast the children.
			if syscall.Kill(-group, 0) != nil {
				return
			}
			time.Sleep(wait)
		case <-time.After(wait):
		}
		signal, wait = syscall.SIGKILL, 20*time.Millisecond
	}
}
