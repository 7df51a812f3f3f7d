package monitor

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/monitor/mirror"
)

// Summary is the score and rating of a server. Its Subject is hostile text. The rest is Sentinel's own.
type Summary struct {
	ID string `json:"id"`
	Subject
	// Status is the server's status in the registry, or [Removed], or empty for a server that its project still has.
	Status   mirror.Status `json:"status,omitzero"`
	Rating   Rating        `json:"verdict"`
	Score    *int          `json:"score"` // nil if it is unknown
	Reason   string        `json:"reason"`
	LastSeen time.Time     `json:"lastSeen,omitzero"`
}

// Removed is the status of a server that its project no longer has. Its rating is the last that it had.
const Removed mirror.Status = "removed"

// Gone reports whether the registry or the project no longer has the server.
func (s Summary) Gone() bool { return s.Status == mirror.Deleted || s.Status == Removed }

// Assessment is a summary with the evidence behind it.
type Assessment struct {
	Summary
	Components Components `json:"components"`
	// Open are the entries that hold the findings which nobody has accepted.
	Open    []uint64 `json:"open"`
	History []Change `json:"history"` // oldest first
}

// assess scores the server. A server that its project has removed is scored as of its removal.
func (h *serverHistory) assess(status mirror.Status) Assessment {
	now := time.Now()
	if !h.Removed.IsZero() {
		now = h.Removed
		status = Removed
	}
	h = h.asOf(now)
	a := Assessment{
		Summary:    Summary{ID: h.ID(), Subject: h.Subject, Status: status, LastSeen: h.Last.Time},
		Components: h.components(now),
		History:    slices.Clone(h.Changes),
	}
	a.Score, a.Rating, a.Reason = h.rate(a.Components, now)
	switch {
	case status == Removed:
		a.Reason = "it has been removed from its project, and this was its last verdict: " + a.Reason
	case status != "" && status != mirror.Active && a.Rating == NoFindings:
		a.Rating = Caution
		a.Reason = "the registry no longer offers it"
	}
	for _, f := range h.Open {
		a.Open = append(a.Open, f.Seq)
	}
	return a
}

// WithoutEvidence returns the assessment of a server on which the ledger has nothing.
func WithoutEvidence(s Subject) Assessment { return (&serverHistory{Subject: s}).assess("") }

// assessAll calls each, in order of name, for every subject that matches and is either in the index or among listed.
func (idx *index) assessAll(listed []mirror.Server, matches func(Subject) bool, each func(Assessment)) {
	var histories []*serverHistory
	for _, h := range idx.Servers {
		if matches(h.Subject) {
			histories = append(histories, h)
		}
	}
	statuses := map[string]mirror.Status{} // by ID
	for _, server := range listed {
		remotes := server.Remotes
		if len(remotes) == 0 {
			remotes = []mirror.Remote{{}} // a server with only packages is one subject, with no URL
		}
		for _, remote := range remotes {
			subject := Subject{Name: server.Name, URL: remote.URL}
			id := subject.ID()
			if idx.Servers[id] == nil && statuses[id] == "" && matches(subject) {
				histories = append(histories, &serverHistory{Subject: subject})
			}
			statuses[id] = server.Status
		}
	}
	slices.SortFunc(histories, func(a, b *serverHistory) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Project, b.Project), cmp.Compare(a.URL, b.URL))
	})
	for _, h := range histories {
		status := statuses[h.ID()]
		if status == "" && h.Project == "" {
			status = mirror.Deleted // the registry has dropped the name, or this remote of it
		}
		each(h.assess(status))
	}
}

// Servers returns a summary of every server in the ledger or the mirror, in order of name.
func (m *Monitor) Servers(ctx context.Context) ([]Summary, error) {
	listed, err := m.mirror.Servers(ctx)
	if err != nil {
		return nil, err
	}
	var all []Summary
	err = m.read(ctx, func(idx *index) {
		idx.assessAll(listed, func(Subject) bool { return true }, func(a Assessment) { all = append(all, a.Summary) })
	})
	return all, err
}

var idPattern = lazyregexp.New(`^[\da-f]{16}$`)

// Find returns the servers that have this name, URL or ID, the worst first.
// Several names may share one URL, and several projects one name.
func (m *Monitor) Find(ctx context.Context, query string) ([]Assessment, error) {
	query = strings.TrimSpace(query)
	isID := idPattern.MatchString(query)
	isURL := strings.Contains(query, "://")
	address := mirror.Remote{URL: query}.Address()
	matches := func(s Subject) bool {
		return s.Name == query || isID && s.ID() == query || isURL && mirror.Remote{URL: s.URL}.Address() == address
	}
	listed, err := m.findListed(ctx, query, matches)
	if err != nil {
		return nil, err
	}
	var found []Assessment
	err = m.read(ctx, func(idx *index) {
		idx.assessAll(listed, matches, func(a Assessment) { found = append(found, a) })
	})
	slices.SortStableFunc(found, func(a, b Assessment) int { return a.rank() - b.rank() })
	return found, err
}

// rank orders the results of Find. The unknown come after all that have a score, because anyone may list a URL under
// a new name, which must not hide the evidence on that URL. Servers that are gone come last, unless they are dangerous.
func (s Summary) rank() int {
	order := []Rating{Dangerous, Caution, NoFindings, Unknown}
	if s.Gone() && s.Rating != Dangerous {
		return len(order)
	}
	return slices.Index(order, s.Rating)
}

// findListed returns the servers that the mirror has for a query, and for the names of the subjects that match it.
func (m *Monitor) findListed(ctx context.Context, query string, matches func(Subject) bool) ([]mirror.Server, error) {
	queries := []string{query}
	err := m.read(ctx, func(idx *index) {
		for _, h := range idx.Servers {
			if matches(h.Subject) && !slices.Contains(queries, h.Name) {
				queries = append(queries, h.Name)
			}
		}
	})
	if err != nil || query == "" {
		return nil, err
	}
	// The mirror cannot look up an ID, so the ID of a server that has never been probed is sought among all.
	if len(queries) == 1 && idPattern.MatchString(query) {
		return m.mirror.Servers(ctx)
	}
	var listed []mirror.Server
	for _, q := range queries {
		found, err := m.mirror.Find(ctx, q)
		if err != nil {
			return nil, err
		}
		listed = append(listed, found...)
	}
	return listed, nil
}

// RecordedFinding is a finding, with the entry that holds it. Its text is hostile.
type RecordedFinding struct {
	Seq uint64 `json:"seq"`
	finding.Finding
}

// Findings returns the findings in some entries of the ledger, each once.
// A finding that was accepted or waived has the severity of its rule again.
func (m *Monitor) Findings(ctx context.Context, seqs ...uint64) ([]RecordedFinding, error) {
	if len(seqs) == 0 {
		return nil, nil
	}
	entries, readErr := m.ledger.Entries(ctx, seqs...)
	var found []RecordedFinding
	seen := map[string]bool{}
	for _, entry := range entries {
		payload, err := evidence.Decode(entry)
		if readErr == nil {
			readErr = err
		}
		for _, f := range findingsIn(payload) {
			key := findingKey(f)
			if seen[key] {
				continue
			}
			seen[key] = true
			f.Severity = originalSeverity(f)
			found = append(found, RecordedFinding{Seq: entry.Seq, Finding: f})
		}
	}
	return found, readErr
}

func findingsIn(payload evidence.Payload) []finding.Finding {
	switch p := payload.(type) {
	case evidence.Finding:
		return []finding.Finding{p.Finding}
	case evidence.Waiver:
		return []finding.Finding{p.Finding.Finding}
	case evidence.Approval:
		return p.Accepted
	default:
		return nil
	}
}
