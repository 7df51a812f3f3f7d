package serve

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/monitor"
)

// verdicts are in the order of the list. Most of a registry is unknown, so that comes last.
var verdicts = []monitor.Rating{monitor.Dangerous, monitor.Caution, monitor.NoFindings, monitor.Unknown}

// directory is every server, ready to be searched.
type directory struct {
	servers []monitor.Summary
	terms   []string // of each, in lower case
	asOf    time.Time
	err     error
}

func (s *Server) list() (d directory, keeps bool) {
	d.asOf = time.Now().UTC().Truncate(time.Second)
	d.servers, d.err = s.monitor.Servers(context.Background())
	slices.SortStableFunc(d.servers, func(a, b monitor.Summary) int {
		return slices.Index(verdicts, a.Rating) - slices.Index(verdicts, b.Rating)
	})
	for _, server := range d.servers {
		d.terms = append(d.terms, strings.ToLower(server.Name+" "+server.URL+" "+server.Project+" "+server.ID))
	}
	return d, d.err == nil
}

type serverList struct {
	Query   string         `json:"-"`
	Verdict monitor.Rating `json:"-"`
	AsOf    time.Time      `json:"asOf"`
	paging
	// Counts are of all that fit the search, whatever verdict is asked for.
	Counts  map[monitor.Rating]int `json:"counts"`
	Servers []monitor.Summary      `json:"servers"`
}

func (s *Server) servers(r *http.Request, _ integrity) (l serverList, err error) {
	const pageSize, longestQuery = 50, 2048
	query := r.URL.Query()
	l = serverList{Query: query.Get("q"), Verdict: monitor.Rating(query.Get("verdict")), Counts: map[monitor.Rating]int{}}
	switch {
	case len(l.Query) > longestQuery:
		return l, badRequest("q is too long")
	case l.Verdict != "" && !slices.Contains(verdicts, l.Verdict):
		return l, badRequest("verdict must be dangerous, caution, no-findings or unknown")
	}
	d, words := s.directory.get(), strings.Fields(strings.ToLower(l.Query))
	if l.AsOf = d.asOf; d.err != nil {
		return l, d.err
	}
	for _, v := range verdicts {
		l.Counts[v] = 0
	}
	var fitting []int
	for i, server := range d.servers {
		if slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(d.terms[i], word) }) {
			continue
		}
		if l.Counts[server.Rating]++; l.Verdict == "" || l.Verdict == server.Rating {
			fitting = append(fitting, i)
		}
	}
	fitting, l.paging, err = pageOf(fitting, pageSize, query)
	for _, i := range fitting {
		l.Servers = append(l.Servers, d.servers[i])
	}
	return l, err
}
