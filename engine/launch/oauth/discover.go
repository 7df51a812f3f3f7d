package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/internal/network"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// resourceMetadata is what a server says of itself (RFC 9728).
type resourceMetadata struct {
	Resource string   `json:"resource"`
	Issuers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

// issuerMetadata is what an authorization server says of itself (RFC 8414).
type issuerMetadata struct {
	Issuer       string   `json:"issuer"`
	AuthorizeURL string   `json:"authorization_endpoint"`
	TokenURL     string   `json:"token_endpoint"`
	RegisterURL  string   `json:"registration_endpoint,omitzero"`
	RevokeURL    string   `json:"revocation_endpoint,omitzero"`
	Scopes       []string `json:"scopes_supported,omitempty"`
	Grants       []string `json:"grant_types_supported,omitempty"`
	AuthMethods  []string `json:"token_endpoint_auth_methods_supported,omitempty"`
	PKCEMethods  []string `json:"code_challenge_methods_supported,omitempty"`
	SendsIssuer  bool     `json:"authorization_response_iss_parameter_supported,omitzero"`
}

// authority is where to get tokens for one server, and what to ask for.
type authority struct {
	issuerMetadata

	Resource string `json:"resource"`
}

// discover finds the server's authority, and the scopes to ask it for.
func discover(ctx context.Context, rt *restrictedTransport, c Config) (authority, []string, error) {
	challenge, err := fetchChallenge(ctx, c.URL)
	if err != nil {
		return authority{}, nil, err
	}
	origin := wire.Origin(rt.server)
	resource, err := findResource(ctx, rt, challenge.metadataURL)
	// Before revision 2025-06-18 there was no such metadata, and a server was its own issuer.
	predatesMetadata := errors.Is(err, errNoMetadata) && challenge.metadataURL == ""
	if predatesMetadata {
		if c.Issuer == "" && !challenge.received {
			return authority{}, nil, errors.New("the server does not ask for a sign-in, and names no issuer")
		}
		resource = resourceMetadata{Resource: resourceIndicator(rt.server), Issuers: []string{cmp.Or(c.Issuer, origin)}}
	} else if err != nil {
		return authority{}, nil, fmt.Errorf("failed to get the server's OAuth metadata: %w", err)
	}

	i := slices.IndexFunc(resource.Issuers, c.accepts)
	if i < 0 {
		return authority{}, nil, fmt.Errorf("the server names the issuer %q, but oauth.issuer pins %q",
			resource.Issuers[0], c.Issuer)
	}
	issuer := resource.Issuers[i]
	metadata, err := findIssuer(ctx, rt, issuer)
	if predatesMetadata && errors.Is(err, errNoMetadata) && sameIssuer(issuer, origin) {
		metadata = defaultIssuerMetadata(origin)
	} else if err != nil {
		return authority{}, nil, fmt.Errorf("failed to get the metadata of the issuer %q: %w", issuer, err)
	}

	scopes := c.Scopes
	if len(scopes) == 0 {
		scopes = challenge.scopes
	}
	if len(scopes) == 0 {
		scopes = resource.Scopes
	}
	return authority{issuerMetadata: metadata, Resource: resource.Resource}, scopes, nil
}

// defaultIssuerMetadata returns the endpoints that revision 2025-03-26 prescribes for a server with no metadata.
func defaultIssuerMetadata(origin string) issuerMetadata {
	return issuerMetadata{
		Issuer:       origin,
		AuthorizeURL: origin + "/authorize",
		TokenURL:     origin + "/token",
		RegisterURL:  origin + "/register",
		PKCEMethods:  []string{"S256"},
	}
}

// findResource fetches and checks the server's metadata: from challengeURL if the server's challenge gave one,
// and otherwise from the well-known locations.
func findResource(ctx context.Context, rt *restrictedTransport, challengeURL string) (resourceMetadata, error) {
	base := wire.Origin(rt.server) + "/.well-known/oauth-protected-resource"
	serverPath := rt.server.EscapedPath()
	urls := []string{base + strings.TrimSuffix(serverPath, "/"), base}
	if len(serverPath) > 1 {
		urls = slices.Insert(urls, 0, base+serverPath)
	}
	if challengeURL != "" {
		urls = []string{challengeURL}
	}
	m, err := fetchFirst[resourceMetadata](ctx, rt, urls)
	switch {
	case err != nil:
		return m, err
	case !covers(m.Resource, rt.server):
		// This server would be handed a token that is valid at the other one.
		return m, fmt.Errorf("the document describes another resource, %q", m.Resource)
	case len(m.Issuers) == 0:
		return m, errors.New("the document names no issuer")
	}
	return m, nil
}

// covers reports whether a resource indicator is the server's URL or a parent of it.
func covers(resource string, server *url.URL) bool {
	u, err := url.Parse(resource)
	if err != nil || u.Fragment != "" || wire.Origin(u) != wire.Origin(server) {
		return false
	}
	directory := func(u *url.URL) string { return strings.TrimSuffix(path.Clean("/"+u.EscapedPath()), "/") + "/" }
	queryMatches := u.RawQuery == "" || u.RawQuery == server.RawQuery
	return queryMatches && strings.HasPrefix(directory(server), directory(u))
}

// findIssuer fetches an issuer's metadata from the well-known locations of OAuth and OpenID Connect, and checks it.
func findIssuer(ctx context.Context, rt *restrictedTransport, issuer string) (issuerMetadata, error) {
	u, err := url.Parse(issuer)
	if err != nil || u.User != nil || strings.ContainsAny(issuer, "?#") {
		return issuerMetadata{}, errors.New("an issuer must be a URL with no user, query or fragment")
	}
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	base := wire.Origin(u)
	tenant := strings.TrimSuffix(u.EscapedPath(), "/")
	urls := []string{base + oauth + tenant, base + openID + tenant, base + tenant + openID}
	m, err := fetchFirst[issuerMetadata](ctx, rt, urls)
	switch {
	case err != nil:
		return m, err
	case !sameIssuer(m.Issuer, issuer):
		return m, fmt.Errorf("the document describes another issuer, %q", m.Issuer)
	case m.TokenURL == "":
		return m, errors.New("the document has no token_endpoint")
	}
	return m, nil
}

var errNoMetadata = errors.New("no metadata document was found")

// fetchFirst returns the first of the JSON documents that exists. An outage is an error and not a missing
// document, or an outage would change which document is trusted.
func fetchFirst[T any](ctx context.Context, rt *restrictedTransport, urls []string) (T, error) {
	var document T
	for _, address := range slices.Compact(urls) {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return document, network.WithoutURL(err)
		}
		code, body, err := rt.send(req)
		switch {
		case err != nil:
			return document, err
		case code >= http.StatusInternalServerError || code == http.StatusTooManyRequests:
			return document, errors.New(statusLine(code))
		// Many sites answer any path with their home page.
		case code == http.StatusOK && strings.HasPrefix(strings.TrimSpace(string(body)), "{"):
			err := json.Unmarshal(body, &document)
			return document, err
		}
	}
	return document, errNoMetadata
}
