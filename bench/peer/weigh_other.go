//go:build !linux

package main

import (
	"errors"
	"os/exec"
)

func weigh(*exec.Cmd) error { return errors.ErrUnsupported }
