package policy

import (
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/internal/tree"
)

// FuzzNegation checks that "not" swaps an outcome, and never turns a fault into one that passes.
func FuzzNegation(f *testing.F) {
	f.Add(`args.n > cap or has(args.a) and args.a != 'x'`, `{"n":5,"a":"y"}`)
	f.Add(`not args.a`, `{"a":"yes"}`)
	f.Fuzz(func(t *testing.T, condition, arguments string) {
		plain, err := outcomeOf(condition, arguments)
		if err != nil || strings.Count(condition, "(") >= maxNesting || len(condition) > MaxCondition/2 {
			return
		}
		if twice, err := outcomeOf("not (not ("+condition+"))", arguments); err == nil && twice != plain {
			t.Fatalf("got %q, and %q under two nots", plain, twice)
		}
		// Over a list, a test and its negation may both match.
		if negated, err := outcomeOf("not ("+condition+")", arguments); err != nil || negated == passes && plain == faults {
			t.Fatalf("got %q, and %q (%v) under a not", plain, negated, err)
		}
	})
}

// FuzzDestination holds the readers of hosts and paths to the standard library's.
func FuzzDestination(f *testing.F) {
	for _, seed := range []string{
		"https://u:p@A.example.:80/x?y#@z", "http://[::1]/", "/srv/data/a/../b", "/srv/data/../x",
	} {
		f.Add(seed)
	}
	dirs := []*tree.Value{tree.NewString("/srv/data")}
	f.Fuzz(func(t *testing.T, text string) {
		if u, err := url.Parse(text); err == nil && u.Host != "" && urlStart.MatchString(text) {
			want := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
			if got, err := parseURLHost(text); err == nil && !slices.Equal(got, []string{want}) {
				t.Fatalf("got the host %q, want %q", got, want)
			}
		}
		inside, _ := isUnder(tree.NewString(text), dirs)
		if inside && !strings.HasPrefix(path.Clean(text)+"/", "/srv/data/") {
			t.Fatal("it is not under the directory")
		}
	})
}
