// Package operator holds the actions by which a person overrides enforcement: making the operator
// token ([NewToken]), lifting a quarantine ([ClearQuarantine]), answering a request ([Allow]), and
// resetting the taint of a running proxy ([Taints], [Taint.Reset]).
//
// Each of these is added to the ledger first, and is not carried out if that fails.
// No MCP method leads here, so an agent cannot ask a proxy for any of them.
package operator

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

// record adds an action of the current user to the ledger.
func record(ctx context.Context, dir state.Dir, action evidence.Action) error {
	store, err := evidence.Open(dir)
	if err != nil {
		return err
	}
	action.By = evidence.CurrentPerson()
	return store.Append(ctx, action)
}

// NewToken returns a new operator token, of which only the hash is kept. If there is a token, old must be it.
func NewToken(ctx context.Context, dir state.Dir, old string) (string, error) {
	return trust.NewToken(dir, old, func() error { return record(ctx, dir, evidence.Action{Action: "new-token"}) })
}

// FindAgent returns the agent of that id or name. If the name is empty or ambiguous,
// it returns the only such agent that is quarantined.
func FindAgent(dir state.Dir, name string) (trust.Status, error) {
	agents, err := trust.All(dir)
	if err != nil {
		return trust.Status{}, err
	}
	if name != "" {
		agents = slices.DeleteFunc(agents, func(a trust.Status) bool {
			return a.ID != name && !strings.EqualFold(a.Name, name)
		})
	}
	if name == "" || len(agents) > 1 {
		agents = slices.DeleteFunc(agents, func(a trust.Status) bool { return !a.Quarantined })
	}
	switch len(agents) {
	case 0:
		return trust.Status{}, errors.New("no such agent is quarantined")
	case 1:
		return agents[0], nil
	default:
		return trust.Status{}, fmt.Errorf("%d agents are quarantined: name one by its id", len(agents))
	}
}

// ClearQuarantine lifts an agent's quarantine and restores its score, if token is the operator token.
func ClearQuarantine(ctx context.Context, dir state.Dir, agent trust.Status, token, reason string) error {
	if err := trust.Authorize(dir, token); err != nil {
		return err
	}
	reason = redact.Known{token: policy.Redacted}.Text(reason)
	return agent.Account(dir).Clear(func() error {
		return record(ctx, dir, evidence.Action{Action: "clear-quarantine", Agent: agent.ID, Reason: reason})
	})
}
