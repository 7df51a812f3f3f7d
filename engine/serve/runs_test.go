package serve_test

import (
	"os"
	"testing"

	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/ledger"
	"github.com/sentinel/sentinel/engine/state"
)

func TestALostRunIsShownAsLost(t *testing.T) {
	store := emptyState(t)
	j := store.NewJournal(evidence.Span{ID: 1, Kind: evidence.StartSpan})
	check(t, j.Close())
	check(t, os.Remove(store.JournalPath(j.Run())))
	contains(t, listen(t, nil).get(t, "/runs/"+j.Run(), 200), "sentinel runs prune "+j.Run()+" --reason")

	l, err := ledger.Open(state.Open())
	check(t, err)
	r, err := l.Find(t.Context(), j.Run())
	check(t, err)
	_, err = r.AcknowledgeLoss(t.Context(), "<b>a script</b>")
	check(t, err)
	s := listen(t, nil)
	contains(t, s.get(t, "/runs", 200), `class="tag lost"`)
	contains(t, s.get(t, "/runs/"+j.Run(), 200), `class="tag lost"`, "&lt;b&gt;a script")
	contains(t, s.get(t, "/api/runs/"+j.Run(), 200), `"state": "lost"`, `"loss"`)
	contains(t, s.get(t, "/ledger", 200), `class="tag intact"`, `class="tag lost"`, j.Run())
}
