package wire

import (
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// GrowPipe enlarges a pipe's buffer, so that a large message passes without the two ends taking turns.
// All of a user's pipes share one budget, so call it only for a pipe that has carried a large message.
func GrowPipe(pipe io.Closer) {
	const size = 1 << 20 // the most that Linux usually allows
	file, ok := pipe.(syscall.Conn)
	if !ok {
		return
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return
	}
	// A small pipe works too, so errors are ignored.
	_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, size) })
}
