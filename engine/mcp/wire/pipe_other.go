//go:build !linux

package wire

import "io"

// Widen does nothing: only on Linux does a pipe have a size to set.
func Widen(io.Closer) {}
