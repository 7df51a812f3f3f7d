package oauth

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/sentinel/sentinel/engine/internal/network"
)

// The ways for a client to prove itself to a token endpoint.
const (
	authNone  = "none"
	authBasic = "client_secret_basic"
	authPost  = "client_secret_post"
)

// client is who Sentinel is to an issuer.
type client struct {
	ID         string `json:"client_id"`
	Secret     string `json:"client_secret,omitzero"`
	AuthMethod string `json:"token_endpoint_auth_method,omitzero"`

	privateKey string
}

// register makes a client by dynamic registration (RFC 7591).
func register(ctx context.Context, g *guard, a authority, redirectURI string, scopes []string) (client, error) {
	if a.RegisterURL == "" {
		return client{}, errors.New("the issuer does not let clients register themselves: register one there, and give its oauth.client_id in sentinel.yaml")
	}
	request := struct {
		Name         string   `json:"client_name"`
		Kind         string   `json:"application_type"`
		RedirectURIs []string `json:"redirect_uris"`
		Grants       []string `json:"grant_types"`
		Responses    []string `json:"response_types"`
		AuthMethod   string   `json:"token_endpoint_auth_method"`
		Scope        string   `json:"scope,omitzero"`
	}{"Sentinel", "native", []string{redirectURI}, []string{"authorization_code"}, []string{"code"}, authNone, strings.Join(scopes, " ")}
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
	var c client
	if body, err = g.submit(req); err == nil && (json.Unmarshal(body, &c) != nil || c.ID == "") {
		err = errors.New("the response names no client")
	}
	if err != nil {
		return client{}, fmt.Errorf("registering with the issuer: %w", err)
	}
	return c, nil
}

// submit makes a request whose failure is an OAuth error response.
func (g *guard) submit(req *http.Request) ([]byte, error) {
	code, body, err := g.send(req)
	if err != nil || code/100 == 2 {
		return body, err
	}
	refused := &refusal{status: statusLine(code)}
	_ = json.Unmarshal(body, refused) // the status is enough
	return nil, refused
}

func (a authority) secretMethod() string {
	if slices.Contains(a.AuthMethods, authPost) && !slices.Contains(a.AuthMethods, authBasic) {
		return authPost
	}
	return authBasic
}

// prove returns what identifies the client in a request: form fields, or a
// secret to send in the Authorization header.
func (c client) prove(a authority) (form url.Values, basic string, err error) {
	form = url.Values{"client_id": {c.ID}}
	switch {
	case c.privateKey != "":
		var signed string
		signed, err = c.assertion(a.Issuer)
		form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		form.Set("client_assertion", signed)
	case c.Secret == "" || c.AuthMethod == authNone:
	case c.AuthMethod == authPost || c.AuthMethod == "" && a.secretMethod() == authPost:
		form.Set("client_secret", c.Secret)
	default:
		return url.Values{}, c.Secret, nil
	}
	return form, "", err
}

// assertion returns a signed JWT (RFC 7523). Its audience is the issuer and not
// the token endpoint, which one issuer could claim to share with another.
func (c client) assertion(issuer string) (string, error) {
	const lifetime = 5 * time.Minute
	now := time.Now()
	claims := jwt.MapClaims{"iss": c.ID, "sub": c.ID, "aud": issuer, "jti": rand.Text(), "iat": now.Unix(), "exp": now.Add(lifetime).Unix()}
	pem := []byte(c.privateKey)
	if key, err := jwt.ParseECPrivateKeyFromPEM(pem); err == nil {
		if method := jwt.GetSigningMethod(map[int]string{256: "ES256", 384: "ES384", 521: "ES512"}[key.Params().BitSize]); method != nil {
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
	Renew   time.Time `json:"renew,omitzero"` // a little before Expiry
	Expiry  time.Time `json:"expiry,omitzero"`
}

func (t tokens) goodBefore(limit time.Time) bool {
	return t.Access != "" && (limit.IsZero() || time.Now().Before(limit))
}

var headerWord = regexp.MustCompile(`^[!-~]+$`)

// redeem asks the token endpoint for tokens, by any grant.
func (c client) redeem(ctx context.Context, g *guard, a authority, grant url.Values) (tokens, error) {
	form, basic, err := c.prove(a)
	if err != nil {
		return tokens{}, err
	}
	maps.Copy(form, grant)
	form.Set("resource", a.Resource)
	// This config takes any grant_type. oauth2.Config cannot name the resource in a refresh.
	request := clientcredentials.Config{TokenURL: a.TokenURL, EndpointParams: form, AuthStyle: oauth2.AuthStyleInParams}
	if basic != "" {
		request.ClientID, request.ClientSecret, request.AuthStyle = c.ID, basic, oauth2.AuthStyleInHeader
	}
	got, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, g.client()))
	if failed, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Its own message quotes the whole body.
		return tokens{}, &refusal{failed.ErrorCode, failed.ErrorDescription, statusLine(failed.Response.StatusCode)}
	}
	switch {
	case err != nil:
		return tokens{}, network.WithoutURL(err)
	case got.Type() != "Bearer":
		return tokens{}, fmt.Errorf("the token is of type %q, and Sentinel sends only bearer tokens", got.Type())
	case !headerWord.MatchString(got.AccessToken):
		return tokens{}, errors.New("the token cannot be sent in a header")
	}
	t := tokens{Access: got.AccessToken, Refresh: got.RefreshToken, Expiry: got.Expiry}
	if !t.Expiry.IsZero() {
		t.Renew = t.Expiry.Add(-min(time.Minute, max(0, time.Until(t.Expiry)/2)))
	}
	return t, nil
}

// revoke tells the issuer to end a sign-in (RFC 7009).
func (c client) revoke(ctx context.Context, g *guard, a authority, token string) error {
	form, basic, err := c.prove(a)
	if err != nil {
		return err
	}
	form.Set("token", token)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.RevokeURL, strings.NewReader(form.Encode()))
	if err != nil {
		return network.WithoutURL(err)
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if basic != "" {
		req.SetBasicAuth(url.QueryEscape(c.ID), url.QueryEscape(basic))
	}
	_, err = g.submit(req)
	return err
}
