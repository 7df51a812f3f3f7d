package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/guard"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/rules"
)

// bypassNotes says where the proxy is out of the way.
func (g *Gate) bypassNotes(names []string) (notes []finding.Finding) {
	for _, name := range names {
		s := g.project.Server(name)
		if s == nil {
			continue
		}
		for _, source := range g.project.Bypasses(s) {
			f := finding.New(rules.Bypass, name, baseline.LaunchPath,
				"%s starts this server itself, so its calls bypass the proxy", source.File)
			notes = append(notes, g.project.AtSource(source, f))
		}
	}
	return notes
}

// contestedNotes says which tools the proxy withholds because two servers claim their name, also if only one of
// the two is approved. Where nothing shows that the proxy is used, it leaves out what the lock has always had.
func (g *Gate) contestedNotes(lock *lockfile.Lock, names []string, surfaces map[string]surface.Surface) []finding.Finding {
	live := lockfile.New()
	for name, entry := range lock.Servers {
		entry.Surface = surfaces[name].Overlay(entry.Surface)
		live.Servers[name] = entry
	}
	locked := g.under(lock).NameCollisions()
	return slices.DeleteFunc(g.under(live).NameCollisions(), func(f finding.Finding) bool {
		proxied := g.project.Settings.Policy != nil || g.project.Proxied(g.project.Server(f.Server))
		return !slices.Contains(names, f.Server) || !proxied && slices.Contains(locked, f)
	})
}

// withheldNotes says what the proxy keeps from agents of one server. It asks the proxy's own screening.
func (g *Gate) withheldNotes(held baseline.Baseline, s baseline.Observation, review baseline.Review) (notes []finding.Finding) {
	if s.Launch.Surface != "" {
		return nil
	}
	note := func(path, format string, args ...any) finding.Finding {
		return finding.New(rules.Withheld, s.Name, path, format, args...)
	}
	screening := guard.Preview(held, s, review)
	withheld, proxied := screening.Withheld(), g.project.Proxied(s.Server)
	switch {
	case screening.Objection != nil && proxied:
		return append(notes, note(baseline.LaunchPath, "the proxy withholds the whole server until it is approved"))
	case screening.Objection != nil:
		return append(notes, note(baseline.LaunchPath, "the proxy would withhold the whole server until it is approved"))
	case len(withheld) > 0 && !proxied:
		return append(notes, note(string(withheld[0].Path()), "the proxy would withhold %s", summarise(withheld)))
	}
	for _, v := range withheld {
		f := note(string(v.Path()), "the proxy withholds this %s until it is approved", v.Kind.Noun())
		if v.Status == guard.Changed && v.Rule.Rule().Severity == rules.Safe && !held.Project.Settings.ServeApproved {
			f.Message += `; with "on_safe_drift: serve_approved" it would serve the approved one`
		}
		notes = append(notes, f)
	}
	return notes
}

// summarise names the first of some withheld items as "this", and a few of the rest.
func summarise(withheld []guard.Decision) string {
	const named = 3
	first := "this " + withheld[0].Kind.Noun()
	if len(withheld) == 1 {
		return first + " until it is approved"
	}
	var others []string
	for _, v := range withheld[1:min(len(withheld), 1+named)] {
		others = append(others, string(v.Path()))
	}
	if more := len(withheld) - 1 - named; more > 0 {
		others = append(others, fmt.Sprint(more, " more"))
	}
	return first + " and " + strings.Join(others, ", ") + " until they are approved"
}
