package checkout

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
)

// holdLauncherFiles keeps a server of inForce from starting if its launcher reads a file, such as .npmrc, that
// unreviewed commits have changed. Such a file can run any code under an unchanged lock.
func (r *review) holdLauncherFiles(inForce *project.Project, lock *lockfile.Lock) (found []finding.Finding) {
	for _, name := range slices.Sorted(maps.Keys(lock.Servers)) {
		s := inForce.Server(name)
		entry := lock.Servers[name]
		if s == nil || s.Disabled || entry.Pin.IsZero() {
			continue
		}
		for _, path := range r.unreviewedLauncherFiles(entry) {
			if f := baseline.LauncherFileFinding(r.project, name, path); !r.isAgreed(f) {
				found = append(found, f)
				s.Problem = ErrWaiting
				break
			}
		}
	}
	return found
}

// unreviewedLauncherFiles returns the files that an entry's launcher reads, and that differ between HEAD and
// every trusted commit.
func (r *review) unreviewedLauncherFiles(entry lockfile.Entry) []string {
	changed, _ := r.repo.changedSince(r.record.Commit)
	files := baseline.LauncherFiles(r.project, entry, changed)
	files = slices.DeleteFunc(files, func(path string) bool { return forOtherLauncher(path, entry) })
	for _, commit := range append(r.trustedCommits(), r.record.branch(r.repo.branch).Commit) {
		if len(files) == 0 {
			break
		}
		if changed, known := r.repo.changedSince(commit); known {
			files = slices.DeleteFunc(files, func(path string) bool { return !slices.Contains(changed, path) })
		}
	}
	return files
}

// forOtherLauncher reports whether a file is read only by pnpm or Bun, and the entry does not use that launcher.
// Commits to such files are frequent, and should not stop a server that npx starts.
func forOtherLauncher(path string, entry lockfile.Entry) bool {
	file := strings.ToLower(filepath.Base(path))
	line := strings.ToLower(entry.Launch.Command + " " + strings.Join(entry.Launch.Args, " "))
	hasVariable := strings.Contains(entry.Launch.Command, "${")
	for _, launcher := range []string{"pnp", "bun"} {
		if strings.HasPrefix(strings.TrimPrefix(file, "."), launcher) && !strings.Contains(path, "node_modules") {
			return !hasVariable && !strings.Contains(line, launcher)
		}
	}
	return false
}
