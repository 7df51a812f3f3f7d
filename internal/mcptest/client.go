package mcptest

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// Client sends the requests on its input to a server, and copies what comes
// back. Unlike a pipe, it stays until each is answered, however slow the machine.
// It exits as the server does, or with 255 if a signal ended that.
//
//	fakeclient PROGRAM [ARG...]
func Client() {
	requests, err := io.ReadAll(os.Stdin)
	must(err)
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Stderr = os.Stderr
	in, _ := cmd.StdinPipe() // Start reports what these would
	out, _ := cmd.StdoutPipe()
	must(cmd.Start())
	go in.Write(requests) //nolint:errcheck // the server may die first
	unanswered := bytes.Count(requests, []byte("\n"))
	lines := bufio.NewReader(out)
	for err == nil {
		var line string
		line, err = lines.ReadString('\n')
		fmt.Print(line)
		if strings.Contains(line, `"id":`) {
			unanswered--
		}
		if unanswered == 0 {
			in.Close()
		}
	}
	_ = cmd.Wait() // the state says how
	syscall.Exit(cmd.ProcessState.ExitCode() & 0xff)
}
