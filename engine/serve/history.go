package serve

import (
	"context"
	"net/http"
	"slices"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/monitor"
	"github.com/sentinel/sentinel/engine/report"
)

// serverPage is one server, with a page of its history.
type serverPage struct {
	monitor.Summary
	Components monitor.Components `json:"components"`
	Open       findingList        `json:"open"`
	paging
	History []historyEntry `json:"history"` // newest first
}

type historyEntry struct {
	monitor.Change
	Shown findingList `json:"shown"`
}

// findingList holds the most severe of some findings, and counts the rest.
type findingList struct {
	Findings []shownFinding `json:"findings"`
	More     int            `json:"more"`
}

type shownFinding struct {
	monitor.RecordedFinding
	// Diff is empty if the next finding is about the same change, and so shows the same diff.
	Diff []report.Edit `json:"diff"`
}

func (e shownFinding) sharesChange(other shownFinding) bool {
	return e.Path == other.Path && e.Old == other.Old && e.New == other.New
}

// showServer is the view of one server.
func (s *Server) showServer(r *http.Request, _ integrity) (serverPage, error) {
	const pageSize = 10
	id := r.PathValue("id")
	found, err := s.monitor.Find(r.Context(), id)
	if err != nil {
		return serverPage{}, err
	}
	// Find also matches names, and another server may have taken this id as its name.
	i := slices.IndexFunc(found, func(a monitor.Assessment) bool { return a.ID == id })
	if i < 0 {
		return serverPage{}, errNotFound
	}
	a := found[i]
	slices.Reverse(a.History)
	changes, paging, err := pageOf(a.History, pageSize, r.URL.Query())
	if err != nil {
		return serverPage{}, err
	}
	page := serverPage{Summary: a.Summary, Components: a.Components, paging: paging}
	for _, change := range changes {
		shown, err := s.loadFindings(r.Context(), change.Findings)
		if err != nil {
			return serverPage{}, err
		}
		page.History = append(page.History, historyEntry{Change: change, Shown: shown})
	}
	page.Open, err = s.loadFindings(r.Context(), a.Open)
	return page, err
}

// loadFindings reads the findings at these ledger entries, and adds a diff of each change.
func (s *Server) loadFindings(ctx context.Context, seqs []uint64) (findingList, error) {
	const maxShown = 50
	found, err := s.monitor.Findings(ctx, seqs...)
	if err != nil {
		return findingList{}, err
	}
	all := make([]shownFinding, len(found))
	for i, f := range found {
		all[i] = shownFinding{RecordedFinding: f}
	}
	slices.SortStableFunc(all, func(a, b shownFinding) int { return finding.Compare(a.Finding, b.Finding) })
	shown := firstN(all, maxShown)
	for i, e := range shown {
		nextShowsDiff := i+1 < len(shown) && e.sharesChange(shown[i+1])
		if e.Old != e.New && !nextShowsDiff {
			shown[i].Diff = report.Edits(e.Old, e.New)
		}
	}
	return findingList{Findings: shown, More: len(all) - len(shown)}, nil
}
