package wrap

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/git"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
)

// noteUnserved notes what clients have had so far, and will not get through the proxy.
func (p *Plan) noteUnserved(lock *lockfile.Lock) {
	if lock == nil {
		p.addNote(`there is no %s: run "sentinel approve" to give the proxy one`, project.LockFile)
		return
	}
	isInstalled := func(pkg lockfile.Package) bool { return pkg.Ecosystem != lockfile.OCI }
	var installed []string
	for _, s := range p.result.Servers {
		if s.Disabled {
			continue
		}
		if baseline.LaunchMismatch(lock, s.Name, s.Launch) != nil {
			p.addNote(`the proxy will not start %s until you run "sentinel approve"`, s.Name)
		}
		if slices.ContainsFunc(lock.Servers[s.Name].Pin.Packages, isInstalled) {
			installed = append(installed, s.Name)
		}
	}
	for _, f := range (baseline.Baseline{Project: p.result, Lock: lock}).NameCollisions() {
		p.addNote("%s", f.Message)
	}
	if installed != nil {
		p.addNote("the proxy installs its own copy of %s: a server that keeps data beside its code starts "+
			"without that, so give it a path elsewhere", strings.Join(installed, ", "))
	}
}

// notePublished notes the servers that leave a file which git ignores for one that is committed.
func (p *Plan) notePublished() {
	isIgnored := func(file string) bool {
		_, err := git.Run(p.result.Root, "check-ignore", "--quiet", "--", file)
		return err == nil
	}
	for _, m := range p.Moves {
		if isIgnored(m.File) && !isIgnored(project.SettingsFile) {
			p.addNote("git ignores %s but not %s, which gets its entry for %s: read that before you commit it",
				m.File, project.SettingsFile, m.Server)
		}
	}
}

// noteLeftInSettings notes what unwrapping leaves in sentinel.yaml, where it has no effect without the proxy.
// inClients holds the entries of the clients' files, by name.
func (p *Plan) noteLeftInSettings(inClients map[string][]entry) {
	for _, s := range p.result.Servers {
		if inClients[s.Name] == nil && !s.Disabled && s.Declared.Surface == "" {
			p.addNote("%s stays in %s, where no client reaches it", s.Name, project.SettingsFile)
		} else if s.Exposure.HasFilter() || s.Exposure.Prefix != "" {
			p.addNote("%s keeps a filter or a prefix in %s, which only the proxy applies", s.Name, project.SettingsFile)
		}
	}
}
