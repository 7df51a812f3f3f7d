// Package oauthtest is a strict authorization server, and the MCP server that
// it protects, on loopback. Every secret that it makes holds "s3cr3t".
package oauthtest

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"
)

// The client that is registered from the start.
const (
	ClientID     = "ci"
	ClientSecret = "client0s3cr3t0value"
)

// Site is the pair of servers. It is changed and read inside Do.
type Site struct {
	URL    string // of the MCP server's endpoint
	Issuer string

	Scope      string           // that the MCP server needs
	Metadata   map[string]any   // of the issuer
	Resource   map[string]any   // the MCP server's metadata
	PublicKey  crypto.PublicKey // of ClientID
	NoRotation bool             // a refresh keeps the refresh token, and does not repeat it
	// Override answers in the issuer's place, by path.
	Override map[string]http.HandlerFunc

	Requests int      // to either server
	Grants   []string // the type of each grant that yielded a token
	// Access holds the scope of each access token that is valid.
	Access map[string]string
	// Refresh holds the request behind each refresh token that is valid.
	Refresh map[string]url.Values

	mu      sync.Mutex
	codes   map[string]url.Values
	servers []*httptest.Server
}

// New starts a site. Its MCP server passes the requests that have a valid token to next.
func New(next http.Handler) *Site {
	s := &Site{
		Scope: "read", Override: map[string]http.HandlerFunc{},
		Access: map[string]string{}, Refresh: map[string]url.Values{}, codes: map[string]url.Values{},
	}
	s.servers = []*httptest.Server{
		httptest.NewServer(s.protect(next)),
		httptest.NewServer(http.HandlerFunc(s.serveIssuer)),
	}
	s.Do(func() {
		s.URL, s.Issuer = s.servers[0].URL+"/mcp", s.servers[1].URL
		s.Resource = map[string]any{"resource": s.URL, "authorization_servers": []string{s.Issuer}}
		s.Metadata = map[string]any{
			"issuer": s.Issuer, "authorization_endpoint": s.Issuer + "/authorize", "token_endpoint": s.Issuer + "/token",
			"registration_endpoint": s.Issuer + "/register", "revocation_endpoint": s.Issuer + "/revoke",
			"code_challenge_methods_supported": []string{"S256"}, "authorization_response_iss_parameter_supported": true,
		}
	})
	return s
}

// Close stops both servers.
func (s *Site) Close() {
	for _, server := range s.servers {
		server.Close()
	}
}

// Do runs f between requests.
func (s *Site) Do(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *Site) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handled := s.intercept(w, r); !handled {
			next.ServeHTTP(w, r)
		}
	})
}

// intercept answers a request for the metadata, or one without a sufficient token, and reports whether it did.
func (s *Site) intercept(w http.ResponseWriter, r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Requests++
	switch scope, good := s.Access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]; {
	case r.URL.Path == "/metadata":
		reply(w, http.StatusOK, s.Resource)
	case !good:
		challenge := fmt.Sprintf(`Bearer resource_metadata="%s/metadata", scope="read"`, s.servers[0].URL)
		w.Header().Set("WWW-Authenticate", challenge)
		w.WriteHeader(http.StatusUnauthorized)
	case !slices.Contains(strings.Fields(scope), s.Scope):
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer error="insufficient_scope", scope=%q`, s.Scope))
		w.WriteHeader(http.StatusForbidden)
	default:
		return false
	}
	return true
}

// serveIssuer is the authorization server's handler.
func (s *Site) serveIssuer(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Requests++
	if override := s.Override[r.URL.Path]; override != nil {
		override(w, r)
		return
	}
	_ = r.ParseForm() // a bad form is refused below
	switch form := r.Form; r.URL.Path {
	case "/.well-known/oauth-authorization-server":
		reply(w, http.StatusOK, s.Metadata)
	case "/register":
		reply(w, http.StatusCreated, map[string]any{"client_id": "public-" + rand.Text()})
	case "/authorize":
		code := secret("code")
		s.codes[code] = form
		answer := url.Values{"code": {code}, "state": form["state"], "iss": {s.Issuer}}
		http.Redirect(w, r, form.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound) //nolint:gosec // only tests call
	case "/token":
		s.token(w, r)
	case "/revoke":
		delete(s.Refresh, form.Get("token"))
	default:
		http.NotFound(w, r)
	}
}

func (s *Site) token(w http.ResponseWriter, r *http.Request) {
	form := r.PostForm
	client := s.authenticate(r)
	grant := form.Get("grant_type")
	var request url.Values
	switch grant {
	case "client_credentials":
		request = url.Values{"client_id": {ClientID}, "scope": form["scope"], "resource": form["resource"]}
	case "refresh_token":
		request = s.Refresh[form.Get("refresh_token")]
	case "authorization_code":
		asked := s.codes[form.Get("code")]
		delete(s.codes, form.Get("code"))
		verified := asked.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(form.Get("code_verifier"))
		if verified && asked.Get("redirect_uri") == form.Get("redirect_uri") {
			request = asked
		}
	}
	// A refusal repeats what it was sent, as careless issuers do.
	refuse := func(code string) {
		_, password, _ := r.BasicAuth()
		description := "not " + cmp.Or(form.Get("refresh_token"), password)
		reply(w, http.StatusBadRequest, map[string]any{"error": code, "error_description": description})
	}
	switch {
	case client == "":
		refuse("invalid_client")
	case request.Get("client_id") != client:
		refuse("invalid_grant")
	case form.Get("resource") != s.URL || request.Get("resource") != s.URL:
		refuse("invalid_target")
	default:
		s.Grants = append(s.Grants, grant)
		access := secret("access")
		s.Access[access] = request.Get("scope")
		tokens := map[string]any{"access_token": access, "token_type": "bearer", "expires_in": 3600}
		if grant == "authorization_code" || grant == "refresh_token" && !s.NoRotation {
			delete(s.Refresh, form.Get("refresh_token"))
			refresh := secret("refresh")
			s.Refresh[refresh] = request
			tokens["refresh_token"] = refresh
		}
		reply(w, http.StatusOK, tokens)
	}
}

// authenticate returns the client that a request proves to be from, or "".
func (s *Site) authenticate(r *http.Request) string {
	id, password, _ := r.BasicAuth()
	id = cmp.Or(id, r.PostForm.Get("client_id"))
	password = cmp.Or(password, r.PostForm.Get("client_secret"))
	key := func(*jwt.Token) (any, error) { return s.PublicKey, nil }
	_, assertionErr := jwt.Parse(r.PostForm.Get("client_assertion"), key,
		jwt.WithAudience(s.Issuer), jwt.WithSubject(id), jwt.WithExpirationRequired())
	if id == ClientID && password != ClientSecret && assertionErr != nil {
		return ""
	}
	return id
}

func secret(kind string) string { return kind + "0s3cr3t0" + rand.Text() }

func reply(w http.ResponseWriter, status int, body map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body) // the client has gone
}
