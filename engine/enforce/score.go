package enforce

import (
	"cmp"
	"fmt"

	"github.com/sentinel/sentinel/engine/enforce/trust"
	"github.com/sentinel/sentinel/engine/evidence"
)

// checkQuarantine reports whether the agent is quarantined, or now becomes so. A quarantine holds
// even in a run that does not enforce the threshold, so that a restart is no way out.
func (c *Conversation) checkQuarantine(s *Settings) bool {
	status := c.account.Status()
	c.belowFull.Store(status.Score < trust.Full)
	if c.enforcer.opts.Quarantine && status.Score < s.threshold && !status.Quarantined {
		// An adjustment by no points stores the quarantine, and records it.
		c.adjustScore(s, trust.NoChange, 0, "the score was already below the threshold")
		return true
	}
	return status.Quarantined
}

// scoreAllowedCall lowers the score a little for an unusual tool call, and otherwise lets it recover.
func (c *Conversation) scoreAllowedCall(d *Decision) {
	tool := d.span.Name
	c.mu.Lock()
	unusualAfter := c.habits.Record(tool)
	c.mu.Unlock()
	switch {
	case unusualAfter != "":
		reason := fmt.Sprintf("it has not called %q after %q before", tool, unusualAfter)
		c.adjustScore(d.call.Settings, trust.Unusual, d.span.ID, reason)
	case c.belowFull.Load():
		c.adjustScore(d.call.Settings, trust.Allowed, d.span.ID, "a call was allowed")
	}
}

// adjustScore changes the agent's trust score, and records the change. causeSpan is the span that led to it.
func (c *Conversation) adjustScore(s *Settings, cause trust.Cause, causeSpan evidence.SpanID, reason string) {
	rec := c.recorder
	reason = rec.redact(reason)
	quarantine := trust.Settings{Threshold: s.threshold, Enforce: c.enforcer.opts.Quarantine}
	err := c.account.Adjust(cause, reason, quarantine, func(before, after trust.Status) error {
		text := reason
		crossed := after.Score < s.threshold && before.Score >= s.threshold
		if crossed || after.Quarantined {
			text = c.reportLowScore(after, reason)
		}
		return rec.write(evidence.Span{
			Kind: evidence.TrustSpan, Agent: c.agent, Of: causeSpan, Text: text,
			Score: &after.Score, Change: after.Score - before.Score, Quarantined: after.Quarantined,
		})
	})
	if err != nil && !rec.failing.Load() {
		rec.log.Error("failed to save the trust score", "error", err)
	}
}

// reportLowScore tells the ledger and the log of a score below the threshold.
// It returns the reason with its consequence added.
func (c *Conversation) reportLowScore(status trust.Status, reason string) string {
	rec := c.recorder
	rec.addToLedger(evidence.Quarantine{
		Agent: status.ID, Run: rec.journal.Run(), Score: status.Score, Enforced: status.Quarantined,
	})
	if status.Quarantined {
		reason += `; it is quarantined until a person runs "sentinel quarantine clear ` + status.ID + `"`
	} else {
		reason += "; it would be quarantined, if that were enforced"
	}
	rec.log.Warn("the trust score of agent {agent} is {score}: {reason}",
		"agent", cmp.Or(status.Name, status.ID), "score", status.Score, "reason", reason)
	return reason
}
