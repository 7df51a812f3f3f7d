package oauth

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestOnlyLoopbackMayBeUnencrypted(t *testing.T) {
	for address, want := range map[string]bool{
		"https://notes.example": true, "http://localhost:1": true, "http://[::1]": true,
		"http://notes.example": false, "http://localhost.example": false, "https:": false, "ftp://localhost": false,
	} {
		u, _ := url.Parse(address)
		equal(t, address, requireHTTPS(u) == nil, want)
	}
}

// Without allowPrivate, the transport behaves as it does for a public server.
func TestPublicServerCannotPointInwards(t *testing.T) {
	inside, pinned := bystander(t), newSite(t).Issuer
	rt := &restrictedTransport{trustedOrigins: []string{pinned}, proxy: http.ProxyURL(nil)}
	for _, address := range []string{inside, strings.Replace(inside, "127.0.0.1", "localhost", 1)} {
		_, err := findIssuer(t.Context(), rt, address)
		wantError(t, err, "local or private address")
		page, _ := url.Parse(address)
		wantError(t, rt.checkURL(t.Context(), page), "local or private address")
	}
	_, err := findIssuer(t.Context(), rt, pinned)
	must(t, err)
}
