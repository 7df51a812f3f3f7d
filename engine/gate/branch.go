package gate

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/lockfile"
	"github.com/sentinel/sentinel/engine/internal/project"
	"github.com/sentinel/sentinel/engine/internal/terms"
	"github.com/sentinel/sentinel/engine/internal/tree"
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
		return nil, terms.ErrNoLock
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

// lockChanges classifies a branch's lock. A contributor can write an acceptance
// as easily as anything else, so the branch's own are shown and not honoured.
func (g *Gate) lockChanges(base *revision, lock *lockfile.Lock) []finding.Finding {
	found := g.under(base.lock).Excuse(compareLocks(base.lock, lock))
	for name, entry := range lock.Servers {
		was := base.lock.Servers[name]
		for _, a := range entry.Accepted {
			i := slices.IndexFunc(found, func(f finding.Finding) bool {
				return f.Server == name && string(f.Rule) == a.Rule && f.Path == a.Path && f.Hash == a.Hash
			})
			switch {
			case i >= 0 && found[i].Severity == rules.Security:
				found[i].Message += " (this branch accepts it: " + a.Reason + ")"
			case i < 0 && !carriedOver(a, was, entry):
				f := finding.New(rules.GateLoosened, name, a.Path, "the lock accepts %s, which no change in this branch brings", a.Rule)
				f.Evidence = a.Reason
				found = append(found, f)
			}
		}
		if was.Resources && !entry.Resources {
			found = append(found, finding.New(rules.GateLoosened, name, "/resources", "concrete resources are no longer locked"))
		}
	}
	g.locate(found, lock)
	return found
}

// carriedOver reports whether the base has an acceptance too, or had it for
// text that an edit beside its evidence has turned into what is now locked.
func carriedOver(a lockfile.Acceptance, was, is lockfile.Entry) bool {
	return slices.ContainsFunc(was.Accepted, func(b lockfile.Acceptance) bool {
		return a.Rule == b.Rule && a.Path == b.Path && (a.Hash == b.Hash || a.Hash == is.Surface.HashAt(tree.Pointer(a.Path)))
	})
}

func (g *Gate) loosened(base *revision) (found []finding.Finding) {
	for _, l := range base.branch.Settings.LooserThan(base.project.Settings) {
		f := finding.New(rules.GateLoosened, l.Server, l.Path, "%s", l.What)
		f.Evidence, f.Location = l.Detail, g.project.InProject(project.SettingsFile, max(1, l.Line))
		found = append(found, f)
	}
	for _, source := range base.branch.Monitors {
		if was, _ := base.file(source.File); !source.External && !bytes.Contains(was, []byte("--monitor")) { // a file that it cannot read had none
			found = append(found, terms.Monitoring(g.project, rules.GateLoosened, source))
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
		dir := g.project.Root
		if entry.Launch.Dir != "" {
			dir = "" // it may take a variable to tell
		}
		if i := slices.IndexFunc(changed, func(path string) bool { return entry.Pin.SteeredBy(path, dir) }); i >= 0 && g.project.Server(name) != nil {
			f := finding.New(rules.CodeChanged, name, terms.PinPath, "this branch changes a file that can make the launcher run other code than the pin")
			f.Location = g.project.InFile(changed[i], 1)
			f.Evidence = f.File
			found[name] = f
		}
	}
	return found, nil
}

// objections returns what keeps a branch from passing whatever its servers say
// today: its lock could approve a launch or a text for use after the merge.
func (g *Gate) objections(lock *lockfile.Lock) []finding.Finding {
	found := slices.DeleteFunc(g.lockChanges(g.base, lock), func(f finding.Finding) bool { return f.Severity < rules.Security })
	for _, f := range g.loosened(g.base) {
		found = append(found, f.Excused("not in force until it is merged"))
	}
	return found
}
