package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"slices"

	"golang.org/x/oauth2"

	"github.com/sentinel/sentinel/engine/internal/network"
)

// Prompt is what a person is asked to do. All but Server is the server's choice.
type Prompt struct {
	Server string
	Issuer string
	Scopes []string
	Page   string // an http or https URL to open
}

// PromptFunc sends a person to a page. A browser on another machine cannot come
// back by itself, so the guide may return the address at which it ended.
// Otherwise it returns "", at the latest when ctx is done.
type PromptFunc func(ctx context.Context, p Prompt) (address string)

// Login signs in, in a browser, and stores the result. With client credentials
// it only proves that they yield a token, and stores nothing.
func (s *Source) Login(ctx context.Context, guide PromptFunc) error {
	if s.unsafe != nil {
		return s.unsafe
	}
	if s.config.ClientCredentials {
		_, err := s.Token(ctx)
		return err
	}
	a, scopes, err := discover(ctx, s.guard, s.config)
	if err != nil {
		return err
	}
	place, err := slotOf(s.config.State, s.guard.server)
	if err != nil {
		return err
	}
	// This also shows that the result can be stored, before anyone is troubled.
	err = place.locked(ctx, func() error {
		if earlier, err := place.read(); err == nil && earlier.Authority.Issuer == a.Issuer && len(s.config.Scopes) == 0 {
			scopes = union(earlier.Scopes, scopes)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// Some issuers give no refresh token without this scope.
	const offline = "offline_access"
	if len(scopes) > 0 && len(s.config.Scopes) == 0 && slices.Contains(a.Scopes, offline) {
		scopes = union(scopes, []string{offline})
	}
	in, err := s.authorize(ctx, a, scopes, guide)
	if err != nil {
		return err
	}
	return place.locked(ctx, func() error { return place.write(in) })
}

// authorize runs the authorization code grant.
func (s *Source) authorize(ctx context.Context, a authority, scopes []string, guide PromptFunc) (signIn, error) {
	if !slices.Contains(a.PKCEMethods, "S256") {
		return signIn{}, errors.New("the issuer does not offer PKCE with S256, without which a code could be stolen")
	}
	page, err := url.Parse(a.AuthorizeURL)
	if err == nil {
		err = s.guard.allowURL(ctx, page)
	}
	if err != nil {
		return signIn{}, fmt.Errorf("the issuer's sign-in page: %w", network.WithoutURL(err))
	}
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	back, err := listen(ctx, s.config.RedirectURI, state, a)
	if err != nil {
		return signIn{}, err
	}
	defer back.close()

	in := signIn{Authority: a, Client: client{ID: s.config.ClientID}, Scopes: scopes}
	if in.Client.ID == "" {
		// A client is never reused: one that the issuer has forgotten fails in the browser, unseen.
		if in.Client, err = register(ctx, s.guard, a, back.uri, scopes); err != nil {
			return signIn{}, err
		}
	}
	request := oauth2.Config{ClientID: in.Client.ID, Endpoint: oauth2.Endpoint{AuthURL: page.String()}, RedirectURL: back.uri, Scopes: scopes}
	address := request.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", a.Resource))
	code, err := back.wait(ctx, guide, Prompt{s.config.Name, a.Issuer, scopes, address})
	if err != nil {
		return signIn{}, err
	}
	s.note(in.Client.Secret, code, verifier)
	in.Tokens, err = s.clientOf(in).redeem(ctx, s.guard, a, url.Values{
		"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {verifier}, "redirect_uri": {back.uri},
	})
	if err != nil {
		return signIn{}, fmt.Errorf("finishing the sign-in: %w", err)
	}
	s.note(in.Tokens.Access, in.Tokens.Refresh)
	return in, nil
}

// LogoutResult is the outcome of signing out.
type LogoutResult struct {
	Deleted   bool  // there was a sign-in, and it is deleted
	RevokeErr error // why its tokens may still be good at the issuer
}

// Logout deletes the stored sign-in, and asks its issuer to revoke it.
func (s *Source) Logout(ctx context.Context) (LogoutResult, error) {
	if s.unsafe != nil {
		return LogoutResult{}, nil //nolint:nilerr // nobody can have signed in there
	}
	place, err := slotOf(s.config.State, s.guard.server)
	if err != nil || !place.filled() {
		return LogoutResult{}, err
	}
	var in signIn
	var unread error
	err = place.locked(ctx, func() error {
		in, unread = place.read()
		return os.Remove(string(place))
	})
	if errors.Is(err, fs.ErrNotExist) {
		return LogoutResult{}, nil
	} else if err != nil {
		return LogoutResult{}, err
	}
	s.note(in.Tokens.Access, in.Tokens.Refresh, in.Client.Secret)
	d := LogoutResult{Deleted: true, RevokeErr: unread}
	switch token := cmp.Or(in.Tokens.Refresh, in.Tokens.Access); {
	case token == "":
	case in.Authority.RevokeURL == "":
		d.RevokeErr = errors.New("the issuer has no revocation_endpoint")
	default:
		d.RevokeErr = s.clientOf(in).revoke(ctx, s.guard, in.Authority, token)
	}
	return d, nil
}
