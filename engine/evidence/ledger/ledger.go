// Package ledger verifies, exports and replays the evidence: one hash chain
// of what was probed, found and approved, and one for each run of the proxy.
//
// Format version 1 is described in docs/ledger.md. Every later release reads it.
package ledger

import (
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/evidence/chain"
	"github.com/sentinel/sentinel/engine/state"
)

// Ledger is the evidence in one state directory. It holds nothing open.
type Ledger struct{ store *evidence.Store }

// Open returns the user's ledger, which need not exist yet.
func Open(dir state.Dir) (*Ledger, error) {
	store, err := evidence.Open(dir)
	return &Ledger{store}, err
}

// Broken reports evidence that is not as it was recorded.
type Broken = chain.Broken
