package operator

import (
	"context"
	"fmt"

	"github.com/sentinel/sentinel/engine/enforce/answers"
	"github.com/sentinel/sentinel/engine/evidence"
	"github.com/sentinel/sentinel/engine/state"
)

// Allow answers a waiting request with a scope that it offers.
func Allow(ctx context.Context, dir state.Dir, request *answers.Request, scope answers.Scope) error {
	if !request.Offers(scope) {
		return fmt.Errorf("the request %s does not offer the scope %q", request.ID, scope)
	}
	given := request.Answers(scope)
	if err := recordAnswers(ctx, dir, "allow", request.Project, given); err != nil {
		return fmt.Errorf("failed to record the answer, so nothing is allowed: %w", err)
	}
	if err := request.Close(dir); err != nil { // first, so that one request never allows two calls
		return err
	}
	return answers.Open(dir, request.Project).Add(given)
}

// Revoke forgets the answers of a project that match, and returns them.
// It takes leave away, so it is carried out even if it cannot be recorded.
func Revoke(
	ctx context.Context, dir state.Dir, root string, match func(answers.Answer) bool,
) ([]answers.Answer, error) {
	revoked, err := answers.Open(dir, root).Remove(match)
	if err != nil || len(revoked) == 0 {
		return nil, err
	}
	if err := recordAnswers(ctx, dir, "revoke", root, revoked); err != nil {
		return nil, fmt.Errorf("the answers are revoked, but that could not be recorded: %w", err)
	}
	return revoked, nil
}

func recordAnswers(ctx context.Context, dir state.Dir, verb, root string, list []answers.Answer) error {
	store, err := evidence.Open(dir)
	if err != nil {
		return err
	}
	var entries []evidence.Payload
	for _, a := range list {
		entries = append(entries, a.Action(verb, root))
	}
	return store.Append(ctx, entries...)
}
