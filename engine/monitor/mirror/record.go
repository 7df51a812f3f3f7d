package mirror

import (
	"cmp"
	"strings"
	"time"

	"golang.org/x/mod/semver"
)

// Record is what the catalogue keeps of one version.
type Record struct {
	Server    Server    `json:"server"`
	Latest    bool      `json:"latest,omitzero"`
	Published time.Time `json:"published,omitzero"`
	// Content is the digest of all that the publisher wrote, and Launch that of its remotes and packages.
	Content string `json:"content"`
	Launch  string `json:"launch"`
}

// Key sorts the versions of a name together, and names in order.
func Key(name, version string) []byte { return []byte(name + "\x00" + version) }

func (r Record) key() []byte { return Key(r.Server.Name, r.Server.Version) }

// precedence orders the versions of a name. The registry's flag decides among
// those that are not deleted, and its published rule where the flag is missing.
func precedence(a, b Record) int {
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
	return cmp.Or(cmp.Compare(rank(a), rank(b)), semver.Compare(version(a), version(b)), a.Published.Compare(b.Published))
}
