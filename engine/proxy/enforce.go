package proxy

import (
	"fmt"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/trust"
)

// enforce records a decision and scores it. Only if it returns nil may the
// request go on. answer is what came of asking a person.
func (s *session) enforce(x *errand, answer answer) *refusal {
	span, why := x.span, x.refusal
	span.Outcome, span.Person = policy.Allow, string(answer)
	byPolicy := why == nil && len(x.decision) > 0
	if byPolicy {
		why, span.Monitor = denied(x.decision.Decisive(), x.taint, answer), s.opts.Monitor
	}
	if why != nil {
		span.Outcome, span.Rule, span.Text = policy.Deny, why.rule, s.rec.text(why.cause, x.secrets...)
	}
	if byPolicy {
		verb := "is denied"
		if span.Monitor {
			verb = "would be denied"
		}
		s.rec.log.Warn(`{method} "{name}" {outcome}: {rule}: {reason}`, "server", span.Server,
			"method", span.Method, "name", span.Name, "outcome", verb, "rule", span.Rule, "reason", span.Text)
	}
	if span.Monitor {
		span.Outcome, why = x.decision.Outcome(), nil
	}
	switch isCall := span.Method == "tools/call"; {
	case s.rec.emit(span) != nil:
		return unrecorded
	case why == nil && isCall:
		s.scope.credit(x.settings.quarantine, span.ID, span.Name)
	case why != nil && x.blamesAgent(why) && answer != unasked: // a person might well have approved
		reason := fmt.Sprintf("%s %q was denied: %s", span.Method, s.rec.outlineName(x), why.rule)
		s.scope.move(x.settings.quarantine, trust.Denial, span.ID, reason)
	}
	return why
}

// blamesAgent is false where a server has changed or failed, and for what a
// client sends by itself: a completion comes with each key that the user presses.
func (x *errand) blamesAgent(why *refusal) bool {
	if x.refusal != nil {
		return x.span.Method == "tools/call" && (why.rule == ruleUnknownTool || why.rule == ruleFirstSight)
	}
	return x.span.Channel != policy.Completions && x.span.Channel != policy.Sampling
}

// recordQuestion records that a call waits for a person.
func (s *session) recordQuestion(x *errand) *refusal {
	span := x.span
	span.Outcome, span.Rule, span.Text = policy.Ask, x.decision.Decisive().Rule, s.rec.text(x.decision.Decisive().Cause, x.secrets...)
	if s.rec.emit(span) != nil {
		return unrecorded
	}
	return nil
}
