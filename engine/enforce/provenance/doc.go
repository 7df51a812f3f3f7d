// Package provenance tracks where everything that an agent has seen came from.
//
// A [Trace] is a graph of the agent's actions and of what the agent was shown. Each [Node] has one of four
// [Labels], and its provenance is the union of the labels of all its ancestors. A model's context is opaque, so
// each action descends from everything that came before it: after one untrusted result, every later action is
// tainted. Nothing here looks for an attack in a text.
//
// A single argument can be cleaner than its action. If its value occurs whole in a prompt, or in trusted output
// from before the taint, that text vouches for it, and the argument gets that text's label alone. So "mail this to
// ann@example.com" still works after the agent has read a web page. See [Trace.Of].
//
// Start with [Trace].
package provenance
