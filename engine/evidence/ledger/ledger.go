// Package ledger verifies, exports and prunes the evidence that package evidence writes: the ledger, which is one hash
// chain of what was probed, found and approved, and the journal of each run of the proxy, which is another.
//
// Start at [Open]. [Ledger.Verify] checks everything. [Ledger.Runs] and [Ledger.Find] give a [Run], whose journal is
// verified whenever it is read.
//
// # What verification proves
//
// A chain alone shows only that nobody changed an entry without recomputing the later ones. Two things hold a chain to
// what it was. A journal must match the anchors that its run put into the ledger. The ledger must match each
// [Checkpoint], which a person keeps somewhere else. Evidence that fails either test is reported as a [*Broken].
//
// A journal may be deleted only on record, by [Ledger.Prune] or [Run.AcknowledgeLoss]. Otherwise its absence is
// broken evidence too.
//
// Format version 1 is described in docs/ledger.md. Every later release reads it.
package ledger

import (
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/state"
)

// Ledger is the evidence in one state directory. It holds no file open.
type Ledger struct{ store *evidence.Store }

// Open returns the ledger in a state directory. Neither has to exist yet.
func Open(dir state.Dir) (*Ledger, error) {
	store, err := evidence.Open(dir)
	if err != nil {
		return nil, err
	}
	return &Ledger{store}, nil
}

// Broken reports evidence that is not as it was recorded.
type Broken = chain.Broken
