package launch

import (
	"context"

	"github.com/sentinel/sentinel/engine/launch/internal/child"
	"github.com/sentinel/sentinel/engine/launch/pin"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
)

// Code is what a server's command line says about the packages that it fetches. It is the part of [pin.CommandLine]
// that runs nothing, and so needs no approval.
type Code interface {
	// Unpinned says why some or all of the code cannot be pinned, or is "".
	Unpinned() string
	// Floats reports whether a new release would change what a client runs.
	Floats() bool
	// IsInstalled reports whether the launcher will fetch no package of a server's pin, since it has the pinned bytes.
	IsInstalled(server string, p lockfile.Pin) bool
	// Written returns the arguments as the config gives them.
	Written() []string
	// Args returns the arguments with each package at its version in the pin.
	Args(lockfile.Pin) []string
	// Moved is like Args, but leaves a version that floats as it is written.
	Moved(lockfile.Pin) []string
}

// ReadCode reads a server's command line. It starts nothing.
func ReadCode(server *project.Server) (Code, error) {
	expansion, err := server.Expand()
	if err != nil {
		return nil, err
	}
	return readCommand(expansion), nil
}

// Resolve asks the registries which code the server's launch stands for, and runs none of that code. If it is the code
// that is already approved, the approved pin is returned unchanged.
func Resolve(ctx context.Context, server *project.Server, approval Approval, aim pin.Aim) (lockfile.Pin, error) {
	expansion, err := approval.expand(server)
	if err != nil {
		return lockfile.Pin{}, err
	}
	return readCommand(expansion).Resolve(ctx, approval.pinOf(server), aim)
}

func readCommand(expansion *project.Expansion) *pin.CommandLine {
	line := child.Command(expansion.Command)
	return pin.Read(line, expansion.Inherited, func(text string) string { return expansion.Redact(text) })
}
