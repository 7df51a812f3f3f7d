package gate

import (
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/lockfile"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/engine/surface"
	"github.com/sentinel/sentinel/rules"
)

// excuse turns into notes the findings that lock accepts or sentinel.yaml waives.
func (g *Gate) excuse(lock *lockfile.Lock, found []finding.Finding) []finding.Finding {
	for i, f := range found {
		if reason, ok := lock.Servers[f.Server].Accepts(string(f.Rule), f.Path, f.Hash); ok && f.Severity == rules.Security {
			found[i] = f.Excused("accepted: " + redact.Known{}.Text(reason))
		} else if w, waived := g.waiverOf(f); waived {
			found[i] = f.Excused("waived: " + redact.Known{}.Text(w.Reason))
		}
	}
	return found
}

func (g *Gate) waiverOf(f finding.Finding) (project.Waiver, bool) {
	for _, w := range g.project.Settings.Waivers {
		if w.Rule == f.Rule && w.Server == f.Server && w.Path == f.Path && w.Hash == f.Hash && !w.Expired(time.Now()) {
			return w, true
		}
	}
	return project.Waiver{}, false
}

// idleSettings notes the entries of sentinel.yaml that have no effect.
func (g *Gate) idleSettings(surfaces map[string]surface.Surface, sightings []sighting) (notes []finding.Finding) {
	note := func(server, path string, line int, format string, args ...any) {
		f := finding.New(rules.IdleSetting, server, path, format, args...)
		f.Location = g.inProject(project.SettingsFile, line)
		notes = append(notes, f)
	}
	for _, w := range g.project.Settings.Waivers {
		holds := func(s surface.Surface) bool { return s.HashAt(tree.Pointer(w.Path)) == w.Hash }
		behindMask := func(s sighting) bool { return s.Name == w.Server && holds(s.raw) }
		switch s, seen := surfaces[w.Server]; {
		case w.Expired(time.Now()):
			note(w.Server, w.Path, w.Line, "the waiver of %s expired on %s", w.Rule, w.Expires.Format(time.DateOnly))
		// The text of another face is in no surface that is kept.
		case seen && w.Rule != rules.TwoFaces && !holds(s) && !slices.ContainsFunc(sightings, behindMask):
			note(w.Server, w.Path, w.Line, "the waiver of %s no longer applies: what it waived has changed", w.Rule)
		case !seen && g.project.Server(w.Server) == nil:
			note(w.Server, w.Path, w.Line, "the waiver of %s names a server that is not here", w.Rule)
		}
	}
	for _, u := range g.project.Unmatched() {
		note(u.Name, launchPath, u.Line, "sentinel.yaml has options for this server, but no config declares it")
	}
	return notes
}
