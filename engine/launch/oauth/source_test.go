package oauth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/oauthtest"
)

// age rewrites the stored tokens, as the passing of time would.
func age(t *testing.T, edit func(*tokens)) {
	file := signInFile(stored(t)[0])
	login, err := file.read()
	must(t, err)
	edit(&login.Tokens)
	must(t, file.write(login))
}

func nearlyExpire(t *tokens) { t.RenewAt = time.Unix(1, 0) }
func expire(t *tokens)       { t.RenewAt, t.Expiry = time.Unix(1, 0), time.Unix(1, 0) }

func TestRefresh(t *testing.T) {
	for _, keeps := range []bool{false, true} {
		site := newSite(t)
		site.Do(func() { site.NoRotation = keeps })
		s := signedIn(t, site)
		age(t, nearlyExpire)
		must(t, use(t, s))
		site.Do(func() { clear(site.Access) })
		must(t, use(t, s))
		must(t, use(t, s))
		wantGrants(t, site, "authorization_code", "refresh_token", "refresh_token")
	}
}

func TestProcessesShareOneRefresh(t *testing.T) {
	site := newSite(t)
	s := signedIn(t, site)
	age(t, expire)
	self, _ := os.Executable()
	outputs := make([]string, 6)
	var processes sync.WaitGroup
	for i := range outputs {
		processes.Go(func() {
			cmd := exec.CommandContext(t.Context(), self)
			cmd.Env = append(os.Environ(), "TEST_TOKEN_FOR="+site.URL, "GORACE=atexit_sleep_ms=0")
			out, _ := cmd.CombinedOutput()
			outputs[i] = string(out)
		})
	}
	processes.Wait()
	token, err := s.Token(t.Context())
	must(t, err)
	equal(t, "tokens", slices.Compact(outputs), []string{token + " <nil>\n"})
	wantGrants(t, site, "authorization_code", "refresh_token")
}

func TestOutageDoesNotEndSignIn(t *testing.T) {
	site := newSite(t)
	s := signedIn(t, site)
	site.Do(func() {
		site.Override["/token"] = func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	age(t, nearlyExpire)
	must(t, use(t, s))
	age(t, expire)
	err := use(t, s)
	wantError(t, err, "HTTP 503")
	equal(t, "hint", s.Hint(err), "")
	site.Do(func() { clear(site.Override) })
	must(t, use(t, s))
}

func TestLapsedSignIn(t *testing.T) {
	for cause, spoil := range map[string]func(*oauthtest.Site, *Source){
		"ended (invalid_grant": func(site *oauthtest.Site, _ *Source) { clear(site.Access); clear(site.Refresh) },
		"has ended":            func(*oauthtest.Site, *Source) { age(t, func(t *tokens) { expire(t); t.Refresh = "" }) },
		"damaged":              func(*oauthtest.Site, *Source) { must(t, os.WriteFile(stored(t)[0], []byte("{"), 0o600)) },
		"not oauth.issuer":     func(_ *oauthtest.Site, s *Source) { s.config.Issuer = bystander(t) },
	} {
		site := newSite(t)
		s := signedIn(t, site)
		site.Do(func() { spoil(site, s) })
		err := use(t, s)
		wantError(t, err, cause)
		equal(t, "hint", s.Hint(err), loginHint)
		must(t, use(t, signedIn(t, site)))
	}
}

func TestSignInIsBoundToServerAndIssuer(t *testing.T) {
	site := newSite(t)
	s := signedIn(t, site)
	for _, other := range []string{site.URL + "/other", site.URL + "?account=2", bystander(t) + "/mcp"} {
		token, err := NewSource(Config{State: state.Open(), URL: other}).Token(t.Context())
		must(t, err)
		equal(t, other, token, "")
	}
	site.Do(func() {
		site.Resource["authorization_servers"] = []string{bystander(t)}
		clear(site.Access)
	})
	must(t, use(t, s))
}

func TestSecretsFollowNoRedirectToAnotherOrigin(t *testing.T) {
	site := newSite(t)
	s := signedIn(t, site)
	site.Do(func() {
		away := http.RedirectHandler(bystander(t), http.StatusTemporaryRedirect).ServeHTTP
		site.Override["/token"], site.Override["/revoke"] = away, away
		clear(site.Access)
	})
	const refused = "redirect to another origin"
	wantError(t, use(t, s), refused)
	wantError(t, use(t, NewSource(asClient(site))), refused)
	wantError(t, s.Login(t.Context(), paster(t)), refused)
	departure, err := s.Logout(t.Context())
	must(t, err)
	wantError(t, departure.RevokeErr, refused)
}

func TestMoreScopeIsAskedForAtNextLogin(t *testing.T) {
	site := newSite(t)
	s := signedIn(t, site)
	site.Do(func() { site.Scope = "write" })
	err := use(t, s)
	wantError(t, err, `wants the scope "write"`)
	equal(t, "hint", s.Hint(err), loginHint)
	must(t, use(t, signedIn(t, site)))
	site.Do(func() { site.Scope = "read" })
	must(t, use(t, s))
}

func asClient(site *oauthtest.Site) Config {
	return Config{
		State: state.Open(), URL: site.URL, Issuer: site.Issuer,
		ClientCredentials: true, ClientID: oauthtest.ClientID, ClientSecret: oauthtest.ClientSecret,
	}
}

func TestClientCredentials(t *testing.T) {
	site := newSite(t)
	s := NewSource(asClient(site))
	for _, event := range []func(){
		func() {},
		func() {},
		func() { clear(site.Access) },
		func() { site.Scope = "write" },
		func() { nearlyExpire(&s.clientSignIn.Tokens) },
	} {
		site.Do(event)
		must(t, use(t, s))
	}
	wantGrants(t, site, slices.Repeat([]string{"client_credentials"}, 4)...)
	equal(t, "stored", stored(t), nil)

	narrow := asClient(site)
	narrow.Scopes = []string{"read"}
	s = NewSource(narrow)
	equal(t, "hint", s.Hint(use(t, s)), "check oauth.scopes in sentinel.yaml")

	site.Do(func() { site.Resource["authorization_servers"] = []string{bystander(t)} })
	wantError(t, use(t, NewSource(asClient(site))), "oauth.issuer pins")
}

func TestPrivateKeys(t *testing.T) {
	site := newSite(t)
	c := asClient(site)
	c.ClientSecret, c.PrivateKey = "", "not a key"
	wantError(t, use(t, NewSource(c)), "oauth.private_key")

	ec, _ := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	rs, _ := rsa.GenerateKey(rand.Reader, 1024)
	_, ed, _ := ed25519.GenerateKey(rand.Reader)
	for _, key := range []crypto.Signer{ec, rs, ed} {
		der, err := x509.MarshalPKCS8PrivateKey(key)
		must(t, err)
		c.PrivateKey = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
		site.Do(func() { site.PublicKey = key.Public() })
		must(t, use(t, NewSource(c)))
	}
}

func TestHintHoldsOnlyAPlainName(t *testing.T) {
	unsafeName := NewSource(Config{State: state.Open(), Name: "a; b"})
	equal(t, "hint", unsafeName.Hint(staleSignInError{errDamaged}), `run "sentinel login SERVER"`)
}
