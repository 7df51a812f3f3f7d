// Package agents tests the sentinel binary inside real agent clients: Claude Code, Codex, Gemini CLI and opencode.
// A scripted model tells each client which tools to call, and the tests look at what the servers received
// and at what the model was sent. Start with TestProtection.
//
//	go test -tags interop ./interop/agents
//
// The tests need Linux with user namespaces, Node.js 22, and the npm registry, from which they install the clients
// into a scratch folder. SENTINEL_TEST_CLIENTS names a folder in which npm has already installed the same versions.
// The clients run with an empty environment and home, in a network namespace that has only loopback.
package agents
