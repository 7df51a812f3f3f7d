package checkout

import (
	"slices"

	"github.com/sentinel/sentinel/engine/enforce/draft"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/project"
)

// holdSettings returns a copy of the project in which each loosening that waits is undone. It also returns a
// finding for each of those loosenings.
func (r *review) holdSettings() (*project.Project, []finding.Finding) {
	last := r.lastSettings()
	waiting := r.looserThanAll(r.project, last.Settings)
	if len(waiting) > 0 {
		trusted := append([]project.Settings{last.Settings}, r.trustedSettings()...)
		waiting = r.looserThanAll(r.project, trusted...)
		waiting = r.withoutOwnLoosenings(waiting, trusted)
	}
	waiting = slices.DeleteFunc(waiting, func(l policy.Loosening) bool {
		return r.isAgreed(baseline.LoosenedFinding(r.project, l))
	})
	if len(waiting) == 0 {
		return r.project.Clone(), nil
	}
	var found []finding.Finding
	for _, l := range waiting {
		found = append(found, baseline.LoosenedFinding(r.project, l))
		r.waitingSettings = append(r.waitingSettings, l.Keys[0])
	}
	inForce, err := r.project.Revert(waiting, last.Settings, r.lockedTools())
	if err != nil {
		// The old and new settings cannot be mixed, as when a value under "config" has changed its type.
		return last.Clone(), found
	}
	return inForce, found
}

// lastSettings returns the project with the settings that were last in force, made stricter wherever the default
// branch has since become stricter. Otherwise a branch could undo such a change before it was ever in force here.
func (r *review) lastSettings() *project.Project {
	last := r.project
	if recorded := r.withSettings(r.record.Settings); recorded != nil {
		last = recorded
	}
	if !r.forkHasAdvanced() {
		return last
	}
	forked := r.settingsAt(r.repo.fork)
	if forked == nil {
		return last
	}
	locked := r.lockedTools()
	tightened, err := last.Revert(last.LooserThan(forked.Settings, locked), forked.Settings, locked)
	if err != nil {
		return forked
	}
	return tightened
}

// trustedSettings returns the settings of the default branch, and the settings that were last in force on the
// current branch.
func (r *review) trustedSettings() (trusted []project.Settings) {
	versions := []*project.Project{r.withSettings(r.record.branch(r.repo.branch).Settings)}
	for _, commit := range r.trustedCommits() {
		versions = append(versions, r.settingsAt(commit))
	}
	for _, p := range versions {
		if p != nil {
			trusted = append(trusted, p.Settings)
		}
	}
	return trusted
}

// withoutOwnLoosenings removes from waiting the loosenings that are the user's own uncommitted edit. A loosening
// that HEAD has too keeps waiting, so that an edit elsewhere in the file does not bring it into force.
func (r *review) withoutOwnLoosenings(waiting []policy.Loosening, trusted []project.Settings) []policy.Loosening {
	isEdited := func(l policy.Loosening) bool { return r.repo.editedByUser(r.project.Settings.FileOf(l.Keys[0])) }
	if !slices.ContainsFunc(waiting, isEdited) {
		return waiting
	}
	committed := r.settingsAt(r.repo.head)
	if committed == nil {
		return waiting
	}
	// A setting that waited at the last review of this branch keeps waiting, even if git has since uncommitted it.
	waited := r.record.branch(r.repo.branch).Waiting
	inCommit := r.looserThanAll(committed, trusted...)
	return slices.DeleteFunc(waiting, func(l policy.Loosening) bool {
		return isEdited(l) && !loosensSameSetting(inCommit, l) && !slices.Contains(waited, l.Keys[0])
	})
}

// looserThanAll returns the settings in which a project is looser than every one of the given versions. Each
// loosening describes the difference from the first version, and has at least one key.
func (r *review) looserThanAll(p *project.Project, versions ...project.Settings) []policy.Loosening {
	locked := r.lockedTools()
	found := p.LooserThan(versions[0], locked)
	found = slices.DeleteFunc(found, func(l policy.Loosening) bool { return len(l.Keys) == 0 })
	for _, version := range versions[1:] {
		others := p.LooserThan(version, locked)
		found = slices.DeleteFunc(found, func(l policy.Loosening) bool { return !loosensSameSetting(others, l) })
	}
	return found
}

// loosensSameSetting reports whether one of others is about the same setting as l.
func loosensSameSetting(others []policy.Loosening, l policy.Loosening) bool {
	return slices.ContainsFunc(others, func(other policy.Loosening) bool {
		return len(other.Keys) > 0 && other.Keys[0] == l.Keys[0]
	})
}

func (r *review) lockedTools() []draft.Tool {
	return baseline.Baseline{Project: r.project, Lock: r.lock}.ServedTools()
}

// settingsAt returns the project with the settings of a commit, or nil if those cannot be read.
func (r *review) settingsAt(commit string) *project.Project {
	p, err := r.project.WithSettingsFrom(func(name string) ([]byte, error) { return r.repo.file(commit, name) })
	if err != nil {
		return nil
	}
	return p
}

// withSettings returns the project with another text of sentinel.yaml, or nil if the text is empty or invalid.
func (r *review) withSettings(settings string) *project.Project {
	if settings == "" {
		return nil
	}
	p, err := r.project.WithSettings([]byte(settings))
	if err != nil {
		return nil
	}
	return p
}
