// Package wrap puts a project's servers behind the proxy, and takes them out again.
//
// [PlanWrap] moves each server from the clients' configs into sentinel.yaml, and leaves
// each client one entry that starts "sentinel proxy". It records every edit, with the text
// that it cut, under the key "wrapped" in sentinel.yaml. [PlanUnwrap] undoes those edits,
// last first, which restores the configs byte for byte unless a server has changed since.
//
// Planning starts nothing and writes nothing: it edits drafts of the files, and returns
// a [Plan] to show to the user. [Plan.Apply] then writes all of the files or none.
//
// Wrapping must neither change what a server is nor lift a restriction on it. Whatever a
// plan would not preserve is returned as joined [Refusal] errors. The checks are in checks.go
// and permissions.go. As a last check, the drafts are loaded as a project, whose servers must
// have the same names and launches as before, so that the lock still holds.
//
// What each client needs in the proxy's entry is data in package clients.
package wrap
