package monitor

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/finding"
	"github.com/sentinel/sentinel/engine/monitor/mirror"
)

// Summary is what the evidence on a server comes to. Its Subject is text that a stranger chose; the rest is Sentinel's own.
type Summary struct {
	ID string `json:"id"`
	Subject
	// Status is that in the registry's catalogue, if it is there, or Removed.
	Status   mirror.Status `json:"status,omitzero"`
	Rating   Rating        `json:"verdict"`
	Score    *int          `json:"score"` // nil if it is unknown
	Reason   string        `json:"reason"`
	LastSeen time.Time     `json:"lastSeen,omitzero"`
}

// Removed is the status of a server that its project no longer has. Its verdict is the last that it had.
const Removed mirror.Status = "removed"

// Gone reports whether the registry or the project no longer has the server.
func (s Summary) Gone() bool { return s.Status == mirror.Deleted || s.Status == Removed }

// Assessment is a summary with its grounds.
type Assessment struct {
	Summary
	Components Components `json:"components"`
	// Open are the entries that hold the findings which nobody has accepted.
	Open    []uint64 `json:"open"`
	History []Change `json:"history"` // oldest first
}

func (d *dossier) assess(status mirror.Status) Assessment {
	now := time.Now()
	if !d.Removed.IsZero() {
		now, status = d.Removed, Removed
	}
	d = d.asOf(now)
	a := Assessment{Summary: Summary{ID: d.ID(), Subject: d.Subject, Status: status, LastSeen: d.Last.Time}, Components: d.components(now), History: slices.Clone(d.Changes)}
	a.Score, a.Rating, a.Reason = d.score(a.Components, now)
	if !d.Removed.IsZero() {
		a.Reason = "it has been removed from its project, and this was its last verdict: " + a.Reason
	} else if status != "" && status != mirror.Active && a.Rating == NoFindings {
		a.Rating, a.Reason = Caution, "the registry no longer offers it"
	}
	for _, i := range d.Open {
		a.Open = append(a.Open, i.Seq)
	}
	return a
}

// WithoutEvidence returns the assessment of a server on which there is no evidence.
func WithoutEvidence(s Subject) Assessment { return (&dossier{Subject: s}).assess("") }

// assess returns the subjects that fit, with or without evidence, in the order of their names.
func (m *Monitor) assess(ctx context.Context, listed []mirror.Server, fits func(Subject) bool, each func(Assessment)) error {
	return m.read(ctx, func(f *fold) {
		statuses, dossiers := map[string]mirror.Status{}, []*dossier{}
		for _, s := range listed {
			remotes := s.Remotes
			if len(remotes) == 0 {
				remotes = []mirror.Remote{{}}
			}
			for _, remote := range remotes {
				subject := Subject{Name: s.Name, URL: remote.URL}
				if id := subject.ID(); f.Dossiers[id] == nil && statuses[id] == "" && fits(subject) {
					dossiers = append(dossiers, &dossier{Subject: subject})
				}
				statuses[subject.ID()] = s.Status
			}
		}
		for _, d := range f.Dossiers {
			if fits(d.Subject) {
				dossiers = append(dossiers, d)
			}
		}
		slices.SortFunc(dossiers, func(a, b *dossier) int {
			return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Project, b.Project), strings.Compare(a.URL, b.URL))
		})
		for _, d := range dossiers {
			status := statuses[d.ID()]
			if status == "" && d.Project == "" {
				status = mirror.Deleted // the name or this remote of it
			}
			each(d.assess(status))
		}
	})
}

// Servers returns every server that the ledger or the catalogue has.
func (m *Monitor) Servers(ctx context.Context) (all []Summary, _ error) {
	listed, err := m.catalogue.Servers(ctx)
	if err == nil {
		err = m.assess(ctx, listed, func(Subject) bool { return true }, func(a Assessment) { all = append(all, a.Summary) })
	}
	return all, err
}

// Find returns the servers that have this name, URL or ID: the worst first, and the unknown last. Several names may share one URL, and several projects one name.
func (m *Monitor) Find(ctx context.Context, query string) (found []Assessment, _ error) {
	query = strings.TrimSpace(query)
	isURL, isID, address := strings.Contains(query, "://"), idShape.MatchString(query), mirror.Remote{URL: query}.Address()
	fits := func(s Subject) bool {
		return s.Name == query || isID && s.ID() == query || isURL && mirror.Remote{URL: s.URL}.Address() == address
	}
	listed, err := m.listedFor(ctx, query, fits)
	if err != nil {
		return nil, err
	}
	err = m.assess(ctx, listed, fits, func(a Assessment) { found = append(found, a) })
	rank := func(a Assessment) int {
		// Anyone may list a URL under a new name, which must not hide the evidence on it.
		order := []Rating{Dangerous, Caution, NoFindings, Unknown}
		if a.Gone() && a.Rating != Dangerous {
			return len(order)
		}
		return slices.Index(order, a.Rating)
	}
	slices.SortStableFunc(found, func(a, b Assessment) int { return rank(a) - rank(b) })
	return found, err
}

var idShape = regexp.MustCompile(`^[\da-f]{16}$`)

// listedFor returns what the catalogue has on a query, and on the subjects that fit it.
func (m *Monitor) listedFor(ctx context.Context, query string, fits func(Subject) bool) (listed []mirror.Server, _ error) {
	queries := []string{query}
	err := m.read(ctx, func(f *fold) {
		for _, d := range f.Dossiers {
			if fits(d.Subject) && !slices.Contains(queries, d.Name) {
				queries = append(queries, d.Name)
			}
		}
	})
	if err == nil && len(queries) == 1 && idShape.MatchString(query) { // of a server that has never been probed
		return m.catalogue.Servers(ctx)
	}
	for i := 0; err == nil && query != "" && i < len(queries); i++ {
		var found []mirror.Server
		found, err = m.catalogue.Find(ctx, queries[i])
		listed = append(listed, found...)
	}
	return listed, err
}

// RecordedFinding is a finding, with the entry that holds it. Its text is hostile.
type RecordedFinding struct {
	Seq uint64 `json:"seq"`
	finding.Finding
}

// Findings returns those in some entries, each once, and at the severity of its rule even if it was set aside.
func (m *Monitor) Findings(ctx context.Context, seqs ...uint64) (found []RecordedFinding, _ error) {
	if len(seqs) == 0 {
		return nil, nil
	}
	entries, err := m.ledger.Entries(ctx, seqs...)
	met := map[string]bool{}
	for _, e := range entries {
		payload, errDecode := evidence.Decode(e)
		err = cmp.Or(err, errDecode)
		for _, f := range findingsIn(payload) {
			if key := keyOf(f); !met[key] {
				met[key] = true
				f.Severity = severityOf(f)
				found = append(found, RecordedFinding{e.Seq, f})
			}
		}
	}
	return found, err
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
