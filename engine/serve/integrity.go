package serve

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/internal/database"
)

// condition is what a verification comes to.
type condition string

const (
	intact     condition = "intact"
	empty      condition = "empty"
	incomplete condition = "incomplete"
	broken     condition = "broken"
	damaged    condition = "damaged"
	unreadable condition = "unreadable"
)

// integrity is the outcome of verifying the ledger and the journals.
type integrity struct {
	State    condition  `json:"state"`
	Checked  time.Time  `json:"checked"`
	Head     chain.Head `json:"head"` // of what is sound
	Runs     int        `json:"runs"`
	Spans    uint64     `json:"spans"`
	Problems []string   `json:"problems"`
	Lost     []string   `json:"lost,omitempty"` // the ids of runs whose loss a person has acknowledged

	// unsound is set if nothing may be concluded from the ledger. A broken journal leaves it sound.
	unsound error
	runs    []run // newest first
}

func (s *Server) verify() (i integrity, keeps bool) {
	i = integrity{State: intact, Checked: time.Now().UTC().Truncate(time.Second)}
	v, err := s.ledger.Verify(context.Background())
	if err != nil {
		if i.State, i.Problems, i.unsound = unreadable, []string{err.Error()}, err; errors.Is(err, database.ErrDamaged) {
			i.State = damaged
		}
		return i, i.State == damaged
	}
	faults := map[string]string{}
	for _, b := range v.Broken {
		if faults[b.Run], i.Problems = b.Error(), append(i.Problems, b.Error()); b.Run == "" {
			i.unsound = b
		}
	}
	for _, r := range slices.Backward(v.Runs) {
		i.runs, i.Spans = append(i.runs, run{Run: r, Broken: faults[r.ID]}), i.Spans+r.Spans
		if r.State == ledger.Lost {
			i.Lost = append(i.Lost, r.ID)
		}
	}
	switch i.Head, i.Runs = v.Head, len(v.Runs); {
	case len(v.Broken) > 0:
		i.State = broken
	case v.Head.Seq == 0 && i.Runs == 0:
		i.State = empty
		return i, true
	case len(v.Incomplete) > 0:
		i.State = incomplete
	}
	i.Problems = append(i.Problems, v.Incomplete...)
	return i, true
}

func (s *Server) entry(r *http.Request, i integrity) (chain.Entry, error) {
	seq, err := strconv.ParseUint(r.PathValue("seq"), 10, 64)
	if err != nil || seq == 0 {
		return chain.Entry{}, errNotFound
	}
	entries, err := s.store.Entries(r.Context(), seq)
	switch {
	case err == nil:
		return entries[0], nil
	case seq > i.Head.Seq:
		return chain.Entry{}, errNotFound
	default:
		return chain.Entry{}, err
	}
}
