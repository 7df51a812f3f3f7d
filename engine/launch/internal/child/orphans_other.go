//go:build unix && !linux

package child

import "os"

func ownExecutable() (string, error) { return os.Executable() }

// These systems offer no portable way to adopt orphans, so the process group
// is the whole family.

func adoptOrphans() {}

func children() []int { return nil }
