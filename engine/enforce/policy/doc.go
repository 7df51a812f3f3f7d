// Package policy decides whether an agent may make a call, given where what the agent has read came from.
//
// A [Policy] names the tools that may be called. Each [Tool] has rules, and a [Rule] can only deny: a call is
// allowed if the policy names its tool and no rule matches. Start with [Policy.Decide]. After a call,
// [Tool.LabelResult] says whether its result taints the conversation.
//
// The package does no I/O, so the proxy, the tests of a policy and replays cannot disagree. What it needs from
// outside comes in through [Origins] and a [Resolver].
//
// # Conditions
//
// [Compile] turns a rule's deny_if into a tree of tests (lexer.go, parser.go), which a call is evaluated against
// (condition.go). A test is about operands: constants, arguments, and facts that are derived from the arguments,
// such as their recipients or the hosts of their URLs (operand.go, fact.go).
//
// A screen is a test that picks out values of a call: the destinations that nobody vouched for, or the sensitive
// paths (screen.go, destination.go, sensitive.go). A person is asked about the values for which a rule objects
// (values.go).
//
// Evaluation fails closed. If an argument is missing, has the wrong type, or could be read differently by two
// servers, the rule matches and no person may overrule it, unless it is a [Rule.IfTainted].
//
// # Records
//
// A journal keeps a call with secrets and long texts taken out, or only as an outline. A [ReadSet] tells the
// recorder what the rules read, so that it can keep enough for a replay. When a replayed rule needs something that
// the record lacks, its [Match] is marked Unknown (redacted.go, outline.go).
//
// The errors of evaluation become the Cause of a Match, which is shown to the model and stored in journals.
// They never repeat the value of an argument.
package policy
