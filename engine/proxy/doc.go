// Package proxy is the MCP server that agents talk to. It relays to the project's servers,
// and shows and calls only what the lock approves.
//
// Start at [New] and [Proxy.ServeStdio], then read session.callTool in call.go. A request passes these stages:
//
//  1. The routing table (routing.go) says which server the request is for, and whether the lock
//     approves what it names. Package guard makes that judgement, and refusal.go words it.
//  2. [enforce.Conversation.Decide] allows or denies the request, and records that (authorize.go).
//     The refusals of stage 1 pass through it too. A person may be asked (consent.go).
//  3. The request is translated to the server's era (era.go, input.go) and sent (relay.go).
//  4. Whatever the server writes is labelled before the agent can see it (label.go).
//
// Each client has a session, and each session its own upstream for each server, as the client
// would have without the proxy. An upstream connects, reads the server's lists again when they
// may have changed, and publishes an immutable serverState. The states merge into an immutable
// routingTable, so a request reads it without a mutex, and waits for the next by a channel.
//
// # Goroutines
//
// Requests are served on the goroutines of package mcpserver, and servers are read on those of
// package wire. The proxy starts these:
//
//   - For the run: one that prunes old runs, and those of [enforce.Enforcer.Start].
//     ServeStdio and Listen wait for them.
//   - For a session: one that polls the lock, one for each upstream, one for each subscription
//     at a server, and two for each request of a server that the client has yet to answer.
//     All are in session.workers, which session.Close waits for.
//
// # Locks
//
// A goroutine takes mutexes in this order:
//
//	session.reloadMu or sessionHealth.mu, then Proxy.settingsMu or session.mu
//	session.mu, then upstream.mu
//
// resourceOwners.mu is held alone. Under session.mu and upstream.mu nothing waits, no file is
// touched and no conversation is called: messages are only queued, or written if the pipe has room.
package proxy
