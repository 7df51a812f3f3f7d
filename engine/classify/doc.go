// Package classify is the map of the classifier, which turns what a server
// declares into findings. It has no code of its own.
//
// Callers use [github.com/sentinel/sentinel/engine/classify/drift]. Start there.
//
//	drift        compares an approved surface with an observed one, or audits
//	             one alone, and decides which rule each change falls under
//	schema       says whether a new JSON Schema accepts more or less than an old
//	             one, and lists its parameters; it states facts, and rates nothing
//	reach        says what a parameter can get at: a destination, a credential,
//	             code, a path or money
//	wording      finds text that tries to turn a model against its user, in
//	             definitions and in results
//	wording/fit  is the program that fits the points which wording scores with
//	eval         measures recall and false alarms, for "sentinel eval"
//
// The ids and severities of the rules are in the top-level package rules.
//
// Only eval and fit do I/O, so every caller gets the same findings from the same
// surfaces. All input is hostile: the work on a definition is bounded, and what
// cannot be analysed is reported rather than passed.
package classify
