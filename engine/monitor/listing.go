package monitor

import (
	"slices"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/monitor/mirror"
	"github.com/sentinel/sentinel/rules"
)

// listing is what was known of all the remotes of one name when a plan was made.
// With it, a publisher cannot start afresh by moving a remote or by adding one.
type listing struct {
	hosts []string // that the registry lists now

	// Of the listed remotes that have a baseline: where the server began, and one such baseline.
	origins []string
	elder   surface.Hash

	// Of the remote that was seen last among those that are no longer listed.
	dropped     evidence.Baseline
	droppedSeen uint64
}

// listingsOf returns the listing of each server, by its name.
func listingsOf(servers []mirror.Server, f *fold) map[string]listing {
	listings, listed := map[string]listing{}, map[string]bool{}
	for _, server := range servers {
		var l listing
		for _, remote := range server.Remotes {
			id := Subject{Name: server.Name, URL: remote.URL}.ID()
			listed[id] = true
			l.hosts = append(l.hosts, hostOf(remote.URL))
			if d := f.Dossiers[id]; d != nil && d.Baseline != (surface.Hash{}) {
				l.addElder(d)
			}
		}
		listings[server.Name] = l
	}
	for id, d := range f.Dossiers {
		if l, watched := listings[d.Name]; watched && d.Project == "" && !listed[id] && d.Last.Seq > l.droppedSeen {
			l.dropped = evidence.Baseline{Root: d.Baseline, From: d.From, SiblingURLs: d.Beside, SiblingRoot: d.Elder}
			l.droppedSeen = d.Last.Seq
			listings[d.Name] = l
		}
	}
	return listings
}

func (l *listing) addElder(d *dossier) {
	if l.elder == (surface.Hash{}) {
		l.elder = d.Baseline
	}
	origins := d.Beside
	if len(origins) == 0 {
		origins = []string{d.From}
	}
	for _, origin := range origins {
		if !slices.Contains(l.origins, origin) {
			l.origins = append(l.origins, origin)
		}
	}
}

// firstBaseline returns that of a remote which has none, and whether that is the surface that it has just shown.
func (l *listing) firstBaseline(s Subject, seen surface.Hash) (_ evidence.Baseline, isNew bool) {
	if inherited := l.dropped; inherited.Root != (surface.Hash{}) {
		inherited.Server, inherited.URL = s.Name, s.URL
		return inherited, false
	}
	own := evidence.Baseline{Server: s.Name, URL: s.URL, Root: seen, From: s.URL, SiblingRoot: l.elder}
	if !slices.ContainsFunc(l.origins, func(origin string) bool { return hostOf(origin) == hostOf(s.URL) }) {
		own.SiblingURLs = l.origins
	}
	return own, true
}

// origin returns the URL whose place a remote has taken, or else the one at which its baseline was seen.
func (l *listing) origin(d dossier) string {
	for _, older := range d.Beside {
		if !slices.Contains(l.hosts, hostOf(older)) {
			return older
		}
	}
	return d.From
}

// hasMoved reports whether the finding is open that a remote of the registry is at another host.
func (d *dossier) hasMoved() bool {
	return slices.ContainsFunc(d.Open, func(i issue) bool { return i.Rule == rules.LaunchChanged })
}
