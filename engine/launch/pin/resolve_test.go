//go:build unix

package pin

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/lock/lockfile"
)

// withNPM reads a launch beside an npm that is a shell script.
func withNPM(t *testing.T, script, args string) *CommandLine {
	dir := write(t, t.TempDir(), map[string]string{"npm": "#!/bin/sh\n" + script})
	_, l := launchOf(t, dir, filepath.Join(dir, "npx")+" "+args)
	return l
}

func TestResolveNPM(t *testing.T) {
	const script = `case "$*" in
	*a@^1*) echo '[{"version": "1.10.0", "dist-tags": {"latest": "2.0.0"}},
		{"version": "1.9.0", "dist-tags": {"latest": "2.0.0"}}]';;
	*a@1.10.0*) echo '{"version": "1.10.0", "dist.integrity": "sha1-AAAA sha512-BBBB",
		"time": {"1.10.0": "2020-01-01T10:00:00.5+02:00"}}';;
	*a@0.1.0*) echo '{"version": "0.1.0", "dist.shasum": "000000"}';;
	esac`
	for args, want := range map[string]string{
		"a@^1":                     "npm: a 1.10.0 sha512-BBBB\ndependencies before: 2020-01-01T09:00:00Z",
		"--before 2021-01-01 a@^1": "npm: a 1.10.0 sha512-BBBB",
		"a@0.1.0":                  "npm: a 0.1.0 sha1-AAAA",
	} {
		p, err := withNPM(t, script, args).Resolve(t.Context(), lockfile.Pin{}, AsWritten)
		if err != nil || p.String() != want {
			t.Errorf("%s: got %q, %v; want %q", args, p, err, want)
		}
	}
}

func TestChoosesAsNpx(t *testing.T) {
	const script = `tags='"dist-tags": {"latest": "2.0.0", "beta": "3.0.0-b"}'
	old='{"version": "1.0.0", '$tags'}, {"version": "1.1.0", '$tags'}, {"version": "1.2.0", "deprecated": "no", '$tags'}'
	case "$*" in
	config*--tag=beta*) echo '{"tag": "beta", "before": null}';;
	config*--before=*) echo '{"tag": "latest", "before": "2024-01-15T00:00:00.000Z"}';;
	config*--min-release-age-exclude=*) echo '{"min-release-age": 7, "min-release-age-exclude": ["a*"]}';;
	config*--min-release-age=*) echo '{"min-release-age": 7, "before": null}';;
	config*) exit 1;;
	*time) echo '{"dist.shasum": "00", "time": {"1.0.0": "2024-01-01T00:00:00Z", "1.1.0": "2024-02-01T00:00:00Z",
		"1.2.0": "2024-03-01T00:00:00Z", "2.0.0": "2999-01-01T00:00:00Z"}}';;
	*a@beta*) echo '{"version": "3.0.0-b", '$tags'}';;
	*a@latest*) echo '{"version": "2.0.0", '$tags'}';;
	*a@^1*) echo "[$old]";;
	*a@*=*) echo "[$old"', {"version": "2.0.0", '$tags'}]';;
	esac`
	for args, want := range map[string]string{
		"a":                            "2.0.0",
		"--tag beta a":                 "3.0.0-b",
		"--tag beta a@latest":          "2.0.0",
		"a@^1":                         "1.1.0",
		"--before 2024-01-15 a":        "1.0.0",
		"--before 2024-01-15 a@latest": "1.0.0",
		"--min-release-age=7 a":        "1.1.0",
		"--min-release-age=7 --min-release-age-exclude=a* a": "2.0.0",
	} {
		p, err := withNPM(t, script, args).Resolve(t.Context(), lockfile.Pin{}, AsWritten)
		if err != nil || p.Packages[0].Version != want {
			t.Errorf("%s: got %q, %v; want %s", args, p, err, want)
		}
	}
}

func TestUnresolved(t *testing.T) {
	for script, want := range map[string]string{
		"":                                  "no release",
		`echo '{"version": "npm:other"}'`:   "no exact version",
		`echo '{"version": "1.0.0"}'`:       "with a hash",
		`echo "401 for $*" >&2; exit 1`:     "401 for",
		`echo '[null]'`:                     "no exact version",
		`echo 'Please sign in, <b>now</b>'`: "no release",
	} {
		l := withNPM(t, script, "--registry=http://u:hunter2hunter2@127.0.0.1 a")
		_, err := l.Resolve(t.Context(), lockfile.Pin{}, AsWritten)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q and no password", script, err, want)
		}
	}
}
