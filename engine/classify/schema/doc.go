// Package schema states facts about JSON Schemas. [Parameters] lists the
// properties that one declares. [Compare] says whether a new one accepts the
// same, more, fewer or other instances than an old one, and where they differ.
//
// Inclusion is too costly to decide in general, so the answers err one way.
// [Equal] and [Narrowed] are proofs. [Widened] is one too, unless a property
// was declared. What cannot be proved is [Incomparable].
//
// A schema may be absent, malformed or hostile. Nothing is fetched, no pattern
// is run, and the work of one call is bounded by the size of its schemas (budget.go).
//
// # How two schemas are compared
//
//  1. Each place in a schema is a node (document.go). Following $ref and allOf
//     gives a conjunction: the nodes that must all hold (conjunction.go).
//  2. Multiplying out anyOf and oneOf turns a conjunction into a union of
//     branches, which are sorted by the class of instance that they accept:
//     strings, numbers, objects and so on (union.go).
//  3. For each class, old branches are paired with new ones (match.go), and each
//     pair is compared keyword by keyword (bounds.go, conditions.go, array.go,
//     object.go, oneof.go, unproved.go). Properties and items lead back to step 1.
//  4. Each comparison has an outcome, with links to those below it (outcome.go).
//     The report walks these links to list the differences (report.go).
package schema
