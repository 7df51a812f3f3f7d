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

// npmSettings are those that bear on which release npx takes. "npm view" heeds few of them.
type npmSettings struct {
	Tag    string    `json:"tag"`
	Before time.Time `json:"before"`
	Days   float64   `json:"min-release-age"`
	Exempt []string  `json:"min-release-age-exclude"`
}

// cutoff returns the time after which a package's releases are passed over, if there is one.
func (s npmSettings) cutoff(name string) time.Time {
	exempts := func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	}
	switch {
	case slices.ContainsFunc(s.Exempt, exempts):
		return time.Time{}
	case s.Before.IsZero() && s.Days > 0:
		return time.Now().Add(-time.Duration(s.Days * float64(24*time.Hour)))
	default:
		return s.Before
	}
}

func (n npm) settings(ctx context.Context, l *Launch, scratch string) (s npmSettings) {
	// If this fails, as it does inside a workspace, the defaults stand.
	if out, err := output(ctx, n.command(l, scratch, "config", "list")); err == nil {
		decode(out, &s)
	}
	return s
}

var errInexact = errors.New("the registry gives no exact version")

// choose returns the version that the launcher would take for a request that
// floats, but whatever this machine's Node.js is.
func (n npm) choose(ctx context.Context, l *Launch, r request, scratch string) (string, error) {
	var s npmSettings
	byNPM := l.launcher.freeze != nil
	if byNPM {
		s = n.settings(ctx, l, scratch)
	}
	tag, cutoff := cmp.Or(s.Tag, "latest"), s.cutoff(r.name)
	list := func(want string) ([]npmRelease, error) {
		// The times are asked for apart, since npm repeats them all for each version in a range.
		return n.view(ctx, l, scratch, r.name+"@"+want, "dist-tags", "deprecated")
	}
	anything := r.want == "" || r.want == "*"
	want := r.want
	if anything {
		want = tag
	}
	matches, err := list(want)
	if err != nil {
		return "", err
	}
	first := matches[0]
	if !lockfile.NPMVersion.MatchString(first.Version) {
		return "", errInexact
	}
	dated := matches
	if !cutoff.IsZero() {
		if dated, err = n.view(ctx, l, scratch, r.name+"@"+first.Version, "time"); err != nil {
			return "", err
		}
	}
	tooNew := func(m npmRelease) bool { return !cutoff.IsZero() && dated[0].published(m.Version).After(cutoff) }
	// Where a tag's own release will not do, npm looks among the others.
	switch {
	case anything && byNPM && (tooNew(first) || first.deprecated()):
		if matches, err = list(">=0.0.0"); err != nil && !tooNew(first) {
			return first.Version, nil // it has only prereleases
		}
	case first.Tags[want] != "" && tooNew(first):
		matches, err = list("<=" + first.Version)
	}
	if err != nil {
		return "", err
	}
	if matches = slices.DeleteFunc(matches, tooNew); len(matches) == 0 {
		return "", errors.New(`no release that matches is old enough for npm's "before" or "min-release-age"`)
	}
	version := preferred(matches, tag)
	if !lockfile.NPMVersion.MatchString(version) {
		return "", errInexact
	}
	return version, nil
}

// preferred returns the release with the tag, or else the highest. A deprecated one is the last resort.
func preferred(matches []npmRelease, tag string) string {
	if current := slices.DeleteFunc(slices.Clone(matches), npmRelease.deprecated); len(current) > 0 {
		if matches = current; slices.ContainsFunc(current, func(m npmRelease) bool { return m.Version == m.Tags[tag] }) {
			return current[0].Tags[tag]
		}
	}
	return slices.MaxFunc(matches, func(a, b npmRelease) int { return semver.Compare("v"+a.Version, "v"+b.Version) }).Version
}
