package main

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// weigh prints the most kilobytes that a command has held. Linux counts the parent's
// memory for a child too, so a small process stands between it and the benchmark.
func weigh(cmd *exec.Cmd) error {
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	fmt.Println(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	os.Exit(cmd.ProcessState.ExitCode())
	return nil
}
