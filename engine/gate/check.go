package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sentinel/sentinel/engine/classify/drift"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// Check audits the targets together, or with none every configured server. A
// directory stands for the .json files below it, and a lock for its servers.
func (g *Gate) Check(ctx context.Context, targets []Target) (*finding.Report, error) {
	servers, files, err := resolveTargets(g.project, targets)
	if err != nil {
		return nil, err
	}
	lock, err := g.lockFor(servers...)
	if err != nil {
		return nil, err
	}
	r := g.newRun()
	observed := r.observe(ctx, lock, r.admit(lock, servers...))
	surfaces := baseline.SurfacesOf(lockfile.New(), observed)
	fileOf := map[string]surfaceFile{}
	for _, file := range files {
		for name, entry := range file.lock.Servers {
			surfaces[name] = entry.Surface
			fileOf[name] = file
			r.report.Checked = append(r.report.Checked, name)
		}
		r.report.Incomplete = append(r.report.Incomplete, file.partialLists()...)
	}
	if name, ok := firstDuplicate(r.report.Checked); ok {
		return nil, fmt.Errorf("two targets hold a server named %q: check them one at a time", name)
	}
	r.report.Add(audit(baselineOf(g.project, cmp.Or(lock, lockfile.New())), surfaces, observed, fileOf)...)
	r.report.Add(idleSettings(g.project, surfaces, observed)...)
	report := r.finish()
	if len(servers) > 0 { // a file is evidence already
		record(ctx, g.opts, r.ledgerEntries(evidence.CheckCommand, nil, observed))
	}
	return report, nil
}

// audit judges surfaces by themselves. The findings on a server are excused by, and located in, the file that fileOf
// gives for it, or else the baseline.
func audit(
	b baseline.Baseline, surfaces map[string]surface.Surface,
	observed []baseline.Observation, fileOf map[string]surfaceFile,
) []finding.Finding {
	classifier := drift.NewClassifier(surfaces)
	found := classifier.AuditAll()
	var changes []finding.Finding // decide whether an acceptance still holds
	for _, o := range observed {
		varying := o.VaryingFindings()
		found = append(found, varying...)
		if entry := b.Lock.Servers[o.Name]; len(entry.Accepted) > 0 {
			changes = slices.Concat(changes, classifier.Compare(o.Name, entry.Surface), varying)
		}
	}
	var judged []finding.Finding
	for _, f := range found {
		one := []finding.Finding{f}
		if file, ok := fileOf[f.Server]; ok {
			file.locate(one)
			one = baselineOf(b.Project, file.lock).Excuse(one)
		} else {
			one = b.ExcuseAudit(one, changes)
			locate(b.Project, b.Lock, one)
		}
		judged = append(judged, one...)
	}
	return judged
}

func firstDuplicate(names []string) (name string, ok bool) {
	sorted := slices.Sorted(slices.Values(names))
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] {
			return sorted[i], true
		}
	}
	return "", false
}
