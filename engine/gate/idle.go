package gate

import (
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/rules"
)

// idleSettings notes the entries of sentinel.yaml that have no effect.
func (g *Gate) idleSettings(surfaces map[string]surface.Surface, sightings []baseline.Observation) (notes []finding.Finding) {
	note := func(server, path string, line int, format string, args ...any) {
		f := finding.New(rules.IdleSetting, server, path, format, args...)
		f.Location = g.project.Location(project.SettingsFile, line)
		notes = append(notes, f)
	}
	for _, w := range g.project.Settings.Waivers {
		holds := func(s surface.Surface) bool { return s.HashAt(tree.Pointer(w.Path)) == w.Hash }
		behindMask := func(s baseline.Observation) bool { return s.Name == w.Server && holds(s.Raw) }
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
		note(u.Name, baseline.LaunchPath, u.Line, "sentinel.yaml has options for this server, but no config declares it")
	}
	return notes
}

// voidFilters reads the working tree's own filters, also under a base, so that a branch can correct one.
func (g *Gate) voidFilters(lock *lockfile.Lock, names []string, seen []baseline.Observation) []finding.Finding {
	own := g.under(lock)
	if g.base != nil {
		own.Project = g.base.branch
	}
	return own.UnmatchedFilters(names, seen)
}
