// Package draft writes the policy for a tool from its definition. The same entries are what "sentinel policy init"
// writes ([YAML]) and what the proxy applies in a project that has no policy ([Tool.Entry]).
//
// A draft asks a person only after untrusted content, and only about a call that sends data or money to a
// destination that the user did not give, grants access, destroys, runs code, or changes a sensitive file.
// A tool whose effect cannot be told is asked about too.
//
// effect.go judges what a tool does, parameters.go sorts its parameters, and rules.go turns both into rules.
// The words that they go by are in words.txt. The package does no I/O.
package draft
