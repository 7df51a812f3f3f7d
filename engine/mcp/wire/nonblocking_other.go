//go:build !unix

package wire

import "io"

// writeNonblocking writes nothing, since on this system any write to a pipe may block.
func writeNonblocking(io.Writer, []byte) int { return 0 }
