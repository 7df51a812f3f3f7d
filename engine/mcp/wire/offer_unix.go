//go:build unix

package wire

import (
	"io"
	"syscall"
)

// offer writes as much of data as a pipe from os.Pipe takes without waiting.
func offer(pipe io.Writer, data []byte) (n int) {
	if file, ok := pipe.(syscall.Conn); ok {
		if raw, err := file.SyscallConn(); err == nil {
			_ = raw.Write(func(fd uintptr) bool { // the ordinary write that follows meets the same error
				n, _ = syscall.Write(int(fd), data)
				return true
			})
		}
	}
	return max(0, n)
}
