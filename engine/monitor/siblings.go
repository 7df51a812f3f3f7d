package monitor

import (
	"slices"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/monitor/mirror"
)

// siblings is what was known of all the remotes of one name in the registry when a plan was made.
//
// Each remote has a history of its own, so a publisher could escape a baseline by moving a remote or by adding one.
// To prevent that, a new remote inherits the baseline of one that has been dropped, or else is also compared with
// one that is still listed.
type siblings struct {
	hosts []string // that the registry lists now

	// These come from the listed remotes that have a baseline.
	origins      []string     // the URLs at which the server was first seen
	baselineRoot surface.Hash // the baseline of one of them

	// These come from the remote that was seen last among those that are no longer listed.
	dropped    evidence.Baseline
	droppedSeq uint64 // the entry of its last successful probe
}

func siblingsByName(servers []mirror.Server, idx *index) map[string]siblings {
	byName := map[string]siblings{}
	listed := map[string]bool{} // by ID
	for _, server := range servers {
		var s siblings
		for _, remote := range server.Remotes {
			id := Subject{Name: server.Name, URL: remote.URL}.ID()
			listed[id] = true
			s.hosts = append(s.hosts, hostOf(remote.URL))
			if h := idx.Servers[id]; h != nil && h.Baseline != (surface.Hash{}) {
				s.addListed(h)
			}
		}
		byName[server.Name] = s
	}
	for id, h := range idx.Servers {
		s, watched := byName[h.Name]
		dropped := watched && h.Project == "" && !listed[id]
		if !dropped || h.Last.Seq <= s.droppedSeq {
			continue
		}
		s.dropped = evidence.Baseline{
			Root:        h.Baseline,
			From:        h.BaselineURL,
			SiblingURLs: h.SiblingURLs,
			SiblingRoot: h.SiblingRoot,
		}
		s.droppedSeq = h.Last.Seq
		byName[h.Name] = s
	}
	return byName
}

// addListed takes in a listed remote that has a baseline.
func (s *siblings) addListed(h *serverHistory) {
	if s.baselineRoot == (surface.Hash{}) {
		s.baselineRoot = h.Baseline
	}
	origins := h.SiblingURLs
	if len(origins) == 0 {
		origins = []string{h.BaselineURL}
	}
	for _, origin := range origins {
		if !slices.Contains(s.origins, origin) {
			s.origins = append(s.origins, origin)
		}
	}
}

// firstBaseline returns the baseline for a remote that has none yet: the one of a dropped sibling, which it inherits,
// or else the surface that it has just shown.
func (s *siblings) firstBaseline(remote Subject, seen surface.Hash) (b evidence.Baseline, inherited bool) {
	if s.dropped.Root != (surface.Hash{}) {
		b = s.dropped
		b.Server, b.URL = remote.Name, remote.URL
		return b, true
	}
	b = evidence.Baseline{Server: remote.Name, URL: remote.URL, Root: seen, From: remote.URL, SiblingRoot: s.baselineRoot}
	atOriginalHost := slices.ContainsFunc(s.origins, func(url string) bool { return hostOf(url) == hostOf(remote.URL) })
	if !atOriginalHost {
		b.SiblingURLs = s.origins
	}
	return b, false
}

// originOf returns the URL whose place a remote has taken, or else the URL at which its baseline was seen.
// If that is at another host than the remote, the server has moved.
func (s *siblings) originOf(h *serverHistory) string {
	for _, older := range h.SiblingURLs {
		if !slices.Contains(s.hosts, hostOf(older)) {
			return older
		}
	}
	return h.BaselineURL
}
