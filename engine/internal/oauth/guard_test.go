package oauth

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"
)

func TestReach(t *testing.T) {
	for want, addresses := range map[reach]string{
		public:  "203.0.113.1 2001:db8::1 64:ff9b::203.0.113.1",
		private: "127.0.0.1 ::1 10.0.0.1 100.64.0.1 fd00::1 ::ffff:192.168.0.1 64:ff9b::10.0.0.1 2002:a00:1::",
		special: "169.254.0.1 2001::1 fe80::1%eth0 0.0.0.0 :: 224.0.0.1 255.255.255.255",
	} {
		for address := range strings.FieldsSeq(addresses) {
			equal(t, address, reachOf(netip.MustParseAddr(address)), want)
		}
	}
}

func TestOnlyLoopbackMayBeUnencrypted(t *testing.T) {
	for address, want := range map[string]bool{
		"https://notes.example": true, "http://localhost:1": true, "http://[::1]": true,
		"http://notes.example": false, "http://localhost.example": false, "https:": false, "ftp://localhost": false,
	} {
		u, _ := url.Parse(address)
		equal(t, address, encrypted(u) == nil, want)
	}
}

// A guard with no server on loopback is the guard of a public one.
func TestPublicServerCannotPointInwards(t *testing.T) {
	inside, pinned := bystander(t), newSite(t).Issuer
	g := &guard{configured: []string{pinned}, proxy: http.ProxyURL(nil)}
	for _, address := range []string{inside, strings.Replace(inside, "127.0.0.1", "localhost", 1)} {
		_, err := findIssuer(t.Context(), g, address)
		wantError(t, err, "local or private address")
		page, _ := url.Parse(address)
		wantError(t, g.allowURL(t.Context(), page), "local or private address")
	}
	_, err := findIssuer(t.Context(), g, pinned)
	must(t, err)
}
