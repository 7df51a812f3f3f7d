// Package wire speaks JSON-RPC to MCP servers over stdio, Streamable HTTP and HTTP+SSE.
//
// # Messages
//
// [Decode] reads a [Message], and [Message.Append] writes one. Params and results are each an [Object], which keeps
// the bytes that were sent, so that Sentinel fingerprints and relays exactly what was on the wire.
//
// Sentinel must see the same message as any other client would. So the package rejects whatever two JSON readers
// could read differently: duplicate keys, keys that differ from a known one only by case, and a message beside a
// carriage return.
//
// # Connections
//
// A [Conn] is the client's side of a connection to one server, over any of the three transports. [Conn.Start] and
// [Conn.Send] send requests, and a [Handler] receives the server's own requests and notifications.
//
// The protocol has two eras. A legacy session opens with initialize. From [ModernVersion] on there is no session,
// and each request describes itself in its _meta.
package wire
