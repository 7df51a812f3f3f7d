//go:build !linux

package wire

import "io"

// GrowPipe does nothing: only on Linux does a pipe have a size to set.
func GrowPipe(io.Closer) {}
