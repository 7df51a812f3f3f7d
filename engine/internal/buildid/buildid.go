// Package buildid identifies the running build of Sentinel.
//
// The ledger stores the identity beside each classification, so that a later
// build knows to classify again. The rules are code as much as data, so any
// other build counts as having other rules.
package buildid

import (
	"crypto/sha256"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"sync"
)

// Get returns the module version of this build. A build that no commit names is
// identified by the size and modification time of its executable.
func Get() string { return id() }

var id = sync.OnceValue(func() string {
	info, ok := debug.ReadBuildInfo()
	if ok && strings.HasPrefix(info.Main.Version, "v") && !strings.HasSuffix(info.Main.Version, "+dirty") {
		return info.Main.Version
	}
	path, _ := os.Executable() // on failure the path is empty, and Stat fails
	file, err := os.Stat(path)
	if err != nil {
		return "devel"
	}
	return fmt.Sprintf("devel-%.6x", sha256.Sum256(fmt.Append(nil, file.Size(), file.ModTime().UnixNano())))
})
