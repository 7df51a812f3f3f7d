package oauth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/internal/network"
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
	NamesItself  bool     `json:"authorization_response_iss_parameter_supported,omitzero"`
}

// authority is where to get tokens for one server, and what to ask for.
type authority struct {
	issuerMetadata

	Resource string `json:"resource"`
}

// discover finds the server's authority, and the scopes to ask it for.
func discover(ctx context.Context, g *guard, c Config) (authority, []string, error) {
	asked, err := provoke(ctx, c.URL)
	if err != nil {
		return authority{}, nil, err
	}
	resource, err := findResource(ctx, g, asked.metadataURL)
	// Before revision 2025-06-18 there was no such metadata, and a server was its own issuer.
	early := errors.Is(err, errAbsent) && asked.metadataURL == ""
	switch {
	case early && c.Issuer != "":
		resource = resourceMetadata{Resource: canonical(g.server), Issuers: []string{c.Issuer}}
	case early && asked.made:
		resource = resourceMetadata{Resource: canonical(g.server), Issuers: []string{origin(g.server)}}
	case early:
		return authority{}, nil, errors.New("the server does not ask for a sign-in, and names no issuer")
	case err != nil:
		return authority{}, nil, fmt.Errorf("the server's OAuth metadata: %w", err)
	}
	i := slices.IndexFunc(resource.Issuers, c.accepts)
	if i < 0 {
		return authority{}, nil, fmt.Errorf("the server names the issuer %q, but oauth.issuer pins %q", resource.Issuers[0], c.Issuer)
	}
	issuer := resource.Issuers[i]
	metadata, err := findIssuer(ctx, g, issuer)
	if early && errors.Is(err, errAbsent) && sameIssuer(issuer, origin(g.server)) {
		base := origin(g.server)
		metadata, err = issuerMetadata{
			Issuer: base, AuthorizeURL: base + "/authorize", TokenURL: base + "/token", RegisterURL: base + "/register", PKCEMethods: []string{"S256"},
		}, nil
	}
	if err != nil {
		return authority{}, nil, fmt.Errorf("the metadata of the issuer %q: %w", issuer, err)
	}
	scopes := c.Scopes
	if len(scopes) == 0 {
		scopes = asked.scopes
	}
	if len(scopes) == 0 {
		scopes = resource.Scopes
	}
	return authority{metadata, resource.Resource}, scopes, nil
}

func findResource(ctx context.Context, g *guard, named string) (resourceMetadata, error) {
	base := origin(g.server) + "/.well-known/oauth-protected-resource"
	own := g.server.EscapedPath()
	places := []string{base + strings.TrimSuffix(own, "/"), base}
	if len(own) > 1 {
		places = slices.Insert(places, 0, base+own)
	}
	if named != "" {
		places = []string{named}
	}
	m, err := fetchFirst[resourceMetadata](ctx, g, places)
	switch {
	case err != nil:
	case !covers(m.Resource, g.server):
		// It would be handed a token that is good at that other server.
		err = fmt.Errorf("it describes another resource, %q", m.Resource)
	case len(m.Issuers) == 0:
		err = errors.New("it names no issuer")
	}
	return m, err
}

// covers reports whether a resource indicator is the server's URL or a parent of it.
func covers(resource string, server *url.URL) bool {
	u, err := url.Parse(resource)
	if err != nil || u.Fragment != "" || origin(u) != origin(server) {
		return false
	}
	directory := func(u *url.URL) string { return strings.TrimSuffix(path.Clean("/"+u.EscapedPath()), "/") + "/" }
	return strings.HasPrefix(directory(server), directory(u)) && (u.RawQuery == "" || u.RawQuery == server.RawQuery)
}

func findIssuer(ctx context.Context, g *guard, issuer string) (issuerMetadata, error) {
	u, err := url.Parse(issuer)
	if err != nil || u.User != nil || strings.ContainsAny(issuer, "?#") {
		return issuerMetadata{}, errors.New("an issuer must be a URL with no user, query or fragment")
	}
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	base, tenant := origin(u), strings.TrimSuffix(u.EscapedPath(), "/")
	m, err := fetchFirst[issuerMetadata](ctx, g, []string{base + oauth + tenant, base + openID + tenant, base + tenant + openID})
	switch {
	case err != nil:
	case !sameIssuer(m.Issuer, issuer):
		err = fmt.Errorf("it describes another issuer, %q", m.Issuer)
	case m.TokenURL == "":
		err = errors.New("it has no token_endpoint")
	}
	return m, err
}

var errAbsent = errors.New("none was found")

// fetchFirst returns the first of the documents that exists. An outage is not
// absence, or it would change which document is believed.
func fetchFirst[T any](ctx context.Context, g *guard, places []string) (document T, _ error) {
	for _, place := range slices.Compact(places) {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, place, nil)
		if err != nil {
			return document, network.WithoutURL(err)
		}
		code, body, err := g.send(req)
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
	return document, errAbsent
}

func (g *guard) send(req *http.Request) (code int, body []byte, _ error) {
	resp, err := g.client().Do(req)
	if err != nil {
		return 0, nil, network.WithoutURL(err)
	}
	defer resp.Body.Close()
	const largest = 1 << 20
	if body, err = io.ReadAll(io.LimitReader(resp.Body, largest+1)); len(body) > largest {
		err = errors.New("the response is larger than 1 MiB")
	}
	return resp.StatusCode, body, err
}

func statusLine(code int) string { return fmt.Sprintf("HTTP %d %s", code, http.StatusText(code)) }
