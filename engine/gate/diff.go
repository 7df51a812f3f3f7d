package gate

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/internal/hint"
)

// Diff classifies the change between two surface files or locks. It starts nothing.
func (g *Gate) Diff(oldPath, newPath string) (*finding.Report, error) {
	old, err := readSurfaceFile(g.project, oldPath)
	if err != nil {
		return nil, err
	}
	new, err := readSurfaceFile(g.project, newPath)
	if err != nil {
		return nil, err
	}
	report := &finding.Report{Incomplete: append(old.partialLists(), new.partialLists()...)}
	if !old.isLock || !new.isLock {
		if err := pairOnlyServers(old, new); err != nil {
			return nil, err
		}
	}
	found := baselineOf(g.project, new.lock).Excuse(baseline.CompareLocks(old.lock, new.lock))
	new.locate(found)
	report.Add(found...)
	report.Checked = slices.Collect(maps.Keys(new.lock.Servers))
	report.Sort()
	return report, nil
}

// pairOnlyServers gives the only server of each side one name, launch and pin, since a
// surface file has none of them.
func pairOnlyServers(old, new surfaceFile) error {
	if len(old.lock.Servers) != 1 || len(new.lock.Servers) != 1 {
		return hint.New("a surface file can be compared only with a lock of one server",
			`use "sentinel verify", or compare two locks`)
	}
	oldName, oldEntry := onlyServer(old.lock)
	name, newEntry := onlyServer(new.lock)
	if old.isLock {
		name = oldName
	}
	oldEntry.Launch = newEntry.Launch
	oldEntry.Pin = newEntry.Pin
	old.lock.Servers = map[string]lockfile.Entry{name: oldEntry}
	new.lock.Servers = map[string]lockfile.Entry{name: newEntry}
	return nil
}

func onlyServer(lock *lockfile.Lock) (string, lockfile.Entry) {
	name := slices.Collect(maps.Keys(lock.Servers))[0]
	return name, lock.Servers[name]
}

// DiffBase classifies what the working tree's branch changes in the lock and
// loosens in sentinel.yaml, since it left Options.Base. It starts nothing.
func (g *Gate) DiffBase() (*finding.Report, error) {
	if g.base == nil {
		return nil, errors.New("no base revision was given")
	}
	lock, err := g.lock()
	if err != nil {
		return nil, err
	}
	fork, err := g.base.forkPoint()
	if err != nil {
		return nil, err
	}
	if lock == nil && len(fork.lock.Servers) == 0 {
		return nil, baseline.ErrNoLock
	}
	lock = cmp.Or(lock, lockfile.New())
	launcherChanges, err := g.base.launcherChanges()
	if err != nil {
		return nil, err
	}
	report := &finding.Report{Checked: slices.Collect(maps.Keys(lock.Servers))}
	report.Add(fork.lockChanges(g.project, lock)...)
	report.Add(fork.looserSettings(g.project)...)
	report.Add(slices.Collect(maps.Values(launcherChanges))...)
	report.Sort()
	return report, nil
}
