package proxy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/enforce/trust"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/internal/redact"
	"github.com/sentinel/sentinel/engine/state"
)

// Agent is the trust in one credential, or in one name in a project.
type Agent = trust.Status

// Agents returns those whose score has ever changed.
func Agents(dir state.Dir) ([]Agent, error) { return trust.All(dir) }

// The errors of the operator's token.
var (
	ErrNoOperatorToken    = trust.ErrNoToken
	ErrWrongOperatorToken = trust.ErrWrongToken
)

// HasOperatorToken reports whether one has been made.
func HasOperatorToken(dir state.Dir) bool { return trust.HasToken(dir) }

func recordAction(dir state.Dir, a evidence.Action) error {
	l, err := evidence.Open(dir)
	if err != nil {
		return err
	}
	a.By = evidence.CurrentPerson()
	return l.Append(context.Background(), a)
}

// NewOperatorToken returns a token of which only the hash is kept. To replace one takes that one.
func NewOperatorToken(dir state.Dir, old string) (string, error) {
	return trust.NewToken(dir, old, func() error { return recordAction(dir, evidence.Action{Action: "new-token"}) })
}

// FindAgent returns the agent of that id or name or, with none, the only one that is quarantined.
func FindAgent(dir state.Dir, name string) (Agent, error) {
	all, err := Agents(dir)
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
func Clear(dir state.Dir, a Agent, token, reason string) error {
	if err := trust.Authorize(dir, token); err != nil {
		return err
	}
	return a.Account(dir).Clear(func() error {
		return recordAction(dir, evidence.Action{Action: "clear-quarantine", Agent: a.ID, Reason: redact.Known{token: policy.Redacted}.Text(reason)})
	})
}
