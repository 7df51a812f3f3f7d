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

// Source supplies the tokens of one server, and is a wire.Credentials. It is
// safe for concurrent use and can be kept for as long as a connection lasts:
// it sees at once what another process has refreshed, signed in to or signed out of.
type Source struct {
	config Config
	guard  *guard
	unsafe error // why this server may not be sent a token

	turn   chan struct{} // holds a value while a token is being obtained
	issued signIn        // by client credentials, which are never stored; guarded by turn

	mu      sync.Mutex
	secrets []string
}

// NewSource returns the source for a server. It reads and sends nothing yet.
func NewSource(c Config) *Source {
	s := &Source{config: c, turn: make(chan struct{}, 1)}
	s.guard, s.unsafe = newGuard(c)
	return s
}

// Secrets returns the latest secrets that the source has handled, to be redacted.
func (s *Source) Secrets() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.secrets)
}

func (s *Source) note(secrets ...string) {
	const kept = 64
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range secrets {
		if secret != "" {
			s.secrets = append(slices.DeleteFunc(s.secrets, func(old string) bool { return old == secret }), secret)
		}
	}
	s.secrets = s.secrets[max(0, len(s.secrets)-kept):]
}

// Token returns a token that has not expired, or "" if nobody has signed in.
func (s *Source) Token(ctx context.Context) (string, error) { return s.obtain(ctx, "", nil) }

// Renew returns a token to try in place of one that the server refused, or "" if there is no other.
func (s *Source) Renew(ctx context.Context, refused string, status *wire.StatusError) (string, error) {
	if status.Code == http.StatusUnauthorized {
		return s.obtain(ctx, refused, nil)
	}
	asked := challengeOf(status)
	if !asked.needsScope || len(asked.scopes) == 0 {
		return "", nil
	}
	// Scopes that are configured are never widened.
	if len(s.config.Scopes) == 0 {
		if token, err := s.obtain(ctx, "", asked.scopes); err != nil || token != refused {
			return token, err
		}
	}
	return "", fmt.Errorf("it wants the scope %q", strings.Join(asked.scopes, " "))
}

// obtain returns a token other than refused, and adds to the scopes to ask for.
func (s *Source) obtain(ctx context.Context, refused string, wanted []string) (token string, err error) {
	if s.unsafe != nil {
		if s.config.Issuer == "" {
			return "", nil // there can be no sign-in, and the server may need none
		}
		return "", s.unsafe
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	if s.config.ClientCredentials {
		return s.asClient(ctx, refused, wanted)
	}
	place, err := slotOf(s.config.State, s.guard.server)
	if err != nil || !place.filled() {
		return "", nil //nolint:nilerr // with nowhere to keep a sign-in, there is none
	}
	err = place.locked(ctx, func() (err error) {
		token, err = s.asUser(ctx, place, refused, wanted)
		return err
	})
	return token, err
}

func (s *Source) asClient(ctx context.Context, refused string, wanted []string) (_ string, err error) {
	in := &s.issued
	if in.Authority.Issuer == "" {
		if in.Authority, in.Scopes, err = discover(ctx, s.guard, s.config); err != nil {
			return "", err
		}
	}
	scopes := union(in.Scopes, wanted)
	if in.Tokens.goodBefore(in.Tokens.Renew) && in.Tokens.Access != refused && slices.Equal(scopes, in.Scopes) {
		return in.Tokens.Access, nil
	}
	grant := url.Values{"grant_type": {"client_credentials"}}
	if len(scopes) > 0 {
		grant.Set("scope", strings.Join(scopes, " "))
	}
	got, err := s.config.client().redeem(ctx, s.guard, in.Authority, grant)
	if err != nil {
		return "", fmt.Errorf("signing in as a client: %w", err)
	}
	s.note(got.Access)
	in.Tokens, in.Scopes = got, scopes
	return got.Access, nil
}

func (s *Source) asUser(ctx context.Context, place slot, refused string, wanted []string) (string, error) {
	in, err := place.read()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", lapse{err}
	case !s.config.accepts(in.Authority.Issuer):
		return "", lapse{fmt.Errorf("the stored sign-in is from %q, which is not oauth.issuer", in.Authority.Issuer)}
	}
	s.note(in.Tokens.Access, in.Tokens.Refresh, in.Client.Secret)
	if len(wanted) > 0 {
		// More scope takes a person's consent, so it is left for the next sign-in.
		in.Scopes = union(in.Scopes, wanted)
		if err := place.write(in); err != nil {
			return "", err
		}
	}
	usable := in.Tokens.Access != refused && in.Tokens.goodBefore(in.Tokens.Expiry)
	switch {
	case usable && (in.Tokens.goodBefore(in.Tokens.Renew) || in.Tokens.Refresh == ""):
		return in.Tokens.Access, nil
	case in.Tokens.Refresh == "":
		return "", lapse{errors.New("the sign-in has ended")}
	}

	// Once the issuer has the request, a full disk or giving up would lose the only refresh token that works.
	var got tokens
	if err = place.write(in); err == nil {
		got, err = s.clientOf(in).redeem(context.WithoutCancel(ctx), s.guard, in.Authority, url.Values{
			"grant_type": {"refresh_token"}, "refresh_token": {in.Tokens.Refresh},
		})
	}
	if err == nil {
		s.note(got.Access, got.Refresh)
		in.Tokens = got
		return got.Access, place.write(in)
	}
	denied, _ := errors.AsType[*refusal](err)
	switch {
	case denied != nil && denied.Code == "invalid_grant":
		in.Tokens = tokens{}
		return "", errors.Join(lapse{fmt.Errorf("the sign-in has ended (%w)", err)}, place.write(in))
	case usable:
		return in.Tokens.Access, nil
	case denied != nil && denied.Code != "":
		return "", lapse{fmt.Errorf("the sign-in was not refreshed (%w)", err)}
	default:
		return "", fmt.Errorf("refreshing the sign-in: %w", err)
	}
}

// clientOf returns the client of a sign-in, with the configured secret if it is that client's.
func (s *Source) clientOf(in signIn) client {
	if s.config.ClientID == in.Client.ID && sameIssuer(s.config.Issuer, in.Authority.Issuer) {
		return s.config.client()
	}
	return in.Client
}

func union(a, b []string) (all []string) {
	for _, scope := range slices.Concat(a, b) {
		if !slices.Contains(all, scope) {
			all = append(all, scope)
		}
	}
	return all
}
