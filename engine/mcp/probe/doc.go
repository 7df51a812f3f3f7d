// Package probe reads everything that an MCP server declares: its surface.
//
// [Surface] connects, reads and disconnects. [Attach] reads in the same way, and then hands the open connection to the
// proxy, so that the server that is called is the one that was listed. Both reach the server through a [Dialer], and
// know nothing of configs or of how a process is started.
//
// A probe first finds out which era of the protocol the server speaks: the modern one opens with server/discover, and
// the legacy one with initialize. Real servers meet a request from the other era with an error, with silence or with a
// crash, so stdio.go and http.go each try a sequence of fallbacks. The probe then reads every list to its last page
// (list.go). It returns the whole surface or an error, and never a part.
//
// A probe is read-only by construction. It holds its connection only through a session, whose requests are the closed
// set of methods in session.go. That set has no tools/call, resources/read or prompts/get.
package probe
