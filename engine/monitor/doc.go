// Package monitor watches servers on a schedule, and scores a server from the evidence in the ledger.
//
// Start at [Open]. [Monitor.Watch] probes the servers of a project or of the registry, and raises alerts.
// [Monitor.Find] and [Monitor.Servers] give assessments, by the formula in docs/score.md.
//
// # The index
//
// The ledger is the monitor's only record. All that the monitor knows is in an index, which it builds by applying the
// ledger's entries in order: a history for each server, the alerts that are not delivered yet, and the hosts that have
// asked for a pause. So a probe, its findings and its alert are stored together or not at all, and what other commands
// record counts too. The file monitor.cache holds a copy of the index, only to make the next start faster.
//
// # A watch
//
// A watch of a project runs the gate's verify, so the two cannot disagree (watch_project.go). A watch of the registry
// probes the remote servers in the mirror (watch_registry.go), and compares each with the first surface that it showed
// (judge.go). Every request of either goes through a throttledTransport, which enforces docs/probing.md.
//
// A watch has these goroutines:
//   - the caller's, which plans what to probe;
//   - for the registry, one for each host, which probes that host's servers one at a time;
//   - one that appends to the ledger in batches (watcher.writeBatches);
//   - one alertSender for each sink.
//
// Mutexes are taken in this order: recorder.writeMu, recorder.mu, Monitor.mu, throttledTransport.mu.
// watcher.progressMu is never held with another.
package monitor
