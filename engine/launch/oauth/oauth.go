// Package oauth signs in to remote MCP servers and supplies their tokens.
//
// A server chooses every URL of discovery, so each is checked before it is
// used. A token goes only to the URL that it was obtained for, and a client's
// secret only to the issuer that the configuration pins.
package oauth

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/visible"
	"github.com/sentinel/sentinel/engine/state"
)

// Config is a server and the client that Sentinel is to it. Only URL is required.
type Config struct {
	State state.Dir // holds the sign-ins
	Name  string    // of the server, for prompts and hints
	URL   string

	Issuer       string
	ClientID     string
	ClientSecret string
	PrivateKey   string // PEM
	// ClientCredentials has the client ask for tokens in its own name.
	ClientCredentials bool
	Scopes            []string // if empty, the server chooses
	RedirectURI       string   // if empty, a free port on loopback
}

func (c Config) client() client {
	return client{ID: c.ClientID, Secret: c.ClientSecret, privateKey: c.PrivateKey}
}

// accepts reports whether the configuration allows tokens from an issuer.
func (c Config) accepts(issuer string) bool { return c.Issuer == "" || sameIssuer(c.Issuer, issuer) }

// sameIssuer overlooks a final slash, since both spellings have their metadata at one URL.
func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

// origin returns the scheme and host of u in one spelling.
func origin(u *url.URL) string {
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
}

// canonical returns u as a resource indicator. The user and the query are
// left out, since they can hold secrets that are not the issuer's to see.
func canonical(u *url.URL) string {
	if u.Path == "/" {
		return origin(u)
	}
	return origin(u) + u.EscapedPath()
}

// refusal is an OAuth error response.
type refusal struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`

	status string
}

// Error is not shortened here: half a secret could no longer be redacted.
func (r *refusal) Error() string {
	text := cmp.Or(r.Code, r.status)
	if r.Description != "" {
		text += ": " + r.Description
	}
	return visible.Line(text)
}
