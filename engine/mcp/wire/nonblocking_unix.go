//go:build unix

package wire

import (
	"io"
	"syscall"
)

// writeNonblocking writes as much of data as a pipe from os.Pipe takes without blocking, and returns that length.
func writeNonblocking(pipe io.Writer, data []byte) int {
	file, ok := pipe.(syscall.Conn)
	if !ok {
		return 0
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return 0
	}
	n := 0
	// Errors are ignored, because the caller writes the rest in the ordinary way and then gets the same error.
	_ = raw.Write(func(fd uintptr) bool {
		n, _ = syscall.Write(int(fd), data)
		return true
	})
	return max(0, n)
}
