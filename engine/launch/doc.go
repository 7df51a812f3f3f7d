// Package launch is the one way to start or reach an MCP server.
//
// A config is code: whoever can edit it chooses a command that Sentinel would run with the user's secrets. So nothing
// is started from a config alone. [Prepare] takes a server together with an [Approval], which says on what grounds the
// server may start, checks those grounds, and returns a [Target]. A Target is the only value that can be started, and
// no other package can build or change one.
//
// The steps, in order:
//
//  1. The caller chooses the Approval: [ByLock] almost always. Its other constructors, and [Remote], are the complete
//     list of exceptions, so searching for them finds every start that the lock does not cover.
//  2. [Resolve] asks the registries which code the launch stands for today. It needs an Approval too, because it runs
//     a package manager in the server's environment.
//  3. [Prepare] expands the variables, and rewrites the command line to run exactly the pinned code.
//  4. [Target.Probe] or [Target.Attach] starts or dials the server. The process is started in start.go.
//
// Package pin understands the command lines of npx, uvx, docker and the like. Package oauth signs in to remote
// servers. Package internal/child runs the processes, and cannot be imported from outside this directory.
package launch
