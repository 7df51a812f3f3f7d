// Package verdicttest has only a property test: over random histories of a project,
// verify, the proxy, watch, score and the page give one verdict on each server.
//
// Start with TestOneVerdict. It applies each random step both to a real project (world_test.go) and to a model of
// what should follow (model_test.go), and compares the two.
package verdicttest
