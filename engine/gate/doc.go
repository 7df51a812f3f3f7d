// Package gate takes a project's servers from their configs, through a probe, to findings.
//
// [Open] reads a project, and each command is a method of the [Gate] in a file of its name:
//
//   - [Gate.Approve] puts each server to a [Reviewer], and writes the lock.
//   - [Gate.Verify] compares the live servers with the lock.
//   - [Gate.Check] audits surfaces that have no baseline.
//   - [Gate.Diff] and [Gate.DiffBase] compare files, and start nothing.
//   - [Gate.Probe], [Gate.Login] and [Gate.Logout] reach one server.
//
// A command that reaches servers has a run, which holds its report and goes through the same stages:
//
//  1. Admit (admit.go): leave out each server whose config is unusable or whose launch is not approved.
//  2. Observe (observe.go): resolve the code, leave out what is not as pinned, and probe the rest.
//  3. Judge: turn the observations into findings. For Verify this is a list of checks, which is the place to start.
//  4. Record (record.go): add the probes and the findings to the ledger.
//
// Once a project has a lock, the only way to start a configured server whose launch is not in it is Approve, after
// its reviewer has agreed. A server that is left out at any stage is in the report, so it never passes unseen.
package gate
