package gate

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
)

// Check audits the targets together, or with none every configured server. A
// directory stands for the .json files below it, and a lock for its servers.
func (g *Gate) Check(ctx context.Context, targets []Target) (*finding.Report, error) {
	servers, files, err := g.gather(targets)
	if err != nil {
		return nil, err
	}
	r := new(finding.Report)
	seen, lock, err := g.visit(ctx, r, servers)
	if err != nil {
		return nil, err
	}
	surfaces := baseline.SurfacesOf(lockfile.New(), seen)
	fileOf := map[string]stored{}
	for _, f := range files {
		for name, entry := range f.Servers {
			surfaces[name], fileOf[name] = entry.Surface, f
			r.Checked = append(r.Checked, name)
		}
		r.Incomplete = append(r.Incomplete, f.unfinished()...)
	}
	slices.Sort(r.Checked)
	for i := 1; i < len(r.Checked); i++ {
		if r.Checked[i] == r.Checked[i-1] {
			return nil, fmt.Errorf("two targets hold a server named %q: check them one at a time", r.Checked[i])
		}
	}
	catalogue := drift.NewClassifier(surfaces)
	found := catalogue.AuditAll()
	var changes []finding.Finding // which say whether an acceptance lasts
	for _, s := range seen {
		varying := s.VaryingFindings()
		found = append(found, varying...)
		if entry := lock.Servers[s.Name]; len(entry.Accepted) > 0 {
			changes = slices.Concat(changes, catalogue.Compare(s.Name, entry.Surface), varying)
		}
	}
	for i := range found {
		one := found[i : i+1]
		if f, ok := fileOf[found[i].Server]; ok {
			g.under(f.Lock).Excuse(f.locate(one))
		} else {
			g.locate(g.under(lock).ExcuseAudit(one, changes), lock)
		}
	}
	r.Add(found...)
	r.Add(g.idleSettings(surfaces, seen)...)
	if g.conclude(r); len(servers) > 0 { // a file is evidence already
		g.record("check", r, seen)
	}
	return r, nil
}

func (g *Gate) gather(targets []Target) (servers []*project.Server, files []stored, err error) {
	if len(targets) == 0 {
		return g.project.Servers, nil, nil
	}
	var paths []string
	for _, t := range targets {
		s, err := g.server(t)
		if err != nil {
			return nil, nil, err
		}
		if s == nil {
			below, err := surfaceFiles(t.Name)
			if err != nil {
				return nil, nil, err
			}
			paths = append(paths, below...)
		} else if !slices.Contains(servers, s) {
			servers = append(servers, s)
		}
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		f, err := g.readStored(path)
		if err != nil {
			return nil, nil, err
		}
		files = append(files, f)
	}
	return servers, files, nil
}

func surfaceFiles(path string) (paths []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{filepath.Clean(path)}, err
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && filepath.Ext(name) == ".json" {
			paths = append(paths, filepath.Join(path, name))
		}
		return err
	})
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s holds no .json file", path)
	}
	return paths, err
}
