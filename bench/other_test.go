//go:build !linux

package bench

import (
	"errors"
	"os/exec"
)

func weigh(*exec.Cmd) error { return errors.ErrUnsupported }
