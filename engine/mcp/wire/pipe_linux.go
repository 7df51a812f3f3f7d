package wire

import (
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// GrowPipe lets a pipe hold a large message whole, so that its two ends need not
// take turns. A user's pipes share a budget, so it is for those that need it.
func GrowPipe(r io.Closer) {
	const size = 1 << 20 // the most that Linux usually allows
	if file, ok := r.(syscall.Conn); ok {
		if raw, err := file.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, size) }) // a narrow one works too
		}
	}
}
