package mirror

import (
	"cmp"
	"strings"
	"time"

	"golang.org/x/mod/semver"
)

// Record is what the mirror keeps of one version of a server.
type Record struct {
	Server    Server    `json:"server"`
	Latest    bool      `json:"latest,omitzero"` // the registry's own flag
	Published time.Time `json:"published,omitzero"`
	// Content is the digest of all that the publisher wrote, and Launch the digest of the remotes and packages.
	Content string `json:"content"`
	Launch  string `json:"launch"`
}

// Key identifies a version of a name. In the order of keys, the versions of one name come together.
func Key(name, version string) []byte { return []byte(name + "\x00" + version) }

func (r Record) key() []byte { return Key(r.Server.Name, r.Server.Version) }

// comparePrecedence orders the versions of a name, so that the greatest is the latest. A version that is not deleted
// beats one that is. Then the registry's latest flag decides, and without it the registry's documented rule: the
// semantic version, and then the time of publication.
func comparePrecedence(a, b Record) int {
	rank := func(r Record) int {
		switch {
		case r.Server.Erased:
			return 0
		case r.Server.Status == Deleted && !r.Latest:
			return 1
		case r.Server.Status == Deleted:
			return 2
		case !r.Latest:
			return 3
		default:
			return 4
		}
	}
	version := func(r Record) string { return "v" + strings.TrimPrefix(r.Server.Version, "v") }
	return cmp.Or(
		cmp.Compare(rank(a), rank(b)),
		semver.Compare(version(a), version(b)),
		a.Published.Compare(b.Published),
	)
}
