package checkout

import (
	"maps"
	"slices"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/rules"
)

// entries returns the working tree's lock. If there is no lock, the proxy starts whatever the project's configs
// declare, so entries returns a lock that is made of those launches.
func (r *review) entries() *lockfile.Lock {
	if r.lock != nil {
		return r.lock
	}
	declared := lockfile.New()
	for _, s := range r.project.Servers {
		if !s.Disabled && !s.Sources[0].External {
			declared.Servers[s.Name] = lockfile.Entry{Launch: s.Launch}
		}
	}
	return declared
}

// entriesAt is like entries, for a commit. It returns nil if the commit's lock or configs cannot be read.
func (r *review) entriesAt(commit string) *lockfile.Lock {
	if r.lock == nil {
		return r.declaredAt(commit)
	}
	text, err := r.repo.file(commit, project.LockFile)
	if err != nil {
		return nil
	}
	if text == nil {
		return lockfile.New()
	}
	lock, _ := lockfile.Parse(project.LockFile, text) // nil if it is damaged
	return lock
}

// declaredAt returns a lock of the working tree's launches that a commit's configs declare too.
func (r *review) declaredAt(commit string) *lockfile.Lock {
	declared := r.entries()
	for name := range declared.Servers {
		s := r.project.Server(name)
		text, err := r.repo.file(commit, s.Sources[0].File)
		if err != nil {
			return nil
		}
		if !s.DeclaredIn(text) {
			delete(declared.Servers, name)
		}
	}
	return declared
}

// holdEntries returns the lock that is in force, and the findings on the entries that wait. In that lock, each
// entry that waits is replaced by its earlier version, or left out if it has none. holdEntries also gives the
// servers of inForce the matching launches.
func (r *review) holdEntries(inForce *project.Project) (*lockfile.Lock, []finding.Finding) {
	current := r.entries()
	unknown := slices.DeleteFunc(r.record.unknown(current), func(name string) bool {
		return slices.Contains(r.approved, name)
	})
	if len(unknown) == 0 {
		return current, nil
	}
	trusted := []*lockfile.Lock{r.record.lastLock()}
	for _, commit := range r.trustedCommits() {
		if lock := r.entriesAt(commit); lock != nil {
			trusted = append(trusted, lock)
		}
	}
	waiting := riskyEntries(inForce, current, unknown, trusted)
	// A person edits a lock only through approve, so an entry that is merely uncommitted came from elsewhere.
	if r.lock == nil {
		r.dropOwnLaunches(waiting, inForce, trusted)
	}
	maps.DeleteFunc(waiting, func(_ string, found []finding.Finding) bool { return r.isAgreed(found...) })
	if len(waiting) == 0 {
		return current, nil
	}

	held := &lockfile.Lock{Servers: maps.Clone(current.Servers)}
	earlier := r.earlierEntries()
	var found []finding.Finding
	for _, name := range slices.Sorted(maps.Keys(waiting)) {
		found = append(found, waiting[name]...)
		entry, known := earlier[name]
		if known {
			held.Servers[name] = entry
		} else {
			delete(held.Servers, name)
		}
		restoreLaunch(inForce.Server(name), entry, known)
	}
	return held, found
}

// findingsByServer maps the name of a server to the findings on its entry.
type findingsByServer map[string][]finding.Finding

// riskyEntries returns the named entries of a lock that have a SECURITY or IDENTITY finding against every one of
// the trusted locks. For each such entry it returns all the findings against the first trusted lock.
func riskyEntries(p *project.Project, lock *lockfile.Lock, names []string, trusted []*lockfile.Lock) findingsByServer {
	risky := findingsByServer{}
	for _, name := range names {
		risky[name] = nil
	}
	for _, base := range trusted {
		if len(risky) == 0 {
			break
		}
		changes := baseline.Baseline{Project: p, Lock: base}.BranchChanges(lock)
		for name, earlier := range risky {
			found := slices.DeleteFunc(slices.Clone(changes), func(f finding.Finding) bool { return f.Server != name })
			if finding.Worst(found) < rules.Security {
				delete(risky, name)
			} else if earlier == nil {
				risky[name] = found
			}
		}
	}
	return risky
}

// dropOwnLaunches deletes from waiting the launches that the user has edited. A launch stays if its committed
// version would wait too, since a small edit is no review of the rest.
func (r *review) dropOwnLaunches(waiting findingsByServer, p *project.Project, trusted []*lockfile.Lock) {
	edited := slices.DeleteFunc(slices.Collect(maps.Keys(waiting)), func(name string) bool {
		return !r.repo.editedByUser(r.project.Server(name).Sources[0].File)
	})
	if len(edited) == 0 {
		return
	}
	committed := r.declaredAt(r.repo.head)
	if committed == nil {
		return
	}
	committedWaiting := riskyEntries(p, committed, r.record.unknown(committed), trusted)
	for _, name := range edited {
		if committedWaiting[name] == nil {
			delete(waiting, name)
		}
	}
}

// earlierEntries returns the entries to use in place of those that wait. They are the entries that were last in
// force, updated from the default branch if the working tree has newer commits of it.
func (r *review) earlierEntries() map[string]lockfile.Entry {
	entries := maps.Clone(r.record.lastLock().Servers)
	if len(r.repo.tips) == 0 || !r.forkHasAdvanced() {
		return entries
	}
	if forked := r.entriesAt(r.repo.fork); forked != nil {
		maps.Copy(entries, forked.Servers)
	}
	return entries
}

// restoreLaunch gives a configured server the launch of its earlier entry, or else keeps it from starting.
func restoreLaunch(s *project.Server, earlier lockfile.Entry, known bool) {
	if s == nil || known && s.Launch.Equal(earlier.Launch) {
		return
	}
	if known {
		if restored := s.WithLaunch(earlier.Launch); restored != nil {
			*s = *restored
			return
		}
	}
	s.Problem = ErrWaiting
}
