package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/lock/baseline"
	"github.com/sentinel/sentinel/engine/lock/guard"
	"github.com/sentinel/sentinel/engine/lock/lockfile"
	"github.com/sentinel/sentinel/rules"
)

// checkProxyBypassed notes each config that starts a server itself, although the project uses the proxy.
func checkProxyBypassed(_ context.Context, v *verification) []finding.Finding {
	var notes []finding.Finding
	for _, name := range v.names {
		s := v.project.Server(name)
		if s == nil {
			continue
		}
		for _, source := range v.project.Bypasses(s) {
			f := finding.New(rules.Bypass, name, baseline.LaunchPath,
				"%s starts this server itself, so its calls bypass the proxy", source.File)
			notes = append(notes, v.project.AtSource(source, f))
		}
	}
	return notes
}

// checkNameCollisions notes the tools that the proxy withholds because two servers claim their name, also if only one
// of the two is approved. That is only so if one proxy fronts both. Where nothing shows that one does, it leaves out
// the wrapped servers, and what the lock has always had.
func checkNameCollisions(_ context.Context, v *verification) []finding.Finding {
	live := lockfile.New()
	for name, entry := range v.lock.Servers {
		entry.Surface = v.surfaces[name].Overlay(entry.Surface)
		live.Servers[name] = entry
	}
	locked := baselineOf(v.project, v.lock).NameCollisions()
	return slices.DeleteFunc(baselineOf(v.project, live).NameCollisions(), func(f finding.Finding) bool {
		s := v.project.Server(f.Server)
		isHarmless := s.IsWrapped() || slices.Contains(locked, f)
		return !v.covers(f) || !v.project.SharesProxy(s) && isHarmless
	})
}

// checkPolicyGaps notes where the policy and the locked tools do not fit each other.
func checkPolicyGaps(_ context.Context, v *verification) []finding.Finding {
	return baselineOf(v.project, v.lock).PolicyGaps(v.names)
}

// checkToolFilters finds the filters that match no tool. It reads the working tree's own settings, also under a
// base, so that a branch can correct one.
func checkToolFilters(_ context.Context, v *verification) []finding.Finding {
	return baselineOf(v.ownProject, v.lock).UnmatchedFilters(v.names, v.observed)
}

// withheldNotes says what the proxy keeps from agents of one server, or would keep if the server were proxied.
// It asks the proxy's own guard, so that the two cannot disagree.
func withheldNotes(
	b baseline.Baseline, o baseline.Observation, review baseline.Review, proxied bool,
) []finding.Finding {
	if o.Launch.Surface != "" {
		return nil // a recorded surface is never served
	}
	note := func(path, message string) finding.Finding {
		return finding.New(rules.Withheld, o.Name, path, "%s", message)
	}
	withholds := "the proxy would withhold "
	if proxied {
		withholds = "the proxy withholds "
	}
	preview := guard.Preview(b, o, review)
	if preview.Objection != nil {
		return []finding.Finding{note(baseline.LaunchPath, withholds+"the whole server until it is approved")}
	}
	withheld := preview.Withheld()
	if !proxied && len(withheld) > 0 {
		return []finding.Finding{note(string(withheld[0].Path()), withholds+describeWithheld(withheld))}
	}
	var notes []finding.Finding
	for _, item := range withheld {
		f := note(string(item.Path()), withholds+"this "+item.Kind.Noun()+" until it is approved")
		safeDrift := item.Status == guard.Changed && item.Rule.Rule().Severity == rules.Safe
		if safeDrift && !b.Project.Settings.ServeApproved {
			f.Message += `; with "on_safe_drift: serve_approved" it would serve the approved one`
		}
		notes = append(notes, f)
	}
	return notes
}

// describeWithheld names the first of some withheld items as "this", and a few of the rest.
func describeWithheld(withheld []guard.Decision) string {
	const maxNamed = 3
	first := "this " + withheld[0].Kind.Noun()
	rest := withheld[1:]
	if len(rest) == 0 {
		return first + " until it is approved"
	}
	var others []string
	for _, item := range rest[:min(len(rest), maxNamed)] {
		others = append(others, string(item.Path()))
	}
	if len(rest) > maxNamed {
		others = append(others, fmt.Sprint(len(rest)-maxNamed, " more"))
	}
	return first + " and " + strings.Join(others, ", ") + " until they are approved"
}
