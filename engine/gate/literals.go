package gate

import (
	"maps"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/rules"
)

// spelledOut returns the findings with the values that the hashes in a configured launch hide, so that the reviewer
// sees what would start. The result is for the reviewer's question alone, and must reach no report.
func (a *approval) spelledOut(found ...finding.Finding) []finding.Finding {
	shown := slices.Clone(found)
	for i, f := range shown {
		if s := a.project.Server(f.Server); s != nil && f.Path == baseline.LaunchPath {
			shown[i].New = strings.Replace(f.New, s.Launch.String(), s.DescribeForReview(f.Old), 1)
		}
	}
	return shown
}

// exposedLiterals notes each of the named servers for which the lock's file holds a value that should be hashed.
func (g *Gate) exposedLiterals(lock *lockfile.Lock, names []string) []finding.Finding {
	return g.literalNotes(lock, names, `the lock holds %s in clear or under a fast hash; run "sentinel approve"`)
}

// hashedLiterals notes the values that writing the lock takes out of its file.
func (g *Gate) hashedLiterals(lock *lockfile.Lock) []finding.Finding {
	names := slices.Collect(maps.Keys(lock.Exposed))
	return g.literalNotes(lock, names, "the lock was rewritten with a slow hash for %s; commit it")
}

func (g *Gate) literalNotes(lock *lockfile.Lock, names []string, format string) (notes []finding.Finding) {
	for _, name := range names {
		fields := lock.Exposed[name]
		if len(fields) == 0 {
			continue
		}
		f := finding.New(rules.ExposedLiteral, name, baseline.LaunchPath, format, strings.Join(fields, ", "))
		f.Location = g.project.Location(project.LockFile, lock.Line(name, ""))
		notes = append(notes, f)
	}
	return notes
}
