//go:build unix

package conversation

import (
	"os"

	"golang.org/x/sys/unix"
)

func versionOf(file *os.File) (fileVersion, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return fileVersion{}, err
	}
	return fileVersion{size: stat.Size, modified: stat.Mtim.Nano(), deleted: stat.Nlink == 0}, nil
}
