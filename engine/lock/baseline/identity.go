package baseline

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project/clients"
	"github.com/sentinel/sentinel/rules"
)

// The paths of findings on what a server is, and not on what it declares.
const (
	LaunchPath = "/launch"
	PinPath    = "/pin"
)

// LaunchMismatch returns the finding on a launch that lock does not hold, or nil.
func LaunchMismatch(lock *lockfile.Lock, name string, launch clients.Launch) *finding.Finding {
	entry, locked := lock.Servers[name]
	if locked && entry.Launch.Equal(launch) {
		return nil
	}
	f := finding.New(rules.NotLocked, name, LaunchPath, "a new server")
	f.Evidence, _, _ = strings.Cut(launch.String(), "\n")
	if locked {
		f = finding.New(rules.LaunchChanged, name, LaunchPath, "the launch differs from the approved one")
		f.Evidence, f.Old = strings.Join(changedFields(entry.Launch, launch), ", "), entry.Launch.String()
	}
	f.New = launch.String()
	return &f
}

func changedFields(old, new clients.Launch) (names []string) {
	was, is := maps.Collect(old.Fields()), maps.Collect(new.Fields())
	either := maps.Clone(was)
	maps.Copy(either, is)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(either)), func(name string) bool { return was[name] == is[name] })
}

// PinMismatch returns the finding on a pin that is not the locked one, or nil. A server that is not locked has none.
func PinMismatch(lock *lockfile.Lock, name string, now lockfile.Pin) *finding.Finding {
	entry, locked := lock.Servers[name]
	if !locked || entry.Pin.Equal(now) {
		return nil
	}
	what := "the code differs from the approved pin"
	switch {
	case entry.Pin.IsZero():
		what = "the code has no approved pin"
	case now.IsZero():
		what = "the code is no longer pinned"
	}
	f := finding.New(rules.CodeChanged, name, PinPath, "%s", what)
	f.Old, f.New = entry.Pin.String(), now.String()
	f.Evidence = strings.ReplaceAll(cmp.Or(f.New, f.Old), "\n", "; ")
	return &f
}
