package checkout

import (
	"slices"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/project"
)

// holdSettings returns a copy of the project in which each loosening that waits is undone, and the findings on those.
func (r *review) holdSettings() (*project.Project, []finding.Finding) {
	last := r.lastSettings()
	waiting := looserThanAll(r.project, last.Settings)
	if len(waiting) > 0 {
		trusted := append([]project.Settings{last.Settings}, r.trustedSettings()...)
		waiting = looserThanAll(r.project, trusted...)
		waiting = r.withoutOwnLoosenings(waiting, trusted)
	}
	waiting = slices.DeleteFunc(waiting, func(l policy.Loosening) bool { return r.isAgreed(baseline.LoosenedFinding(r.project, l)) })
	if len(waiting) == 0 {
		return r.project.Clone(), nil
	}
	var found []finding.Finding
	for _, l := range waiting {
		found = append(found, baseline.LoosenedFinding(r.project, l))
		r.waitingSettings = append(r.waitingSettings, l.Keys[0])
	}
	inForce, err := r.project.Revert(waiting, last.Settings)
	if err != nil { // the two do not fit together, as when a value of "config" has changed its type
		return last.Clone(), found
	}
	return inForce, found
}

// lastSettings returns the project under the settings that were last in force. Where the default branch
// has become stricter since, that counts too, or a branch could undo it before it had ever been in force here.
func (r *review) lastSettings() *project.Project {
	last := r.project
	if recorded := r.under(r.record.Settings); recorded != nil {
		last = recorded
	}
	if !r.movedOn() {
		return last
	}
	forked := r.settingsAt(r.repo.fork)
	if forked == nil {
		return last
	}
	tightened, err := last.Revert(last.LooserThan(forked.Settings), forked.Settings)
	if err != nil {
		return forked
	}
	return tightened
}

// trustedSettings returns those of the default branch, and those that were last in force on the current branch.
func (r *review) trustedSettings() (trusted []project.Settings) {
	versions := []*project.Project{r.under(r.record.branch(r.repo.branch).Settings)}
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

// withoutOwnLoosenings leaves those that are committed too, so that an edit beside one does not bring it in.
func (r *review) withoutOwnLoosenings(waiting []policy.Loosening, trusted []project.Settings) []policy.Loosening {
	if len(waiting) == 0 || !r.repo.editedByUser(project.SettingsFile) {
		return waiting
	}
	committed := r.settingsAt(r.repo.head)
	if committed == nil {
		return waiting
	}
	// What waited at the last review on this branch still does, if git has since left it uncommitted.
	waited := r.record.branch(r.repo.branch).Waiting
	inCommit := ofSameSettings(slices.Clone(waiting), looserThanAll(committed, trusted...))
	return slices.DeleteFunc(waiting, func(l policy.Loosening) bool {
		isCommitted := slices.ContainsFunc(inCommit, func(other policy.Loosening) bool { return other.Keys[0] == l.Keys[0] })
		return !isCommitted && !slices.Contains(waited, l.Keys[0])
	})
}

// looserThanAll returns the loosenings against the first of some settings that are loosenings against the others too.
func looserThanAll(p *project.Project, all ...project.Settings) []policy.Loosening {
	found := slices.DeleteFunc(p.LooserThan(all[0]), func(l policy.Loosening) bool { return len(l.Keys) == 0 })
	for _, other := range all[1:] {
		found = ofSameSettings(found, p.LooserThan(other))
	}
	return found
}

// ofSameSettings keeps each of found that loosens a setting which one of others loosens too.
func ofSameSettings(found, others []policy.Loosening) []policy.Loosening {
	return slices.DeleteFunc(found, func(l policy.Loosening) bool {
		return !slices.ContainsFunc(others, func(other policy.Loosening) bool {
			return len(other.Keys) > 0 && other.Keys[0] == l.Keys[0]
		})
	})
}

// settingsAt returns the project under the sentinel.yaml of a commit, or nil if that cannot be read.
func (r *review) settingsAt(commit string) *project.Project {
	text, err := r.repo.file(commit, project.SettingsFile)
	if err != nil {
		return nil
	}
	if len(text) == 0 {
		text = project.Settings{}.Text()
	}
	return r.under(string(text))
}

// under returns the project under other settings, or nil if there are none or they cannot be read.
func (r *review) under(settings string) *project.Project {
	if settings == "" {
		return nil
	}
	p, err := r.project.WithSettings([]byte(settings))
	if err != nil {
		return nil
	}
	return p
}
