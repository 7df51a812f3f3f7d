package baseline

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/launch/pin"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/rules"
)

// The paths of the findings on what a server is, as opposed to what it declares.
const (
	LaunchPath = "/launch"
	PinPath    = "/pin"
)

// LaunchMismatch returns the finding on a server that is not in the lock, or is there with another launch. It returns
// nil if the launch is the locked one.
func LaunchMismatch(lock *lockfile.Lock, name string, launch clients.Launch) *finding.Finding {
	entry, locked := lock.Servers[name]
	if !locked {
		f := finding.New(rules.NotLocked, name, LaunchPath, "a new server")
		f.New = launch.String()
		f.Evidence, _, _ = strings.Cut(f.New, "\n")
		return &f
	}
	if entry.Launch.Equal(launch) {
		return nil
	}
	f := finding.New(rules.LaunchChanged, name, LaunchPath, "the launch differs from the approved one")
	f.Old = entry.Launch.String()
	f.New = launch.String()
	f.Evidence = strings.Join(changedFields(entry.Launch, launch), ", ")
	return &f
}

// changedFields returns the sorted names of the fields in which two launches differ.
func changedFields(old, new clients.Launch) []string {
	oldFields, newFields := maps.Collect(old.Fields()), maps.Collect(new.Fields())
	either := maps.Clone(oldFields)
	maps.Copy(either, newFields)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(either)), func(name string) bool {
		return oldFields[name] == newFields[name]
	})
}

// PinMismatch returns the finding on a server whose launch now resolves to other code than the lock pins. It returns
// nil if the code is the same, or if the server is not in the lock, which [LaunchMismatch] reports.
func PinMismatch(lock *lockfile.Lock, name string, resolved lockfile.Pin) *finding.Finding {
	entry, locked := lock.Servers[name]
	if !locked || entry.Pin.Equal(resolved) {
		return nil
	}
	message := "the code differs from the approved pin"
	switch {
	case entry.Pin.IsZero():
		message = "the code has no approved pin"
	case resolved.IsZero():
		message = "the code is no longer pinned"
	}
	f := finding.New(rules.CodeChanged, name, PinPath, "%s", message)
	f.Old = entry.Pin.String()
	f.New = resolved.String()
	f.Evidence = strings.ReplaceAll(cmp.Or(f.New, f.Old), "\n", "; ")
	return &f
}

// WithPin adds the pin to the finding on a new server, which has no [PinMismatch] to show its code. Any other finding
// is returned as it is.
func WithPin(f finding.Finding, p lockfile.Pin) finding.Finding {
	if f.Rule == rules.NotLocked && !p.IsZero() {
		f.New += "\n" + p.String()
	}
	return f
}

// RemovedFinding returns the finding on a locked server that is gone.
func RemovedFinding(name string, at finding.Location) finding.Finding {
	f := finding.New(rules.ServerRemoved, name, LaunchPath, "the server is gone")
	f.Location = at
	return f
}

// LauncherFiles returns the paths, among those given, of files such as .npmrc that can make a server's launcher run
// other code than its pin.
func LauncherFiles(p *project.Project, entry lockfile.Entry, paths []string) []string {
	dir := p.Root
	if entry.Launch.Dir != "" {
		dir = "" // the directory may depend on a variable, so it could be any
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !pin.SteeredBy(entry.Pin, path, dir)
	})
}

// LauncherFileFinding returns the finding on a change to one of a server's [LauncherFiles].
func LauncherFileFinding(p *project.Project, server, path string) finding.Finding {
	f := finding.New(rules.CodeChanged, server, PinPath,
		"this branch changes a file that can make the launcher run other code than the pin")
	f.Location = p.FileLocation(path, 1)
	f.Evidence = f.File
	return f
}
