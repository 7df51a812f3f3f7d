package oauth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/sentinel/sentinel/engine/internal/lazyregexp"
	"github.com/sentinel/sentinel/engine/internal/network"
)

// The ways in which a client authenticates to a token endpoint.
const (
	authNone  = "none"
	authBasic = "client_secret_basic"
	authPost  = "client_secret_post"
)

// client is the OAuth client as which Sentinel presents itself to an issuer.
type client struct {
	ID         string `json:"client_id"`
	Secret     string `json:"client_secret,omitzero"`
	AuthMethod string `json:"token_endpoint_auth_method,omitzero"`

	privateKey string
}

// registrationRequest is the body of a dynamic client registration (RFC 7591).
type registrationRequest struct {
	Name         string   `json:"client_name"`
	Kind         string   `json:"application_type"`
	RedirectURIs []string `json:"redirect_uris"`
	Grants       []string `json:"grant_types"`
	Responses    []string `json:"response_types"`
	AuthMethod   string   `json:"token_endpoint_auth_method"`
	Scope        string   `json:"scope,omitzero"`
}

// register asks the issuer for a new client.
func register(
	ctx context.Context, rt *restrictedTransport, a authority, redirectURI string, scopes []string,
) (client, error) {
	if a.RegisterURL == "" {
		return client{}, errors.New("the issuer does not let clients register themselves: " +
			"register one there, and give its oauth.client_id in sentinel.yaml")
	}
	request := registrationRequest{
		Name:         "Sentinel",
		Kind:         "native",
		RedirectURIs: []string{redirectURI},
		Grants:       []string{"authorization_code"},
		Responses:    []string{"code"},
		AuthMethod:   authNone,
		Scope:        strings.Join(scopes, " "),
	}
	if len(a.Grants) == 0 || slices.Contains(a.Grants, "refresh_token") {
		request.Grants = append(request.Grants, "refresh_token")
	}
	if len(a.AuthMethods) > 0 && !slices.Contains(a.AuthMethods, authNone) {
		request.AuthMethod = a.secretMethod()
	}
	body, err := json.Marshal(request)
	if err != nil {
		return client{}, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.RegisterURL, bytes.NewReader(body))
	if err != nil {
		return client{}, network.WithoutURL(err)
	}
	req.Header.Set("Content-Type", "application/json")
	response, err := rt.submit(req)
	if err != nil {
		return client{}, fmt.Errorf("failed to register with the issuer: %w", err)
	}
	var c client
	if err := json.Unmarshal(response, &c); err != nil || c.ID == "" { // err could quote the secret
		return client{}, errors.New("failed to register with the issuer: the response names no client")
	}
	return c, nil
}

// secretMethod returns how to send a client's secret to this issuer, preferring HTTP Basic authentication.
func (a authority) secretMethod() string {
	if slices.Contains(a.AuthMethods, authPost) && !slices.Contains(a.AuthMethods, authBasic) {
		return authPost
	}
	return authBasic
}

// authenticate returns what identifies the client in a request: form fields, or else a secret to send with
// HTTP Basic authentication.
func (c client) authenticate(a authority) (form url.Values, basicSecret string, err error) {
	form = url.Values{"client_id": {c.ID}}
	if c.privateKey != "" {
		signed, err := c.assertion(a.Issuer)
		if err != nil {
			return nil, "", err
		}
		form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		form.Set("client_assertion", signed)
		return form, "", nil
	}
	if c.Secret == "" || c.AuthMethod == authNone {
		return form, "", nil
	}
	if cmp.Or(c.AuthMethod, a.secretMethod()) == authPost {
		form.Set("client_secret", c.Secret)
		return form, "", nil
	}
	return url.Values{}, c.Secret, nil
}

// ecdsaMethods gives the signing method for each size of curve, in bits.
var ecdsaMethods = map[int]jwt.SigningMethod{
	256: jwt.SigningMethodES256,
	384: jwt.SigningMethodES384,
	521: jwt.SigningMethodES512,
}

// assertion returns a signed JWT (RFC 7523). Its audience is the issuer and not
// the token endpoint, which one issuer could claim to share with another.
func (c client) assertion(issuer string) (string, error) {
	const lifetime = 5 * time.Minute
	now := time.Now()
	claims := jwt.MapClaims{
		"iss": c.ID,
		"sub": c.ID,
		"aud": issuer,
		"jti": rand.Text(),
		"iat": now.Unix(),
		"exp": now.Add(lifetime).Unix(),
	}
	pem := []byte(c.privateKey)
	if key, err := jwt.ParseECPrivateKeyFromPEM(pem); err == nil {
		if method, ok := ecdsaMethods[key.Params().BitSize]; ok {
			return jwt.NewWithClaims(method, claims).SignedString(key)
		}
	}
	if key, err := jwt.ParseRSAPrivateKeyFromPEM(pem); err == nil {
		return jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(key)
	}
	if key, err := jwt.ParseEdPrivateKeyFromPEM(pem); err == nil {
		return jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims).SignedString(key)
	}
	return "", errors.New("oauth.private_key is not an unencrypted RSA, ECDSA or Ed25519 key in PEM")
}

// tokens are what a grant yields.
type tokens struct {
	Access  string    `json:"access,omitzero"`
	Refresh string    `json:"refresh,omitzero"`
	RenewAt time.Time `json:"renew,omitzero"` // a little before Expiry
	Expiry  time.Time `json:"expiry,omitzero"`
}

// validBefore reports whether there is an access token, and limit has not been reached. A zero limit never is.
func (t tokens) validBefore(limit time.Time) bool {
	return t.Access != "" && (limit.IsZero() || time.Now().Before(limit))
}

var headerSafe = lazyregexp.New(`^[!-~]+$`)

// requestTokens asks the token endpoint for tokens, by any grant.
func (c client) requestTokens(
	ctx context.Context, rt *restrictedTransport, a authority, grant url.Values,
) (tokens, error) {
	form, basicSecret, err := c.authenticate(a)
	if err != nil {
		return tokens{}, err
	}
	maps.Copy(form, grant)
	form.Set("resource", a.Resource)
	// This config takes any grant_type. oauth2.Config cannot name the resource in a refresh.
	request := clientcredentials.Config{TokenURL: a.TokenURL, EndpointParams: form, AuthStyle: oauth2.AuthStyleInParams}
	if basicSecret != "" {
		request.ClientID = c.ID
		request.ClientSecret = basicSecret
		request.AuthStyle = oauth2.AuthStyleInHeader
	}
	got, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, rt.client()))
	if failed, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The library's own message would quote the whole body.
		return tokens{}, &errorResponse{
			Code:        failed.ErrorCode,
			Description: failed.ErrorDescription,
			status:      statusLine(failed.Response.StatusCode),
		}
	}
	switch {
	case err != nil:
		return tokens{}, network.WithoutURL(err)
	case got.Type() != "Bearer":
		return tokens{}, fmt.Errorf("the token is of type %q, and Sentinel sends only bearer tokens", got.Type())
	case !headerSafe.MatchString(got.AccessToken):
		return tokens{}, errors.New("the token cannot be sent in a header")
	}
	t := tokens{Access: got.AccessToken, Refresh: got.RefreshToken, Expiry: got.Expiry}
	if !t.Expiry.IsZero() {
		halfLife := max(0, time.Until(t.Expiry)/2)
		t.RenewAt = t.Expiry.Add(-min(time.Minute, halfLife))
	}
	return t, nil
}

// revoke tells the issuer to end a sign-in (RFC 7009).
func (c client) revoke(ctx context.Context, rt *restrictedTransport, a authority, token string) error {
	form, basicSecret, err := c.authenticate(a)
	if err != nil {
		return err
	}
	form.Set("token", token)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.RevokeURL, strings.NewReader(form.Encode()))
	if err != nil {
		return network.WithoutURL(err)
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if basicSecret != "" {
		req.SetBasicAuth(url.QueryEscape(c.ID), url.QueryEscape(basicSecret))
	}
	_, err = rt.submit(req)
	return err
}
