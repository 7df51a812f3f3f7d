// Package wrap puts a proxy before each of a project's servers, and takes it away again.
//
// [PlanWrap] edits each entry of the clients' configs in place, into the form that package clients describes
// (entry.go). [PlanUnwrap] undoes those edits from the text alone, so it needs no record and works in any clone.
// An earlier release moved the servers into sentinel.yaml instead. Both first move such servers back (moved.go).
//
// Planning starts nothing and writes nothing: it edits drafts of the files, and returns
// a [Plan] to show to the user. [Plan.Apply] then writes all of the files or none.
//
// An entry is wrapped only if it reads back as the same launch, and unwraps to the same bytes. Any other is left as
// it is, with a [Refusal] in the plan. As a last check, the drafts are loaded as a project, whose servers must have
// the same names and launches as before, so that the lock still holds.
package wrap
