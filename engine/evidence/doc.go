// Package evidence writes the two records that Sentinel keeps in the state directory. Package ledger verifies them.
//
// # The ledger
//
// The ledger is one hash chain (see package chain) of what was probed, found and approved. It is a bbolt database
// that every Sentinel process shares. [Store.Append] adds entries, each of which holds one [Payload], and
// [Store.Follow] reads them back. A process has the database open only for the length of one transaction.
//
// # Journals
//
// Each run of the proxy writes its decisions as [Span] values to a [Journal]: a hash chain of its own, in a file of
// JSON Lines that no other process writes. So a tool call never waits for the database. From time to time the run
// appends the head of its journal to the ledger as an [Anchor], after which the journal cannot be cut or rewritten
// unnoticed.
//
// # Cancellation
//
// The end of a context stops a wait for the database's file lock, and stops a read between two batches. It never
// stops a transaction that has begun. A caller whose record must outlast an interrupt passes a context that is not
// cancelled, as a Journal does for its anchors.
//
// Both formats are described in docs/ledger.md and docs/runs.md.
package evidence
