package gate

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/tree"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/checkout"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/project"
	"github.com/sentinel/sentinel/rules"
)

// checkAwaitingReview notes the changes that came with a checkout, and that the proxy and watch have not taken up.
func checkAwaitingReview(_ context.Context, v *verification) []finding.Finding {
	notes := slices.Clone(v.heldBack)
	if !v.opts.HoldCheckout && v.base == nil {
		notes = checkout.Review(v.opts.State, v.project, v.lock).Notes()
	}
	notes = slices.DeleteFunc(notes, func(f finding.Finding) bool { return !v.covers(f) })
	locate(v.project, v.lock, notes)
	return notes
}

// checkExposedLiterals notes each server for which the lock's file holds a value that should be hashed.
func checkExposedLiterals(_ context.Context, v *verification) []finding.Finding {
	const format = `the lock holds %s in clear or under a fast hash; run "sentinel approve"`
	return literalNotes(v.project, v.lock, v.names, format)
}

// literalNotes returns a note for each named server that has exposed values. format takes the names of their fields.
func literalNotes(p *project.Project, lock *lockfile.Lock, names []string, format string) []finding.Finding {
	var notes []finding.Finding
	for _, name := range names {
		fields := lock.Exposed[name]
		if len(fields) == 0 {
			continue
		}
		f := finding.New(rules.ExposedLiteral, name, baseline.LaunchPath, format, strings.Join(fields, ", "))
		f.Location = p.Location(project.LockFile, lock.Line(name, ""))
		notes = append(notes, f)
	}
	return notes
}

func checkIdleSettings(_ context.Context, v *verification) []finding.Finding {
	return idleSettings(v.project, v.surfaces, v.observed)
}

// idleSettings notes the entries of sentinel.yaml that have no effect.
func idleSettings(
	p *project.Project, surfaces map[string]surface.Surface, observed []baseline.Observation,
) []finding.Finding {
	var notes []finding.Finding
	note := func(server, path string, line int, format string, args ...any) {
		f := finding.New(rules.IdleSetting, server, path, format, args...)
		f.Location = p.Location(project.SettingsFile, line)
		notes = append(notes, f)
	}
	for _, w := range p.Settings.Waivers {
		s, known := surfaces[w.Server]
		switch {
		case w.Expired(time.Now()):
			note(w.Server, w.Path, w.Line, "the waiver of %s expired on %s", w.Rule, w.Expires.Format(time.DateOnly))
		case known && waivedTextIsGone(w, s, observed):
			note(w.Server, w.Path, w.Line, "the waiver of %s no longer applies: what it waived has changed", w.Rule)
		case !known && p.Server(w.Server) == nil:
			note(w.Server, w.Path, w.Line, "the waiver of %s names a server that is not here", w.Rule)
		}
	}
	for _, u := range p.Unmatched() {
		note(u.Name, baseline.LaunchPath, u.Line, "sentinel.yaml has options for this server, but no config declares it")
	}
	return notes
}

// waivedTextIsGone reports whether the text that w waives is neither in its server's surface s,
// nor behind the mask of a part that varies.
func waivedTextIsGone(w project.Waiver, s surface.Surface, observed []baseline.Observation) bool {
	if w.Rule == rules.TwoFaces {
		return false // what a cross-check saw is in no surface that is kept
	}
	holds := func(s surface.Surface) bool { return s.HashAt(tree.Pointer(w.Path)) == w.Hash }
	behindMask := func(o baseline.Observation) bool { return o.Name == w.Server && holds(o.Raw) }
	return !holds(s) && !slices.ContainsFunc(observed, behindMask)
}
