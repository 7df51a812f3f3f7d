package gate

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/rules"
)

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
	base, err := g.base.forkPoint()
	if err != nil {
		return nil, err
	}
	if lock == nil && len(base.lock.Servers) == 0 {
		return nil, baseline.ErrNoLock
	}
	lock = cmp.Or(lock, lockfile.New())
	r := &finding.Report{Checked: slices.Collect(maps.Keys(lock.Servers))}
	r.Add(g.lockChanges(base, lock)...)
	r.Add(g.loosened(base)...)
	steered, err := g.steered()
	if err != nil {
		return nil, err
	}
	r.Add(slices.Collect(maps.Values(steered))...)
	r.Sort()
	return r, nil
}

func (g *Gate) lockChanges(base *revision, lock *lockfile.Lock) []finding.Finding {
	found := g.under(base.lock).BranchChanges(lock)
	g.locate(found, lock)
	return found
}

func (g *Gate) loosened(base *revision) (found []finding.Finding) {
	for _, l := range base.branch.LooserThan(base.project.Settings) {
		found = append(found, baseline.LoosenedFinding(g.project, l))
	}
	for _, source := range base.branch.MonitorProxies {
		if was, _ := base.file(source.File); !source.External && !bytes.Contains(was, []byte("--monitor")) { // a file that it cannot read had none
			found = append(found, baseline.MonitorModeFinding(g.project, rules.GateLoosened, source))
		}
	}
	return found
}

// steered returns a finding for each pinned server whose launcher reads a file
// that the branch's commits change. Such a file can run code under an unchanged pin.
func (g *Gate) steered() (map[string]finding.Finding, error) {
	found := map[string]finding.Finding{}
	if g.base == nil {
		return found, nil
	}
	changed, err := g.base.changed()
	if err != nil {
		return nil, err
	}
	for name, entry := range g.base.lock.Servers {
		files := baseline.LauncherFiles(g.project, entry, changed)
		if len(files) > 0 && g.project.Server(name) != nil {
			found[name] = baseline.LauncherFileFinding(g.project, name, files[0])
		}
	}
	return found, nil
}

// objections returns what keeps a branch from passing whatever its servers say
// today: its lock could approve a launch or a text for use after the merge.
func (g *Gate) objections(lock *lockfile.Lock) []finding.Finding {
	found := slices.DeleteFunc(g.lockChanges(g.base, lock), func(f finding.Finding) bool { return f.Severity < rules.Security })
	for _, f := range g.loosened(g.base) {
		found = append(found, f.Excused(finding.Pending, "not in force until it is merged"))
	}
	return found
}
