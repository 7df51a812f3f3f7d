//go:build unix

package child

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The test binary also plays Sentinel, a stubborn server and the server's child.
func TestMain(m *testing.M) {
	switch role, rest := os.Getenv("TEST_ROLE"), os.Args[1:]; role {
	case "":
		m.Run()
	case "sentinel":
		p, err := Start(playing("server", rest...))
		if err != nil {
			panic(err)
		}
		_, _ = io.Copy(os.Stdout, p.Stdout)
	case "server":
		signal.Ignore(syscall.SIGTERM, syscall.SIGHUP)
		c := playing("grandchild", rest...)
		grandchild := &exec.Cmd{
			Path: c.Name, Env: c.Env, Stdout: os.Stdout, SysProcAttr: &syscall.SysProcAttr{Setsid: rest[0] == "daemon"},
		}
		if err := grandchild.Start(); err != nil {
			panic(err)
		}
		fmt.Println(os.Getppid(), os.Getpid(), grandchild.Process.Pid)
		if rest[0] != "leaves" {
			time.Sleep(time.Minute)
		}
	case "grandchild":
		time.Sleep(time.Minute)
	}
}

func playing(role string, args ...string) Command {
	self, _ := os.Executable()
	return Command{Name: self, Args: args, Dir: "/", Env: []string{"TEST_ROLE=" + role}}
}

// family reads the ids of the supervisor, the server and its child.
func family(t *testing.T, output io.Reader) (pids [3]int) {
	t.Helper()
	if _, err := fmt.Fscanln(bufio.NewReader(output), &pids[0], &pids[1], &pids[2]); err != nil {
		t.Fatal(err)
	}
	return pids
}

func wantGone(t *testing.T, pids ...int) {
	t.Helper()
	// Only a failure waits this long, and the processes would stay for longer.
	deadline := time.Now().Add(30 * time.Second)
	for _, pid := range pids {
		for running(pid) {
			time.Sleep(10 * time.Millisecond)
			if time.Now().After(deadline) {
				t.Fatalf("process %d is still running", pid)
			}
		}
	}
}

// running is false of a zombie, which a container may have no init to reap.
func running(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ")
}

func eachServer(t *testing.T, test func(t *testing.T, behaviour string)) {
	for _, behaviour := range []string{"stays", "leaves", "daemon"} {
		t.Run(behaviour, func(t *testing.T) {
			if behaviour == "daemon" && runtime.GOOS != "linux" {
				t.Skip("only Linux follows a process out of its group")
			}
			t.Parallel()
			test(t, behaviour)
		})
	}
}

func TestStopEndsTheWholeFamily(t *testing.T) {
	eachServer(t, func(t *testing.T, behaviour string) {
		p, err := Start(playing("server", behaviour))
		if err != nil {
			t.Fatal(err)
		}
		pids := family(t, p.Stdout)
		p.Stop()
		for _, pid := range pids {
			if running(pid) {
				t.Errorf("process %d of %v is running after Stop", pid, pids)
			}
		}
	})
}

func TestNothingOutlivesSentinel(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(sig.String(), func(t *testing.T) {
			eachServer(t, func(t *testing.T, behaviour string) {
				c := playing("sentinel", behaviour)
				sentinel := &exec.Cmd{
					Path: c.Name, Args: []string{c.Name, behaviour}, Env: c.Env, SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
				}
				output, _ := sentinel.StdoutPipe()
				if err := sentinel.Start(); err != nil {
					t.Fatal(err)
				}
				pids := family(t, output)
				// A terminal and a CI runner both signal the whole group.
				_ = syscall.Kill(-sentinel.Process.Pid, sig)
				_ = sentinel.Wait()
				wantGone(t, pids[:]...)
			})
		})
	}
}

func shell(script string) Command {
	return Command{
		Name: "sh", Args: []string{"-c", script}, Dir: "/", Env: []string{"PATH=" + os.Getenv("PATH"), "GIVEN=yes"},
	}
}

func TestOutput(t *testing.T) {
	t.Setenv("INHERITED", "yes")
	for script, want := range map[string]string{
		`echo "$GIVEN,$INHERITED,$(pwd)"`: "yes,,/\n <nil> ",
		`echo out; echo err >&2; exit 3`:  "out\n exited (exit status 3) err\n",
		`kill -9 $$`:                      " exited (exit status 137) ",
		`while :; do echo more; done`:     " sh printed more than 100 bytes ",
		`sleep 60 & echo done`:            "done\n <nil> ",
		`(: <&3) 2>/dev/null || echo no`:  "no\n <nil> ", // the lifeline is the supervisor's alone
	} {
		out, err := Output(t.Context().Done(), shell(script), 100)
		if got := fmt.Sprintf("%s %v %s", out, err, StderrOf(err)); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestOutputEndsWhenCancelled(t *testing.T) {
	done := make(chan struct{})
	close(done)
	if out, err := Output(done, shell("sleep 60; echo survived"), 100); err == nil || len(out) > 0 {
		t.Errorf("got %q and error %v, want only an error", out, err)
	}
}

func TestStopWakesASuspendedSupervisor(t *testing.T) {
	t.Parallel()
	p, err := Start(playing("server", "stays"))
	if err != nil {
		t.Fatal(err)
	}
	pids := family(t, p.Stdout)
	if err := syscall.Kill(pids[0], syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	p.Stop()
	wantGone(t, pids[:]...)
}

func TestStopGivesUpOnASupervisorThatStaysSuspended(t *testing.T) {
	t.Parallel()
	p, err := Start(shell(`trap "" TERM; echo $PPID $$; while kill -STOP $PPID; do sleep 0.02; done`))
	if err != nil {
		t.Fatal(err)
	}
	var supervisor, program int
	if _, err := fmt.Fscanln(p.Stdout, &supervisor, &program); err != nil {
		t.Fatal(err)
	}
	p.Stop()
	wantGone(t, supervisor, program)
}

func TestOutputEndsWithItsSupervisor(t *testing.T) {
	t.Parallel()
	// The program ends only when its output is no longer read.
	_, err := Output(nil, shell(`kill -9 $PPID; while echo; do sleep 0.1; done`), 1<<20)
	if want := "exited (signal: killed)"; fmt.Sprint(err) != want {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func TestStartRefusesWhatCannotRun(t *testing.T) {
	for want, c := range map[string]Command{
		"is not executable": {Name: "./child.go", Dir: "."},
		"was not found":     {Name: "sh", Dir: "."},
		"does not exist":    {Name: "/bin/sh", Dir: "missing"},
	} {
		if _, err := Start(c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got error %v, want %q", c, err, want)
		}
	}
}
