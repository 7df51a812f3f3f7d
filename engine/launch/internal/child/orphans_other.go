//go:build unix && !linux

package child

import "os"

func ownExecutable() (string, error) { return os.Executable() }

// These systems offer no portable way to adopt orphans, so only the program's
// process group is killed.

func adoptOrphans() {}

func children() []int { return nil }
