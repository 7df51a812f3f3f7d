package serve

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/monitor"
	"github.com/sentinel/sentinel/engine/report"
)

// profile is one server, with a page of its history.
type profile struct {
	monitor.Summary
	Components monitor.Components `json:"components"`
	Open       exhibits           `json:"open"`
	paging
	History []episode `json:"history"` // newest first
}

type episode struct {
	monitor.Change
	Shown exhibits `json:"shown"`
}

// exhibits are the worst of some findings.
type exhibits struct {
	Findings []exhibit `json:"findings"`
	More     int       `json:"more"`
}

type exhibit struct {
	monitor.RecordedFinding
	// Diff is left to the next finding, if that is about the same change.
	Diff []report.Edit `json:"diff"`
}

func (e exhibit) sharesChange(other exhibit) bool {
	return e.Path == other.Path && e.Old == other.Old && e.New == other.New
}

func (s *Server) server(r *http.Request, _ integrity) (p profile, _ error) {
	const pageSize = 10
	id := r.PathValue("id")
	found, err := s.monitor.Find(r.Context(), id)
	i := slices.IndexFunc(found, func(a monitor.Assessment) bool { return a.ID == id }) // another may have it as its name
	if err != nil || i < 0 {
		return p, cmp.Or(err, errNotFound)
	}
	a := found[i]
	slices.Reverse(a.History)
	changes, paging, err := pageOf(a.History, pageSize, r.URL.Query())
	if err != nil {
		return p, err
	}
	p = profile{Summary: a.Summary, Components: a.Components, paging: paging}
	for _, c := range changes {
		shown, err := s.exhibit(c.Findings)
		if err != nil {
			return p, err
		}
		p.History = append(p.History, episode{c, shown})
	}
	p.Open, err = s.exhibit(a.Open)
	return p, err
}

func (s *Server) exhibit(seqs []uint64) (exhibits, error) {
	const most = 50
	found, err := s.monitor.Findings(context.Background(), seqs...)
	if err != nil {
		return exhibits{}, err
	}
	all := make([]exhibit, len(found))
	for i, f := range found {
		all[i] = exhibit{RecordedFinding: f}
	}
	slices.SortStableFunc(all, func(a, b exhibit) int { return finding.Compare(a.Finding, b.Finding) })
	shown := earliest(all, most)
	for i, e := range shown {
		if next := i + 1; e.Old != e.New && (next == len(shown) || !e.sharesChange(shown[next])) {
			shown[i].Diff = report.Edits(e.Old, e.New)
		}
	}
	return exhibits{shown, len(all) - len(shown)}, nil
}
