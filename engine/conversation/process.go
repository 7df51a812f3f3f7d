package conversation

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
)

const processPrefix = "process-"

// Process is one life of a process. A later one with the same pid is another.
type Process struct {
	pid  int32
	name string // fit for a file
}

var (
	shellName   = lazyregexp.New(`^(?:sh|bash|dash|ash|ksh|zsh|fish|cmd|powershell|pwsh)(?:\.exe)?$`)
	commandFlag = lazyregexp.New(`^(?:-[a-z]{0,2}c|/c|-command|-encodedcommand)$`)
)

// FindClient returns the client that started this proxy or hook: the nearest ancestor that is not a shell given one
// command to run. An id from the environment would not do, since a client inside another's shell inherits those.
func FindClient() (Process, error) {
	p := &process.Process{Pid: int32(os.Getppid())} //nolint:gosec // a pid has 32 bits
	for isCommandShell(p) {
		parent, err := p.Ppid()
		if err != nil || parent == 0 {
			break
		}
		p = &process.Process{Pid: parent}
	}
	client, err := processOf(p.Pid)
	if err != nil {
		return Process{}, fmt.Errorf("failed to identify the client's process: %w", err)
	}
	return client, nil
}

// isCommandShell reports whether a process is a shell that was given one command to run, as by "sh -c".
func isCommandShell(p *process.Process) bool {
	name, _ := p.Name()         // what cannot be read is taken for the client
	args, _ := p.CmdlineSlice() // likewise
	return shellName.MatchString(strings.ToLower(name)) &&
		slices.ContainsFunc(args, func(arg string) bool { return commandFlag.MatchString(strings.ToLower(arg)) })
}

// Current refers to whichever conversation the process is in.
func (p Process) Current() Ref { return Ref{Client: p.name} }

// Args returns the process's command line, as far as it can be read.
func (p Process) Args() []string {
	args, _ := (&process.Process{Pid: p.pid}).CmdlineSlice()
	return args
}

// Started returns about when the process started, or the present if that cannot be read.
func (p Process) Started() time.Time {
	started, err := (&process.Process{Pid: p.pid}).CreateTime()
	if err != nil {
		return time.Now()
	}
	return time.UnixMilli(started)
}

func processOf(pid int32) (Process, error) {
	started, err := startOf(pid)
	if err != nil {
		return Process{}, err
	}
	name := fmt.Sprintf("%s%s-%d-%.6x", processPrefix, pidScope(), pid, sha256.Sum256([]byte(started)))
	return Process{pid: pid, name: name}, nil
}

// startOf returns a text that stands for when a process started. On Linux the time of day would not do:
// it is worked out from the time of the boot, which moves when the clock is set.
func startOf(pid int32) (string, error) {
	if runtime.GOOS != "linux" {
		started, err := (&process.Process{Pid: pid}).CreateTime()
		return strconv.FormatInt(started, 10), err
	}
	const ticksAfterName = 19 // field 22, in proc_pid_stat(5)
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return "", err
	}
	line := string(stat)
	fields := strings.Fields(line[strings.LastIndex(line, ")")+1:])
	if len(fields) <= ticksAfterName {
		return "", fmt.Errorf("/proc/%d/stat has no start time", pid)
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, only the ticks tell
	return string(boot) + fields[ticksAfterName], nil
}

// pidScope stands for the machine or container within which a pid means one process.
// Several may share a state directory.
var pidScope = sync.OnceValue(func() string {
	machine, _ := os.ReadFile("/etc/machine-id") // only Linux has these two
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return fmt.Sprintf("%.4x", sha256.Sum256(append(machine, namespace...)))
})

// hasEnded reports whether the process of a name has ended. If that cannot be told, it returns ifUnknown.
func hasEnded(name string, ifUnknown bool) bool {
	var pid int32
	if _, err := fmt.Sscanf(name, processPrefix+pidScope()+"-%d-", &pid); err != nil {
		return ifUnknown
	}
	p, err := processOf(pid)
	if err == nil {
		return p.name != name
	}
	if errors.Is(err, fs.ErrNotExist) {
		return true
	}
	exists, err := process.PidExists(pid)
	return err == nil && !exists || ifUnknown
}
