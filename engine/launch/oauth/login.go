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

// Prompt asks a person to sign in. Every field but Server was chosen by the server, and is untrusted.
type Prompt struct {
	Server string
	Issuer string
	Scopes []string
	Page   string // an http or https URL to open
}

// PromptFunc sends a person to the sign-in page. A browser on another machine cannot reach Sentinel's callback,
// so the function may return the URL at which that browser ended. Otherwise it returns "", at the latest when
// ctx is done.
type PromptFunc func(ctx context.Context, p Prompt) (address string)

// Login signs in, in a browser, and stores the result. With client credentials
// it only proves that they yield a token, and stores nothing.
func (s *Source) Login(ctx context.Context, prompt PromptFunc) error {
	if s.urlErr != nil {
		return s.urlErr
	}
	if s.config.ClientCredentials {
		_, err := s.Token(ctx)
		return err
	}
	a, scopes, err := discover(ctx, s.transport, s.config)
	if err != nil {
		return err
	}
	file, err := signInFileOf(s.config.State, s.transport.server)
	if err != nil {
		return err
	}
	// Keep the scopes of an earlier sign-in. Taking the file lock also shows, before anyone is prompted,
	// that the result can be stored.
	err = file.withLock(ctx, func() error {
		earlier, err := file.read()
		if err == nil && earlier.Authority.Issuer == a.Issuer && len(s.config.Scopes) == 0 {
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
	login, err := s.authorize(ctx, a, scopes, prompt)
	if err != nil {
		return err
	}
	return file.withLock(ctx, func() error { return file.write(login) })
}

// authorize runs the authorization code grant.
func (s *Source) authorize(ctx context.Context, a authority, scopes []string, prompt PromptFunc) (signIn, error) {
	if !slices.Contains(a.PKCEMethods, "S256") {
		return signIn{}, errors.New("the issuer does not offer PKCE with S256, without which a code could be stolen")
	}
	page, err := url.Parse(a.AuthorizeURL)
	if err != nil {
		return signIn{}, fmt.Errorf("the issuer's sign-in page has an invalid URL: %w", network.WithoutURL(err))
	}
	if err := s.transport.checkURL(ctx, page); err != nil {
		return signIn{}, fmt.Errorf("failed to open the issuer's sign-in page: %w", err)
	}
	state := rand.Text()
	verifier := oauth2.GenerateVerifier()
	redirect, err := listen(ctx, s.config.RedirectURI, state, a)
	if err != nil {
		return signIn{}, err
	}
	defer redirect.close()

	login := signIn{Authority: a, Client: client{ID: s.config.ClientID}, Scopes: scopes}
	if login.Client.ID == "" {
		// Register every time. If the issuer had forgotten an earlier client, only the browser would see the error.
		login.Client, err = register(ctx, s.transport, a, redirect.uri, scopes)
		if err != nil {
			return signIn{}, err
		}
	}
	request := oauth2.Config{
		ClientID:    login.Client.ID,
		Endpoint:    oauth2.Endpoint{AuthURL: page.String()},
		RedirectURL: redirect.uri,
		Scopes:      scopes,
	}
	address := request.AuthCodeURL(state,
		oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", a.Resource))
	code, err := redirect.wait(ctx, prompt, Prompt{Server: s.config.Name, Issuer: a.Issuer, Scopes: scopes, Page: address})
	if err != nil {
		return signIn{}, err
	}
	s.rememberSecrets(login.Client.Secret, code, verifier)
	login.Tokens, err = s.clientOf(login).requestTokens(ctx, s.transport, a, url.Values{
		"grant_type":    {"authorization_code"},
		"code":          {code},
		"code_verifier": {verifier},
		"redirect_uri":  {redirect.uri},
	})
	if err != nil {
		return signIn{}, fmt.Errorf("failed to exchange the authorization code: %w", err)
	}
	s.rememberSecrets(login.Tokens.Access, login.Tokens.Refresh)
	return login, nil
}

// LogoutResult is the outcome of signing out.
type LogoutResult struct {
	Deleted   bool  // there was a sign-in, and it is deleted
	RevokeErr error // why its tokens may still be good at the issuer
}

// Logout deletes the stored sign-in, and asks its issuer to revoke it.
func (s *Source) Logout(ctx context.Context) (LogoutResult, error) {
	if s.urlErr != nil {
		return LogoutResult{}, nil //nolint:nilerr // nobody can have signed in there
	}
	file, err := signInFileOf(s.config.State, s.transport.server)
	if err != nil || !file.exists() {
		return LogoutResult{}, err
	}
	var login signIn
	var readErr error
	err = file.withLock(ctx, func() error {
		login, readErr = file.read()
		return os.Remove(string(file))
	})
	if errors.Is(err, fs.ErrNotExist) {
		return LogoutResult{}, nil
	}
	if err != nil {
		return LogoutResult{}, err
	}
	s.rememberSecrets(login.Tokens.Access, login.Tokens.Refresh, login.Client.Secret)
	result := LogoutResult{Deleted: true, RevokeErr: readErr}
	switch token := cmp.Or(login.Tokens.Refresh, login.Tokens.Access); {
	case token == "":
		return result, nil
	case login.Authority.RevokeURL == "":
		result.RevokeErr = errors.New("the issuer has no revocation_endpoint")
	default:
		result.RevokeErr = s.clientOf(login).revoke(ctx, s.transport, login.Authority, token)
	}
	return result, nil
}
