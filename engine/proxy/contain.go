package proxy

import (
	"cmp"
	"fmt"

	"github.com/sentinel/sentinel/engine/enforce/trust"
	"github.com/sentinel/sentinel/engine/evidence"
)

// move changes the agent's score, on record.
func (sc *scope) move(terms trust.Settings, cause trust.Cause, of evidence.SpanID, reason string) {
	reason = sc.rec.text(reason)
	err := sc.account.Adjust(cause, reason, terms, func(was, is trust.Status) error {
		if crossed := is.Score < terms.Threshold && was.Score >= terms.Threshold; crossed || is.Quarantined {
			sc.rec.enter(evidence.Quarantine{Agent: is.ID, Run: sc.rec.journal.Run(), Score: is.Score, Enforced: is.Quarantined})
			outcome := "it would be quarantined, if that were enforced"
			if is.Quarantined {
				outcome = `it is quarantined until a person runs "sentinel quarantine clear ` + is.ID + `"`
			}
			reason += "; " + outcome
			sc.rec.log.Warn("the trust score of agent {agent} is {score}: {reason}",
				"agent", cmp.Or(is.Name, is.ID), "score", is.Score, "reason", reason)
		}
		return sc.rec.emit(evidence.Span{
			Kind: evidence.TrustSpan, Agent: sc.agent, Of: of, Score: &is.Score, Change: is.Score - was.Score, Quarantined: is.Quarantined, Text: reason,
		})
	})
	if err != nil && !sc.rec.failing.Load() {
		sc.rec.log.Error("the trust score cannot be kept", "error", err)
	}
}

// quarantined holds even for a proxy that does not enforce the threshold, so that a restart is no way out.
func (sc *scope) quarantined(terms trust.Settings) bool {
	s := sc.account.Status()
	sc.wanting.Store(s.Score < trust.Full)
	if low := terms.Enforce && s.Score < terms.Threshold; low && !s.Quarantined {
		sc.move(terms, trust.NoChange, 0, "the score was already below the threshold")
		return true
	}
	return s.Quarantined
}

// credit scores a tool call that was allowed.
func (sc *scope) credit(terms trust.Settings, of evidence.SpanID, tool string) {
	sc.mu.Lock()
	after := sc.habits.Record(tool)
	sc.mu.Unlock()
	if after != "" {
		sc.move(terms, trust.Unusual, of, fmt.Sprintf("it has not called %q after %q before", tool, after))
	} else if sc.wanting.Load() {
		sc.move(terms, trust.Allowed, of, "a call was allowed")
	}
}
