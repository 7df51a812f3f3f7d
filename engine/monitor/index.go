package monitor

import (
	"context"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/chain"
)

// index is what the ledger says, up to a head, about every server. Its fields are exported so that it can be cached
// as JSON. A change to their meaning needs a new indexVersion.
type index struct {
	Version int
	Head    chain.Head
	// Servers has the history of each subject, by the subject's ID.
	Servers map[string]*serverHistory `json:"Dossiers"`
	// Undelivered has the alerts that some sink has not had. Their Sinks name only those sinks.
	Undelivered []Alert `json:"Owed"`
	// Pauses says, by host, until when the host has asked for no requests.
	Pauses map[string]time.Time
	// Members names, by project, the servers that the project has ever configured.
	Members map[string][]string
}

const indexVersion = 3

func newIndex() *index {
	return &index{
		Version: indexVersion,
		Servers: map[string]*serverHistory{},
		Pauses:  map[string]time.Time{},
		Members: map[string][]string{},
	}
}

// position is the place of an entry in the ledger.
type position struct {
	Seq  uint64
	Time time.Time
}

// follow applies the entries that the ledger has gained since the index's head.
func (idx *index) follow(ctx context.Context, ledger *evidence.Store) error {
	var err error
	idx.Head, err = ledger.Follow(ctx, idx.Head, func(entry chain.Entry) error {
		payload, err := evidence.Decode(entry)
		if err != nil {
			return err
		}
		recorded, _ := time.Parse(time.RFC3339, entry.Time) // Sentinel wrote it
		idx.apply(position{Seq: entry.Seq, Time: recorded}, payload)
		return nil
	})
	return err
}

// apply updates the index with one entry. It ignores the kinds that say nothing of a server.
func (idx *index) apply(at position, payload evidence.Payload) {
	switch p := payload.(type) {
	case evidence.Probe:
		idx.getOrAdd(Subject{Project: p.Project, Name: p.Server, URL: p.URL}).applyProbe(at, p)
		idx.addMember(p)
	case evidence.Finding:
		if h := idx.get(Subject{Project: p.Project, Name: p.Server, URL: p.URL}); h != nil {
			h.applyFinding(at, p)
		}
	case evidence.Waiver:
		if h := idx.get(Subject{Project: p.Project, Name: p.Server}); h != nil {
			h.applyWaiver(at, p)
		}
	case evidence.Roster:
		for _, name := range idx.Members[p.Project] {
			if !slices.Contains(p.Servers, name) {
				idx.getOrAdd(Subject{Project: p.Project, Name: name}).markRemoved(at)
			}
		}
	case evidence.Approval:
		idx.getOrAdd(Subject{Project: p.Project, Name: p.Server}).applyApproval(at, p)
	case evidence.Baseline:
		idx.getOrAdd(Subject{Name: p.Server, URL: p.URL}).applyBaseline(at, p)
	case Alert:
		idx.getOrAdd(Subject{Project: p.Project, Name: p.Server, URL: p.URL}).applyAlert(p)
		idx.Undelivered = append(idx.Undelivered, p)
	case evidence.Delivery:
		idx.applyDelivery(p)
	case evidence.Pause:
		idx.Pauses[p.Host] = p.Until
	}
}

// get returns the history of a subject, or nil if the ledger has nothing on it.
func (idx *index) get(s Subject) *serverHistory { return idx.Servers[s.ID()] }

func (idx *index) getOrAdd(s Subject) *serverHistory {
	id := s.ID()
	if idx.Servers[id] == nil {
		idx.Servers[id] = &serverHistory{Subject: s}
	}
	return idx.Servers[id]
}

// addMember notes a probed server that its project configures. Other commands also probe
// servers that were only typed on the command line, which a roster must not report as removed.
func (idx *index) addMember(p evidence.Probe) {
	configured := p.Withheld || p.Command == evidence.VerifyCommand || p.Command == evidence.ApproveCommand
	if p.Project != "" && configured && !slices.Contains(idx.Members[p.Project], p.Server) {
		idx.Members[p.Project] = append(idx.Members[p.Project], p.Server)
	}
}

func (idx *index) applyDelivery(d evidence.Delivery) {
	i := slices.IndexFunc(idx.Undelivered, func(a Alert) bool { return a.ID == d.Alert })
	if i < 0 {
		return
	}
	alert := &idx.Undelivered[i]
	alert.Sinks = slices.DeleteFunc(slices.Clone(alert.Sinks), func(sink string) bool { return sink == d.Sink })
	idx.Undelivered = slices.DeleteFunc(idx.Undelivered, func(a Alert) bool { return len(a.Sinks) == 0 })
}
