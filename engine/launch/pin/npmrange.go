package pin

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"golang.org/x/mod/semver"

	"github.com/sentinel/sentinel/engine/lock/lockfile"
)

// npmSettings are the settings that decide which release npx takes. "npm view" ignores most of them.
type npmSettings struct {
	Tag        string    `json:"tag"`
	Before     time.Time `json:"before"`
	MinAgeDays float64   `json:"min-release-age"`
	Exempt     []string  `json:"min-release-age-exclude"`
}

// cutoff returns the time after which npm ignores a package's releases, or the zero time.
func (s npmSettings) cutoff(name string) time.Time {
	exempts := func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	}
	switch {
	case slices.ContainsFunc(s.Exempt, exempts):
		return time.Time{}
	case s.Before.IsZero() && s.MinAgeDays > 0:
		return time.Now().Add(-time.Duration(s.MinAgeDays * float64(24*time.Hour)))
	default:
		return s.Before
	}
}

// settings returns the npm settings that the launcher would run with.
func (n npm) settings(ctx context.Context, l *CommandLine, scratch string) npmSettings {
	var s npmSettings
	// If this fails, as it does inside a workspace, the defaults stand.
	if out, err := runTool(ctx, n.command(l, scratch, "config", "list")); err == nil {
		decodeLenient(out, &s)
	}
	return s
}

var errInexact = errors.New("the registry gives no exact version")

// choose returns the version that the launcher would take for a range or a tag. Unlike the launcher, it ignores
// this machine's version of Node.js, so that every machine gets the same pin.
func (n npm) choose(ctx context.Context, l *CommandLine, r request, scratch string) (string, error) {
	var s npmSettings
	launchedByNPM := l.launcher.freeze != nil
	if launchedByNPM {
		s = n.settings(ctx, l, scratch)
	}
	tag := cmp.Or(s.Tag, "latest")
	cutoff := s.cutoff(r.name)
	list := func(constraint string) ([]npmRelease, error) {
		// The times are requested separately, since npm repeats them all for each version in a range.
		return n.view(ctx, l, scratch, r.name+"@"+constraint, "dist-tags", "deprecated")
	}
	anyVersion := r.constraint == "" || r.constraint == "*"
	constraint := r.constraint
	if anyVersion {
		constraint = tag
	}
	matches, err := list(constraint)
	if err != nil {
		return "", err
	}
	first := matches[0]
	if !lockfile.NPMVersion.MatchString(first.Version) {
		return "", errInexact
	}
	withTimes := matches
	if !cutoff.IsZero() {
		withTimes, err = n.view(ctx, l, scratch, r.name+"@"+first.Version, "time")
		if err != nil {
			return "", err
		}
	}
	tooNew := func(m npmRelease) bool { return !cutoff.IsZero() && withTimes[0].published(m.Version).After(cutoff) }
	// If the tagged release is too new or deprecated, npm looks among the others.
	switch {
	case anyVersion && launchedByNPM && (tooNew(first) || first.deprecated()):
		matches, err = list(">=0.0.0")
		if err != nil && !tooNew(first) {
			return first.Version, nil // it has only prereleases
		}
	case first.Tags[constraint] != "" && tooNew(first):
		matches, err = list("<=" + first.Version)
	}
	if err != nil {
		return "", err
	}
	matches = slices.DeleteFunc(matches, tooNew)
	if len(matches) == 0 {
		return "", errors.New(`no release that matches is old enough for npm's "before" or "min-release-age"`)
	}
	version := preferred(matches, tag)
	if !lockfile.NPMVersion.MatchString(version) {
		return "", errInexact
	}
	return version, nil
}

// preferred returns the version that has the tag, or else the highest. A deprecated one is the last resort.
func preferred(matches []npmRelease, tag string) string {
	current := slices.DeleteFunc(slices.Clone(matches), npmRelease.deprecated)
	if slices.ContainsFunc(current, func(m npmRelease) bool { return m.Version == m.Tags[tag] }) {
		return current[0].Tags[tag]
	}
	if len(current) > 0 {
		matches = current
	}
	highest := slices.MaxFunc(matches, func(a, b npmRelease) int { return semver.Compare("v"+a.Version, "v"+b.Version) })
	return highest.Version
}
