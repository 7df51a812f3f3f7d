// Package verdicttest has only a property test: over random histories of a project,
// verify, the proxy, watch, score and the page give one verdict on each server.
package verdicttest
