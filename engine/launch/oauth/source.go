package oauth

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// Source supplies the tokens of one server, and implements [wire.Credentials]. It is safe for concurrent use.
// It reads the stored sign-in for every token, so it sees at once when another process refreshes, signs in or
// signs out.
type Source struct {
	config    Config
	transport *restrictedTransport
	urlErr    error // why this server may not be sent a token

	busy         chan struct{} // a mutex whose wait can be cancelled; held while a token is being obtained
	clientSignIn signIn        // obtained with client credentials, and never stored; guarded by busy

	mu      sync.Mutex
	secrets []string
}

// NewSource returns the source for a server. It reads and sends nothing yet.
func NewSource(c Config) *Source {
	s := &Source{config: c, busy: make(chan struct{}, 1)}
	s.transport, s.urlErr = newRestrictedTransport(c)
	return s
}

// Secrets returns the latest secrets that the source has handled, to be redacted.
func (s *Source) Secrets() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.secrets)
}

// rememberSecrets adds secrets to those that [Source.Secrets] returns, dropping the oldest.
func (s *Source) rememberSecrets(secrets ...string) {
	const maxSecrets = 64
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range secrets {
		if secret == "" {
			continue
		}
		s.secrets = slices.DeleteFunc(s.secrets, func(old string) bool { return old == secret })
		s.secrets = append(s.secrets, secret)
	}
	s.secrets = s.secrets[max(0, len(s.secrets)-maxSecrets):]
}

// Token returns a token that has not expired, or "" if nobody has signed in.
func (s *Source) Token(ctx context.Context) (string, error) { return s.obtain(ctx, "", nil) }

// Renew returns a token to try in place of one that the server refused, or "" if there is no other.
func (s *Source) Renew(ctx context.Context, refused string, status *wire.StatusError) (string, error) {
	if status.Code == http.StatusUnauthorized {
		return s.obtain(ctx, refused, nil)
	}
	challenge := parseChallenge(status)
	if !challenge.needsScope || len(challenge.scopes) == 0 {
		return "", nil
	}
	// Scopes that are configured are never widened.
	if len(s.config.Scopes) == 0 {
		token, err := s.obtain(ctx, "", challenge.scopes)
		if err != nil || token != refused {
			return token, err
		}
	}
	return "", fmt.Errorf("the server wants the scope %q", strings.Join(challenge.scopes, " "))
}

// obtain returns a token other than refused, or "" if there is none. It adds extraScopes to the scopes to ask for.
func (s *Source) obtain(ctx context.Context, refused string, extraScopes []string) (token string, err error) {
	if s.urlErr != nil {
		if s.config.Issuer == "" {
			return "", nil // there can be no sign-in, and the server may need none
		}
		return "", s.urlErr
	}
	select {
	case s.busy <- struct{}{}:
		defer func() { <-s.busy }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	if s.config.ClientCredentials {
		return s.clientToken(ctx, refused, extraScopes)
	}
	file, err := signInFileOf(s.config.State, s.transport.server)
	if err != nil || !file.exists() {
		return "", nil //nolint:nilerr // with nowhere to keep a sign-in, there is none
	}
	err = file.withLock(ctx, func() (err error) {
		token, err = s.userToken(ctx, file, refused, extraScopes)
		return err
	})
	return token, err
}

// clientToken is obtain for the client credentials grant. The caller holds s.busy.
func (s *Source) clientToken(ctx context.Context, refused string, extraScopes []string) (string, error) {
	login := &s.clientSignIn
	if login.Authority.Issuer == "" {
		a, scopes, err := discover(ctx, s.transport, s.config)
		if err != nil {
			return "", err
		}
		login.Authority = a
		login.Scopes = scopes
	}
	scopes := union(login.Scopes, extraScopes)
	fresh := login.Tokens.Access != refused && login.Tokens.validBefore(login.Tokens.RenewAt)
	if fresh && slices.Equal(scopes, login.Scopes) {
		return login.Tokens.Access, nil
	}
	grant := url.Values{"grant_type": {"client_credentials"}}
	if len(scopes) > 0 {
		grant.Set("scope", strings.Join(scopes, " "))
	}
	got, err := s.config.client().requestTokens(ctx, s.transport, login.Authority, grant)
	if err != nil {
		return "", fmt.Errorf("the sign-in with client credentials failed: %w", err)
	}
	s.rememberSecrets(got.Access)
	login.Tokens = got
	login.Scopes = scopes
	return got.Access, nil
}

// userToken is obtain for a person's stored sign-in, which it refreshes if need be. The caller holds the file lock.
func (s *Source) userToken(ctx context.Context, file signInFile, refused string, extraScopes []string) (string, error) {
	login, err := file.read()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", staleSignInError{err}
	case !s.config.accepts(login.Authority.Issuer):
		return "", staleSignInError{
			fmt.Errorf("the stored sign-in is from %q, which is not oauth.issuer", login.Authority.Issuer),
		}
	}
	s.rememberSecrets(login.Tokens.Access, login.Tokens.Refresh, login.Client.Secret)
	if len(extraScopes) > 0 {
		// More scope takes a person's consent, so it is left for the next sign-in.
		login.Scopes = union(login.Scopes, extraScopes)
		if err := file.write(login); err != nil {
			return "", err
		}
	}
	usable := login.Tokens.Access != refused && login.Tokens.validBefore(login.Tokens.Expiry)
	switch {
	case usable && (login.Tokens.validBefore(login.Tokens.RenewAt) || login.Tokens.Refresh == ""):
		return login.Tokens.Access, nil
	case login.Tokens.Refresh == "":
		return "", staleSignInError{errors.New("the sign-in has ended")}
	}

	got, err := s.refresh(ctx, file, login)
	if err == nil {
		s.rememberSecrets(got.Access, got.Refresh)
		login.Tokens = got
		return got.Access, file.write(login)
	}
	denied, _ := errors.AsType[*errorResponse](err)
	switch {
	case denied != nil && denied.Code == "invalid_grant":
		login.Tokens = tokens{}
		writeErr := file.write(login)
		return "", errors.Join(staleSignInError{fmt.Errorf("the sign-in has ended (%w)", err)}, writeErr)
	case usable:
		return login.Tokens.Access, nil
	case denied != nil && denied.Code != "":
		return "", staleSignInError{fmt.Errorf("the sign-in was not refreshed (%w)", err)}
	default:
		return "", fmt.Errorf("failed to refresh the sign-in: %w", err)
	}
}

// refresh exchanges the refresh token for new tokens. The issuer may invalidate the old token as soon as it has the
// request, so the response must not be lost: refresh first proves that the file can be written, and then ignores
// cancellation.
func (s *Source) refresh(ctx context.Context, file signInFile, login signIn) (tokens, error) {
	if err := file.write(login); err != nil {
		return tokens{}, err
	}
	grant := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {login.Tokens.Refresh}}
	return s.clientOf(login).requestTokens(context.WithoutCancel(ctx), s.transport, login.Authority, grant)
}

// clientOf returns the client of a sign-in. If that is the configured client, it has the configured secret or key.
func (s *Source) clientOf(login signIn) client {
	if s.config.ClientID == login.Client.ID && sameIssuer(s.config.Issuer, login.Authority.Issuer) {
		return s.config.client()
	}
	return login.Client
}

// union returns the scopes of a and then b, without repeats.
func union(a, b []string) []string {
	var all []string
	for _, scope := range slices.Concat(a, b) {
		if !slices.Contains(all, scope) {
			all = append(all, scope)
		}
	}
	return all
}
