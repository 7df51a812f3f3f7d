// Package wrap moves the clients' servers into sentinel.yaml, behind the proxy, and back.
//
// Planning starts and writes nothing. What a plan would not preserve is reported as joined Refusals.
package wrap

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/git"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/internal/hint"
)

// PlanWrap plans to put the servers of the project that dir belongs to behind the proxy.
func PlanWrap(dir string) (*Plan, error) {
	p, err := project.Load(dir)
	if err != nil {
		return nil, err
	}
	if len(p.Servers) == 0 {
		return nil, hint.With(baseline.ErrNoServers, "add one to a client's config in the project, such as .mcp.json")
	}
	lock, err := baseline.ReadLock(p)
	if err != nil {
		return nil, err
	}
	plan, err := moveIn(p)
	if err == nil && plan.Changes != nil {
		plan.Notes = slices.Concat(plan.Notes, unserved(plan.result, lock), published(plan))
	}
	return plan, err
}

// published names the servers that leave a private file for one that is committed.
func published(plan *Plan) (notes []string) {
	ignored := func(file string) bool {
		_, err := git.Run(plan.result.Root, "check-ignore", "--quiet", "--", file)
		return err == nil
	}
	for _, m := range plan.Moves {
		if ignored(m.File) && !ignored(project.SettingsFile) {
			notes = append(notes, fmt.Sprintf("git ignores %s but not %s, which gets its entry for %s: read that before you commit it", m.File, project.SettingsFile, m.Server))
		}
	}
	return notes
}

// unserved says what clients have had so far, and will not get through the proxy.
func unserved(p *project.Project, lock *lockfile.Lock) (notes []string) {
	if lock == nil {
		return []string{"there is no " + project.LockFile + `: run "sentinel approve" to give the proxy one`}
	}
	var installed []string
	for _, s := range p.Servers {
		if s.Disabled {
			continue
		}
		if baseline.LaunchMismatch(lock, s.Name, s.Launch) != nil {
			notes = append(notes, fmt.Sprintf(`the proxy will not start %s until you run "sentinel approve"`, s.Name))
		}
		if slices.ContainsFunc(lock.Servers[s.Name].Pin.Packages, func(p lockfile.Package) bool { return p.Ecosystem != lockfile.OCI }) {
			installed = append(installed, s.Name)
		}
	}
	for _, f := range (baseline.Baseline{Project: p, Lock: lock}).NameCollisions() {
		notes = append(notes, f.Message)
	}
	if installed != nil {
		notes = append(notes, fmt.Sprintf("the proxy installs its own copy of %s: a server that keeps data beside its code starts without that, so give it a path elsewhere", strings.Join(installed, ", ")))
	}
	return notes
}
