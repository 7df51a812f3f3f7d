package oauth

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sentinel/sentinel/engine/state"
	"github.com/sentinel/sentinel/internal/oauthtest"
)

const loginHint = `run "sentinel login notes"`

func TestLoginInBrowser(t *testing.T) {
	site := newSite(t)
	s := NewSource(Config{State: state.Open(), Name: "notes", URL: site.URL})
	equal(t, "hint", s.Hint(use(t, s)), loginHint)
	must(t, s.Login(t.Context(), func(ctx context.Context, p Prompt) string {
		equal(t, "prompt", p, Prompt{"notes", site.Issuer, []string{"read"}, p.Page})
		_, back := visit(t, p.Page)
		status, _ := visit(t, strings.Replace(back, "state=", "state=stray", 1))
		equal(t, "status of a stray request", status, http.StatusBadRequest)
		status, _ = visit(t, back)
		equal(t, "status", status, http.StatusOK)
		<-ctx.Done()
		return ""
	}))
	must(t, use(t, NewSource(Config{State: state.Open(), URL: site.URL})))
	wantGrants(t, site, "authorization_code")

	if runtime.GOOS != "windows" {
		file := stored(t)[0]
		for path, want := range map[string]fs.FileMode{file: 0o600, filepath.Dir(file): 0o700} {
			info, err := os.Stat(path)
			must(t, err)
			equal(t, path, info.Mode().Perm(), want)
		}
	}
}

func TestLoginRefusesBadAnswer(t *testing.T) {
	for cause, edit := range map[string]*strings.Replacer{
		"not the address":             strings.NewReplacer("state=", "state=x"),
		"does not name its issuer":    strings.NewReplacer("iss=", "x="),
		"is from the issuer":          strings.NewReplacer("iss=", "iss=x"),
		"holds no code":               strings.NewReplacer("code=", "x="),
		`refused: denied: no\u001b[m`: strings.NewReplacer("code=", "error=denied&error_description=no%1b[m&x="),
	} {
		site := newSite(t)
		s := NewSource(Config{State: state.Open(), URL: site.URL})
		err := s.Login(t.Context(), func(ctx context.Context, p Prompt) string {
			return edit.Replace(paster(t)(ctx, p))
		})
		wantError(t, err, cause)
		wantGrants(t, site)
	}
}

func TestLoginRefusesBadMetadata(t *testing.T) {
	for cause, edit := range map[string]func(*oauthtest.Site, *Config){
		"another resource":    func(s *oauthtest.Site, _ *Config) { s.Resource["resource"] = s.URL + "2" },
		"names no issuer":     func(s *oauthtest.Site, _ *Config) { delete(s.Resource, "authorization_servers") },
		"another issuer":      func(s *oauthtest.Site, _ *Config) { s.Metadata["issuer"] = bystander(t) },
		"oauth.issuer pins":   func(_ *oauthtest.Site, c *Config) { c.Issuer = bystander(t) },
		"PKCE":                func(s *oauthtest.Site, _ *Config) { delete(s.Metadata, "code_challenge_methods_supported") },
		"needs https":         func(s *oauthtest.Site, _ *Config) { s.Metadata["authorization_endpoint"] = "file:///page" },
		"register themselves": func(s *oauthtest.Site, _ *Config) { delete(s.Metadata, "registration_endpoint") },
		"oauth.redirect_uri":  func(_ *oauthtest.Site, c *Config) { c.RedirectURI = "app:/callback" },
	} {
		site := newSite(t)
		c := Config{State: state.Open(), URL: site.URL}
		site.Do(func() { edit(site, &c) })
		prompt := func(context.Context, Prompt) string { return "a person was asked" }
		wantError(t, NewSource(c).Login(t.Context(), prompt), cause)
		equal(t, "stored", stored(t), nil)
	}
}

func TestLoginIsInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	s := NewSource(Config{State: state.Open(), URL: newSite(t).URL})
	wantError(t, s.Login(ctx, func(context.Context, Prompt) string {
		cancel(errors.New("interrupted"))
		return ""
	}), "waiting for the browser: interrupted")
}

func TestConfiguredSecretIsUsedButNotStored(t *testing.T) {
	site := newSite(t)
	s := NewSource(Config{
		State: state.Open(), URL: site.URL, Issuer: site.Issuer,
		ClientID: oauthtest.ClientID, ClientSecret: oauthtest.ClientSecret,
	})
	must(t, s.Login(t.Context(), paster(t)))
	site.Do(func() { clear(site.Access) })
	must(t, use(t, s))
	text, err := os.ReadFile(stored(t)[0])
	must(t, err)
	equal(t, "the secret is stored", strings.Contains(string(text), oauthtest.ClientSecret), false)
}

func TestLogout(t *testing.T) {
	site := newSite(t)
	running := signedIn(t, site)
	for _, want := range []LogoutResult{{Deleted: true}, {}} {
		got, err := NewSource(running.config).Logout(t.Context())
		must(t, err)
		equal(t, "departure", got, want)
	}
	site.Do(func() { equal(t, "refresh tokens left", len(site.Refresh), 0) })
	wantError(t, use(t, running), "HTTP 401")

	site.Do(func() { site.Override["/revoke"] = http.NotFound })
	got, err := signedIn(t, site).Logout(t.Context())
	must(t, err)
	wantError(t, got.RevokeErr, "HTTP 404")
	equal(t, "stored", stored(t), nil)
}
