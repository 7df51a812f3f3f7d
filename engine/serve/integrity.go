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

// integrityState sums up a verification in one word.
type integrityState string

const (
	intact     integrityState = "intact"
	empty      integrityState = "empty"
	incomplete integrityState = "incomplete"
	broken     integrityState = "broken"
	damaged    integrityState = "damaged"
	unreadable integrityState = "unreadable"
)

// integrity is the outcome of verifying the ledger and the journals.
type integrity struct {
	State    integrityState `json:"state"`
	Checked  time.Time      `json:"checked"`
	Head     chain.Head     `json:"head"` // of the part that verifies
	Runs     int            `json:"runs"`
	Spans    uint64         `json:"spans"`
	Problems []string       `json:"problems"`
	Lost     []string       `json:"lost,omitempty"` // the ids of runs whose loss a person has acknowledged

	// ledgerErr is set if nothing may be concluded from the ledger. A broken journal does not set it.
	ledgerErr error
	runs      []run // newest first
}

// verify checks the ledger and the journals. The result is shared between requests, so no request can cancel it.
func (s *Server) verify() (result integrity, cacheable bool) {
	result = integrity{State: intact, Checked: time.Now().UTC().Truncate(time.Second)}
	v, err := s.ledger.Verify(context.Background())
	if err != nil {
		result.Problems = []string{err.Error()}
		result.ledgerErr = err
		if errors.Is(err, database.ErrDamaged) {
			result.State = damaged
			return result, true
		}
		result.State = unreadable
		return result, false
	}
	result.Head = v.Head
	result.Runs = len(v.Runs)
	runErrors := map[string]string{}
	for _, b := range v.Broken {
		runErrors[b.Run] = b.Error()
		result.Problems = append(result.Problems, b.Error())
		if b.Run == "" {
			result.ledgerErr = b
		}
	}
	for _, r := range slices.Backward(v.Runs) {
		result.runs = append(result.runs, run{Run: r, Broken: runErrors[r.ID]})
		result.Spans += r.Spans
		if r.State == ledger.Lost {
			result.Lost = append(result.Lost, r.ID)
		}
	}
	switch {
	case len(v.Broken) > 0:
		result.State = broken
	case v.Head.Seq == 0 && result.Runs == 0:
		result.State = empty
		return result, true
	case len(v.Incomplete) > 0:
		result.State = incomplete
	}
	result.Problems = append(result.Problems, v.Incomplete...)
	return result, true
}

// showEntry is the view of one ledger entry.
func (s *Server) showEntry(r *http.Request, i integrity) (chain.Entry, error) {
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
