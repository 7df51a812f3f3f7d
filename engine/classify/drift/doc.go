// Package drift classifies what a server declares, against an approved
// surface or with none.
//
// Start at [Classifier.Compare], which judges drift, and [Classifier.Audit],
// which judges a server that has no approved surface. A structural diff
// (diff.go) states what changed, and separate checks judge the changes:
//
//   - item.go: added, removed and changed items, and their text
//   - schemas.go: input and output schemas, and the arguments of prompts
//   - power.go: parameters that take a destination, a credential or code
//   - defaults.go: defaults that move to an address, or turn a safety switch off
//   - annotations.go: what a tool claims about its effects
//   - lookalike.go, sharedname.go and toxicflow.go: tools among other tools
//   - crosscheck.go: a server that answers two observers differently
//
// A change that no check explains is still reported.
package drift
