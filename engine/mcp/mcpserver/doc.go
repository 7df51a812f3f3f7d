// Package mcpserver is the server's side of MCP, over stdio and Streamable HTTP. It frames
// and checks messages, and leaves their meaning to a [Session].
//
// Start at [ServeStdio] or [ServeHTTP]. Each opens one Session for each [Peer], and calls
// [Session.Serve] with each [Request]. [Listen] returns the listener for ServeHTTP, and the
// [AccessControl] that checks the Host, Origin and token of every HTTP request.
//
// Both eras of the protocol are served. A legacy client opens with initialize, has a session,
// and can be sent requests ([Peer.Ask]). A modern client describes itself in each request.
//
// # Goroutines
//
// A Session sees an ordinary server: calls of Serve may overlap, and each may wait as long as
// it likes, provided that it gives up when [Request.Context] ends.
//
// On HTTP, each request has the goroutine that net/http gives it, and each peer has one that
// closes it. On stdio, one goroutine reads, and one writes the messages that belong to no
// request. Requests on stdio start in the order in which they were sent, and the next one starts
// when the last has been answered or has begun to wait. handoff.go says how that is done.
//
// No mutex of this package is held while a method of a Session runs.
package mcpserver
