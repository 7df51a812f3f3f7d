package oauth

import (
	"net/url"
	"strings"

	"github.com/sentinel/sentinel/engine/mcp/wire"
	"github.com/sentinel/sentinel/engine/state"
)

// Config describes a server, and the OAuth client that Sentinel uses for it. Only State and URL are required.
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

// sameIssuer compares issuers. It ignores a final slash, since both spellings have their metadata at the same URL.
func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

// resourceIndicator returns the name under which an issuer knows the server at u (RFC 8707).
// The user and the query are left out, since they can hold secrets that the issuer must not see.
func resourceIndicator(u *url.URL) string {
	if u.Path == "/" {
		return wire.Origin(u)
	}
	return wire.Origin(u) + u.EscapedPath()
}
