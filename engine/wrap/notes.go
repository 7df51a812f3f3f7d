package wrap

import (
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/project"
)

// noteEntry notes what changes for the client of an entry that has been wrapped.
func (p *Plan) noteEntry(e entry, s *project.Server) {
	if e.client.InContainer {
		p.addNote("with %s, the proxy starts inside the container, so install sentinel there", e.file.Name)
	}
	if e.node.Get("sandboxEnabled").Value.Bool(false) {
		p.addNote("the sandbox of %s now holds its proxy too: let it write to Sentinel's state directory", e.name)
	}
	if s.Exposure.Prefix != "" {
		p.addNote("the tools of %s get the prefix %q from %s: remove it there to keep their names",
			s.Name, s.Exposure.Prefix, project.SettingsFile)
	}
}

// noteServing notes what clients have had so far, and will not get through the proxy.
func (p *Plan) noteServing(lock *lockfile.Lock) {
	if p.result.HasSharedProxy {
		p.addNote(`a client also starts a plain "sentinel proxy", which lists every tool again: remove that entry`)
	}
	if lock == nil {
		p.addNote(`there is no %s: run "sentinel approve" to give the proxy one`, project.LockFile)
		return
	}
	isInstalled := func(pkg lockfile.Package) bool { return pkg.Ecosystem != lockfile.OCI }
	var installed []string
	for _, s := range p.result.Servers {
		if !s.IsWrapped() {
			continue
		}
		if baseline.LaunchMismatch(lock, s.Name, s.Launch) != nil {
			p.addNote(`the proxy will not start %s until you run "sentinel approve"`, s.Name)
		}
		if slices.ContainsFunc(lock.Servers[s.Name].Pin.Packages, isInstalled) {
			installed = append(installed, s.Name)
		}
	}
	if installed != nil {
		p.addNote("the proxy installs its own copy of %s: a server that keeps data beside its code starts "+
			"without that, so give it a path elsewhere", strings.Join(installed, ", "))
	}
}

// noteLeftInSettings notes what unwrapping leaves in sentinel.yaml, where it has no effect without the proxy.
func (p *Plan) noteLeftInSettings() {
	for _, s := range p.result.Servers {
		inClient := s.Sources[len(s.Sources)-1].File != project.SettingsFile
		if !inClient && !s.Disabled && s.Declared.Surface == "" {
			p.addNote("%s stays in %s, where no client reaches it", s.Name, project.SettingsFile)
		} else if s.Exposure.HasFilter() || s.Exposure.Prefix != "" {
			p.addNote("%s keeps a filter or a prefix in %s, which only the proxy applies", s.Name, project.SettingsFile)
		}
	}
}
