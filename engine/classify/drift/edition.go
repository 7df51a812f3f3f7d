package drift

import (
	"crypto/sha256"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"sync"
)

// Edition identifies the rules of this build, so that a verdict of another build can be made again.
// The rules are code as much as data, so any other build counts as having other rules.
var Edition = sync.OnceValue(func() string {
	info, ok := debug.ReadBuildInfo()
	if ok && strings.HasPrefix(info.Main.Version, "v") && !strings.HasSuffix(info.Main.Version, "+dirty") {
		return info.Main.Version
	}
	// No commit names this build, so its file stands for it.
	path, _ := os.Executable() // Stat fails for none
	file, err := os.Stat(path)
	if err != nil {
		return "devel"
	}
	return fmt.Sprintf("devel-%.6x", sha256.Sum256(fmt.Append(nil, file.Size(), file.ModTime().UnixNano())))
})
