package launch

import (
	"context"
	"errors"

	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/launch/oauth"
)

var errNoSignIn = errors.New("the server has no url, so it has no sign-in")

// Login signs in to a remote server. Its error holds no secret.
func (t *Target) Login(ctx context.Context, prompt oauth.PromptFunc) error {
	if t.tokens == nil {
		return errNoSignIn
	}
	if !t.usesSignIn() {
		return errors.New("the config sends an Authorization header, so a sign-in would not be used")
	}
	return t.redactError(t.tokens.Login(ctx, prompt))
}

// Logout deletes the sign-in to a remote server, and asks the issuer to revoke it. Its errors hold no secret.
func (t *Target) Logout(ctx context.Context) (oauth.LogoutResult, error) {
	if t.tokens == nil {
		return oauth.LogoutResult{}, errNoSignIn
	}
	result, err := t.tokens.Logout(ctx)
	result.RevokeErr = t.redactError(result.RevokeErr)
	return result, t.redactError(err)
}

// redactError is for errors that may quote an issuer, which may quote a secret.
func (t *Target) redactError(err error) error {
	if err == nil {
		return nil
	}
	const maxLength = 500
	return errors.New(visible.Clip(t.redact(err.Error()), maxLength))
}
