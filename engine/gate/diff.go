package gate

import (
	"maps"
	"slices"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/internal/hint"
)

// Diff classifies the change between two surface files or locks. It starts nothing.
func (g *Gate) Diff(oldPath, newPath string) (*finding.Report, error) {
	old, err := g.readStored(oldPath)
	if err != nil {
		return nil, err
	}
	new, err := g.readStored(newPath)
	if err != nil {
		return nil, err
	}
	r := &finding.Report{Incomplete: append(old.unfinished(), new.unfinished()...)}
	if !old.isLock || !new.isLock {
		if err := pair(old, new); err != nil {
			return nil, err
		}
	}
	r.Add(new.locate(g.under(new.Lock).Excuse(baseline.CompareLocks(old.Lock, new.Lock)))...)
	r.Checked = slices.Collect(maps.Keys(new.Servers))
	r.Sort()
	return r, nil
}

// pair gives the only server of each side one name, launch and pin, since a
// surface file has none of them.
func pair(old, new stored) error {
	if len(old.Servers) != 1 || len(new.Servers) != 1 {
		return hint.New("a surface file can be compared only with a lock of one server", `use "sentinel verify", or compare two locks`)
	}
	oldName, newName := slices.Collect(maps.Keys(old.Servers))[0], slices.Collect(maps.Keys(new.Servers))[0]
	was, is := old.Servers[oldName], new.Servers[newName]
	if was.Launch, was.Pin = is.Launch, is.Pin; old.isLock {
		newName = oldName
	}
	old.Servers, new.Servers = map[string]lockfile.Entry{newName: was}, map[string]lockfile.Entry{newName: is}
	return nil
}
