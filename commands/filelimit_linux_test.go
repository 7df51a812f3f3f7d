package commands_test

import (
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// sentinelWithFileLimit is Sentinel with no room in any file past a size. A write there
// fails or, with "kill", is the last thing that the process does.
//
//	filelimit fail|kill BYTES ARG...
func sentinelWithFileLimit() {
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	room, err := strconv.ParseUint(os.Args[2], 10, 64)
	check(err)
	if os.Args[1] == "kill" {
		// Go handles SIGXFSZ, and has no call that gives it back its default action.
		var byDefault [8]uint64
		const maskSize = 8
		_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION,
			uintptr(unix.SIGXFSZ), uintptr(unsafe.Pointer(&byDefault)), 0, maskSize, 0, 0)
		if errno != 0 {
			panic(errno)
		}
		check(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
	}
	check(unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: room, Max: room}))
	os.Args = os.Args[2:]
	sentinel()
	unix.Exit(0) // an instrumented build would write its coverage
}
