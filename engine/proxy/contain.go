package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/internal/trust"
	"github.com/sentinel/sentinel/engine/ledger"
	"github.com/sentinel/sentinel/engine/policy"
)

// move changes the agent's score, on record.
func (sc *scope) move(cause trust.Cause, of ledger.SpanID, reason string) {
	reason = sc.rec.text(reason)
	err := sc.account.Move(cause, reason, sc.terms, func(was, is trust.Standing) error {
		if crossed := is.Score < sc.terms.Threshold && was.Score >= sc.terms.Threshold; crossed || is.Quarantined {
			sc.rec.enter(ledger.Crossing{Agent: is.ID, Run: sc.rec.journal.Run(), Score: is.Score, Enforced: is.Quarantined})
			outcome := "it would be quarantined, if that were enforced"
			if is.Quarantined {
				outcome = `it is quarantined until a person runs "sentinel quarantine clear ` + is.ID + `"`
			}
			reason += "; " + outcome
			sc.rec.log(fmt.Errorf("the trust score of agent %s is %d: %s", cmp.Or(is.Name, is.ID), is.Score, reason))
		}
		return sc.rec.emit(ledger.Span{
			Kind: ledger.TrustSpan, Agent: sc.agent, Of: of, Score: &is.Score, Change: is.Score - was.Score, Quarantined: is.Quarantined, Text: reason,
		})
	})
	if err != nil && !sc.rec.failing.Load() {
		sc.rec.log(fmt.Errorf("the trust score cannot be kept: %w", err))
	}
}

// quarantined holds even for a proxy that does not enforce the threshold, so that a restart is no way out.
func (sc *scope) quarantined() bool {
	s := sc.account.Standing()
	sc.wanting.Store(s.Score < trust.Full)
	if low := sc.terms.Enforce && s.Score < sc.terms.Threshold; low && !s.Quarantined {
		sc.move(trust.Observe, 0, "the score was already below the threshold")
		return true
	}
	return s.Quarantined
}

// credit scores a tool call that was allowed.
func (sc *scope) credit(of ledger.SpanID, tool string) {
	sc.mu.Lock()
	after := sc.habits.Unusual(tool)
	sc.mu.Unlock()
	if after != "" {
		sc.move(trust.Unusual, of, fmt.Sprintf("it has not called %q after %q before", tool, after))
	} else if sc.wanting.Load() {
		sc.move(trust.Allowed, of, "a call was allowed")
	}
}

// Agent is the trust in one credential, or in one name in a project.
type Agent = trust.Standing

// Agents returns those whose score has ever changed.
func Agents() ([]Agent, error) { return trust.All() }

// The errors of the operator's token.
var (
	ErrNoOperatorToken    = trust.ErrNoToken
	ErrWrongOperatorToken = trust.ErrWrongToken
)

// HasOperatorToken reports whether one has been made.
func HasOperatorToken() bool { return trust.HasToken() }

func recordAction(a ledger.Action) error {
	l, err := ledger.Open()
	if err != nil {
		return err
	}
	a.By = ledger.Whoever()
	return l.Append(a)
}

// NewOperatorToken returns a token of which only the hash is kept. To replace one takes that one.
func NewOperatorToken(old string) (string, error) {
	return trust.NewToken(old, func() error { return recordAction(ledger.Action{Action: "new-token"}) })
}

// FindAgent returns the agent of that id or name or, with none, the only one that is quarantined.
func FindAgent(name string) (Agent, error) {
	all, err := Agents()
	all = slices.DeleteFunc(all, func(a Agent) bool { return name != "" && a.ID != name && !strings.EqualFold(a.Name, name) })
	if name == "" || len(all) > 1 {
		all = slices.DeleteFunc(all, func(a Agent) bool { return !a.Quarantined })
	}
	switch {
	case err != nil:
		return Agent{}, err
	case len(all) == 0:
		return Agent{}, errors.New("no such agent is quarantined")
	case len(all) > 1:
		return Agent{}, fmt.Errorf("%d agents are quarantined: name one by its id", len(all))
	}
	return all[0], nil
}

// Clear lifts an agent's quarantine and restores its score, on record.
func Clear(a Agent, token, reason string) error {
	if err := trust.Authorize(token); err != nil {
		return err
	}
	return a.Account().Clear(func() error {
		return recordAction(ledger.Action{Action: "clear-quarantine", Agent: a.ID, Reason: redact.Known{token: policy.Redacted}.Text(reason)})
	})
}
