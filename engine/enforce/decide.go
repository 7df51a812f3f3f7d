package enforce

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sentinel/sentinel/engine/enforce/answers"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/enforce/trust"
	"github.com/sentinel/sentinel/engine/evidence"
)

// Decision is what becomes of one call. It is already in the journal when the caller gets it.
type Decision struct {
	// Outcome is Allow if the call may be sent, Ask if a person may allow it, and otherwise Deny.
	Outcome policy.Outcome
	// Refusal is set if the outcome is Deny.
	Refusal *Refusal
	// Question is set if the outcome is Ask. Show it to a person, and give the answer to [Decision.Pending].
	Question *Question

	call     Call             // whose Consent is known to be valid
	action   provenance.Node  // the call, in the conversation's history
	matches  policy.Decision  // the rules that object, less those that a person has overruled
	open     []objection      // what is left of those for a person to overrule
	request  *answers.Request // that Question puts
	taint    taintSource      // at the time of the call
	span     evidence.Span
	storedAs string   // the id of the conversation's log, at the time of the call
	secrets  []string // that were found among the arguments, if the span holds those
}

// RuleUnrecorded is the rule of the refusal for a call whose decision cannot be written to the journal.
const RuleUnrecorded = "unrecorded"

var (
	unrecorded = &Refusal{
		Rule:   RuleUnrecorded,
		Cause:  "the decision cannot be recorded, so the request was not sent",
		Remedy: "see the proxy's log, and mend its state directory",
	}
	quarantined = &Refusal{
		Rule:   "quarantine",
		Cause:  "this agent's trust score has fallen below the threshold",
		Remedy: `review what it did with "sentinel runs show"`,
	}
	notApproved = &Refusal{Rule: "declined", Cause: "a person did not approve this call", Remedy: "do this themselves"}
	notAnswered = &Refusal{Rule: "unanswered", Cause: "the question about this call got no answer", Remedy: "confirm it"}
)

// Decide decides a call, records the decision, and scores the agent. It denies a call for the first of these reasons:
//
//  1. The journal cannot be written, or the stored conversation cannot be read.
//  2. The agent is quarantined.
//  3. The caller has refused the call ([Call.Refusal]).
//  4. A rule of the policy objects, and no person has overruled it, now or by an answer that is remembered.
//     With [Options.Monitor] that is only recorded.
//  5. A person was asked, and did not approve.
func (c *Conversation) Decide(call Call) *Decision {
	call.Consent = call.validConsent()
	d := &Decision{Outcome: policy.Deny, call: call}

	refusal := c.precheck(&d.call)
	c.judge(d, refusal == nil)
	if refusal == nil {
		c.remember(call.Consent)
	}

	switch {
	case refusal != nil:
		c.deny(d, refusal, refusal.Misuse && call.Method == MethodCallTool)
	case len(d.matches) > 0:
		c.handleObjection(d)
	case call.Consent.answer == declined: // the taint was reset while the person read
		c.deny(d, notApproved, false)
	case call.Consent.answer == unanswered:
		c.deny(d, notAnswered, false)
	default:
		d.span.Outcome = policy.Allow
		c.allow(d)
	}
	return d
}

// precheck returns the refusal for a call that does not get as far as the policy, or nil.
// It first records the tool's declared arguments and the policy, which a replay of the decision needs.
func (c *Conversation) precheck(call *Call) *Refusal {
	c.recorder.firstAnchor.Wait()
	var toolErr error
	if call.Method == MethodCallTool && call.Refusal == nil {
		toolErr = c.recorder.recordTool(call.Target, call.Settings)
	}
	isQuarantined := c.checkQuarantine(call.Settings)
	policyErr := c.recorder.recordPolicy(call.Settings)
	storeErr := c.prepare(call.Settings)
	switch {
	case toolErr != nil, policyErr != nil:
		return unrecorded
	case storeErr != nil:
		return Unstored
	case isQuarantined:
		return quarantined
	default:
		return call.Refusal
	}
}

// judge adds the call to the history and prepares its span. With askPolicy it also finds the rules that object.
func (c *Conversation) judge(d *Decision, askPolicy bool) {
	call := &d.call
	policyCall := call.forPolicy()
	recordable := withinValueLimit(policyCall.Parsed)

	// A later round of an allowed call is not judged again: what the
	// server has asked in between would taint the call's own second round.
	channel := call.Channel
	if call.Consent.IsLaterRound() {
		channel = ""
		askPolicy = askPolicy && call.Method != MethodCallTool
	}
	var query Query
	if askPolicy && call.Method == MethodCallTool {
		query.Tool = &policyCall
	} else if askPolicy {
		query = Query{Server: call.Target.Server, Channel: channel}
	}

	c.mu.Lock() // no result is labelled between the judgement and the action
	c.history.trace.UseSources(call.Sources)
	if call.Prompt != "" {
		c.addPrompt(call.Prompt)
	}
	d.matches, d.action = c.history.Decide(call.Settings.policy, query)
	labels := vouchedLeaves(&c.history, recordable)
	c.history.trace.UseSources(nil)
	d.taint = c.taint
	d.storedAs = c.seen.ID
	c.mu.Unlock()

	d.span = c.newSpan(evidence.DecisionSpan, d.action)
	d.span.Judged = askPolicy
	d.span.Channel = channel
	c.recorder.describeCall(d, policyCall, recordable, labels)
	d.matches = slices.DeleteFunc(d.matches, call.Consent.overrules)
}

// handleObjection ends a decision that the policy objects to.
func (c *Conversation) handleObjection(d *Decision) {
	mayOverrule := d.matches.Outcome() == policy.Ask
	overruled := false
	if mayOverrule {
		overruled = c.applyAnswers(d)
	}
	switch {
	case overruled:
		d.span.Outcome = policy.Allow
		c.allow(d)
	case c.enforcer.opts.Monitor:
		refusal := policyRefusal(d)
		c.logObjection(d, refusal)
		d.span.Monitor = true
		c.explain(d, d.matches.Outcome(), refusal.Rule, refusal.Cause)
		c.allow(d)
	case mayOverrule:
		c.ask(d)
	default:
		refusal := policyRefusal(d)
		c.logObjection(d, refusal)
		// A client sends a completion for each key that the user presses, and a server asks for sampling.
		byAgent := d.span.Channel != policy.Completions && d.span.Channel != policy.Sampling
		c.deny(d, refusal, byAgent)
	}
}

// decisive returns the match that stops a call, which is none that remembered answers overrule.
func (d *Decision) decisive() policy.Match {
	if len(d.open) == 0 {
		return d.matches.Decisive()
	}
	return d.matches[slices.IndexFunc(d.matches, func(m policy.Match) bool { return m.Rule == d.open[0].Rule })]
}

// allow lets the call go, provided that the decision can be recorded.
func (c *Conversation) allow(d *Decision) {
	if err := c.record(d); err != nil {
		d.Refusal = unrecorded
		return
	}
	d.Outcome = policy.Allow
	if d.call.Method == MethodCallTool {
		c.scoreAllowedCall(d)
	}
}

// deny refuses the call. With penalize, it lowers the agent's score.
func (c *Conversation) deny(d *Decision, refusal *Refusal, penalize bool) {
	c.explain(d, policy.Deny, refusal.Rule, refusal.Cause)
	if err := c.record(d); err != nil {
		d.Refusal = unrecorded
		return
	}
	d.Refusal = refusal
	if penalize {
		reason := fmt.Sprintf("%s %q was denied: %s", d.call.Method, c.recorder.outlineName(&d.call), refusal.Rule)
		c.adjustScore(d.call.Settings, trust.Denial, d.span.ID, reason)
	}
}

// explain adds to the span of a decision which rule objects, and why.
func (c *Conversation) explain(d *Decision, outcome policy.Outcome, rule, cause string) {
	d.span.Outcome = outcome
	d.span.Rule = rule
	d.span.Text = c.recorder.redact(cause, d.secrets...)
}

// record writes the span of a decision, with what came of asking a person.
func (c *Conversation) record(d *Decision) error {
	d.span.Person = cmp.Or(d.span.Person, d.call.Consent.words())
	return c.recorder.write(d.span)
}

func (c *Conversation) logObjection(d *Decision, refusal *Refusal) {
	outcome := "is denied"
	if c.enforcer.opts.Monitor {
		outcome = "would be denied"
	}
	c.recorder.log.Warn(`{method} "{name}" {outcome}: {rule}: {reason}`,
		"server", d.span.Server, "method", d.span.Method, "name", d.span.Name,
		"outcome", outcome, "rule", refusal.Rule, "reason", c.recorder.redact(refusal.Cause, d.secrets...))
}

// policyRefusal words the denial of a call that the policy objects to.
func policyRefusal(d *Decision) *Refusal {
	m := d.decisive()
	r := &Refusal{Rule: m.Rule, Cause: m.Cause, Remedy: "do this themselves, or to change the policy in sentinel.yaml"}
	forServer := d.call.Method == MethodSample // a server is not told what the agent has read
	if d.taint.description != "" && mayFollowFromTaint(m) && !forServer {
		r.Cause += ". Untrusted content came from " + d.taint.description
	}
	if d.lacksPrompt(m) {
		r.Cause += ". " + noPrompt
	}
	if answer := d.call.Consent.answer; m.Ask && answer != noAnswer {
		r.Cause += ". A person " + answer.words()
	}
	return r
}

const noPrompt = "No hook has told Sentinel what the user wrote"

// lacksPrompt reports whether a match may be due only to a client that does not pass the user's words on.
func (d *Decision) lacksPrompt(m policy.Match) bool {
	return (m.Rule == policy.NewDestination || m.Rule == policy.NewLink) && d.action.Provenance&provenance.User == 0
}

// mayFollowFromTaint is false for the rules that object to a call whatever the agent has read.
func mayFollowFromTaint(m policy.Match) bool {
	return m.Rule != policy.UnnamedTool && m.Rule != policy.UndeclaredArgument
}
