//go:build !unix

package wire

import "io"

// offer writes nothing, since here any write to a pipe may wait.
func offer(io.Writer, []byte) int { return 0 }
