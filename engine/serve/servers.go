package serve

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/monitor"
)

// ratings gives the order in which servers are listed. Most of a registry is unknown, so that comes last.
var ratings = []monitor.Rating{monitor.Dangerous, monitor.Caution, monitor.NoFindings, monitor.Unknown}

// serverIndex is every server, ready to be searched.
type serverIndex struct {
	servers    []monitor.Summary
	searchText []string // for each of servers, in lower case
	asOf       time.Time
	err        error
}

// buildIndex reads every server's summary. The index is shared between requests, so no request can cancel it.
func (s *Server) buildIndex() (index serverIndex, cacheable bool) {
	index.asOf = time.Now().UTC().Truncate(time.Second)
	index.servers, index.err = s.monitor.Servers(context.Background())
	slices.SortStableFunc(index.servers, func(a, b monitor.Summary) int {
		return slices.Index(ratings, a.Rating) - slices.Index(ratings, b.Rating)
	})
	for _, server := range index.servers {
		text := strings.Join([]string{server.Name, server.URL, server.Project, server.ID}, " ")
		index.searchText = append(index.searchText, strings.ToLower(text))
	}
	return index, index.err == nil
}

type serverList struct {
	Query  string         `json:"-"`
	Rating monitor.Rating `json:"-"`
	AsOf   time.Time      `json:"asOf"`
	paging
	// Counts covers every server that matches the search, whichever rating is selected.
	Counts  map[monitor.Rating]int `json:"counts"`
	Servers []monitor.Summary      `json:"servers"`
}

// listServers is the view of the servers that match a search and a rating.
func (s *Server) listServers(r *http.Request, _ integrity) (serverList, error) {
	const pageSize = 50
	const maxQuery = 2048
	query := r.URL.Query()
	list := serverList{
		Query:  query.Get("q"),
		Rating: monitor.Rating(query.Get("verdict")),
		Counts: map[monitor.Rating]int{},
	}
	switch {
	case len(list.Query) > maxQuery:
		return list, badRequest("q is too long")
	case list.Rating != "" && !slices.Contains(ratings, list.Rating):
		return list, badRequest("verdict must be dangerous, caution, no-findings or unknown")
	}
	index := s.index.get()
	if index.err != nil {
		return list, index.err
	}
	list.AsOf = index.asOf
	for _, v := range ratings {
		list.Counts[v] = 0
	}
	words := strings.Fields(strings.ToLower(list.Query))
	var matching []int
	for i, server := range index.servers {
		if slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(index.searchText[i], word) }) {
			continue
		}
		list.Counts[server.Rating]++
		if list.Rating == "" || list.Rating == server.Rating {
			matching = append(matching, i)
		}
	}
	matching, paging, err := pageOf(matching, pageSize, query)
	list.paging = paging
	for _, i := range matching {
		list.Servers = append(list.Servers, index.servers[i])
	}
	return list, err
}
