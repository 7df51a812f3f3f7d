package hook

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// Client is the process that started a proxy or a hook. An id from the
// environment would not do: a client inside another's shell inherits those.
type Client struct {
	PID     int32
	started time.Time
}

var (
	shellName   = regexp.MustCompile(`^(?:sh|bash|dash|ash|ksh|zsh|fish|cmd|powershell|pwsh)(?:\.exe)?$`)
	commandFlag = regexp.MustCompile(`^(?:-[a-z]{0,2}c|/c|-command|-encodedcommand)$`)
)

// FindClient returns the nearest ancestor of this process that is not a shell given one command to run.
func FindClient() (Client, error) {
	p := &process.Process{Pid: int32(os.Getppid())} //nolint:gosec // a pid has 32 bits
	for isCommandShell(p) {
		parent, err := p.Ppid()
		if err != nil {
			break
		}
		p = &process.Process{Pid: parent}
	}
	started, err := p.CreateTime()
	if err != nil {
		return Client{}, fmt.Errorf("failed to identify the client's process: %w", err)
	}
	return Client{PID: p.Pid, started: time.UnixMilli(started)}, nil
}

// isCommandShell reports whether a process is a shell that was given one command to run, as by "sh -c".
func isCommandShell(p *process.Process) bool {
	name, _ := p.Name()         // what cannot be read is taken for the client
	args, _ := p.CmdlineSlice() // likewise
	return shellName.MatchString(strings.ToLower(name)) &&
		slices.ContainsFunc(args, func(arg string) bool { return commandFlag.MatchString(strings.ToLower(arg)) })
}
