package commands

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is what Go stamped into the binary: a tag, or a pseudo-version that names the commit.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// buildDescription is the version, with the rest of what a bug report needs.
func buildDescription() string {
	return fmt.Sprintf("%s %s %s/%s", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
