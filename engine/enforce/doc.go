// Package enforce decides what an agent may do, given what it has read, and keeps the evidence.
// It knows nothing of how a call arrives: the caller turns its own messages into a [Call] or a [Result].
//
// Start at [Conversation.Decide], in decide.go. That is where a call is denied.
//
// # Use
//
// An [Enforcer] is one run, with one journal. It has a [Conversation] for each [Party], which holds
// the agent's taint and trust score. The caller reports all that passes in either direction:
//
//   - [Conversation.Prompt] for what the user wrote, which may vouch for arguments.
//   - [Conversation.Decide] before a call is sent. The call may go only if the outcome is Allow.
//     If the outcome is Ask, the caller shows a person the question, and decides again with the [Consent].
//   - [Conversation.Observe] before the agent sees a result, and [Conversation.ObserveMessage] before
//     it sees anything else that a server wrote. Either may taint the conversation.
//
// Other processes may serve the same conversation. stored.go takes in what they have stored, before each step.
//
// [History] is the part of a Conversation that does no I/O. Package replay and the tests of a policy use it alone.
//
// # What is recorded
//
// A decision is written to the journal before Decide returns, and a call that cannot be recorded is
// denied. decisionspan.go chooses what is kept of a call, and redactor.go removes the secrets.
// Most results are recorded, and all are screened by the shield, after the agent has them.
//
// # Goroutines and locks
//
// An Enforcer and its Conversations are safe for concurrent use. [Enforcer.Start] starts four
// goroutines, and the function that it returns waits for them. One writes the spans that no call waits
// for, one anchors the run in the ledger, one screens results, and one prunes the stored conversations.
//
// Enforcer.mu is taken before Conversation.mu. Conversation.mu may be held while the journal
// and the conversation's log are written, because they must see changes of taint in the order in which
// those happened. A trust account's lock may be held while recorder.mu is taken, and recorder.mu while
// the journal is written. No other two are held together, and a caller may hold any lock of its own.
package enforce
