package monitor

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"
)

var errPrivate = errors.New("its address is not public, which takes --allow-private")

// These reach no public host, though the standard library takes them for global.
var special = prefixes(
	"0.0.0.0/8", "100.64.0.0/10", "168.63.129.16/32", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24",
	"198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4",
	"2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20")

var global6, nat64 = netip.MustParsePrefix("2000::/3"), netip.MustParsePrefix("64:ff9b::/96")

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

// public reports whether a stranger may have Sentinel dial an address.
func public(a netip.Addr) bool {
	if a = a.Unmap().WithZone(""); nat64.Contains(a) {
		a = netip.AddrFrom4([4]byte(a.AsSlice()[12:]))
	}
	return a.IsGlobalUnicast() && !a.IsPrivate() && (a.Is4() || global6.Contains(a)) &&
		!slices.ContainsFunc(special, func(p netip.Prefix) bool { return p.Contains(a) })
}

// newTransport checks each address as it is dialled, so that neither a name nor
// a redirect gets around it. An HTTP proxy would, so none is used then.
func newTransport(allowPrivate bool) *http.Transport {
	// Idle connections are bounded by time, not by number: one that is evicted as
	// a response without a body arrives loses that response, and its Retry-After.
	const patience, idle, maxHeaders = 15 * time.Second, 3 * time.Second, 64 << 10
	dialer := &net.Dialer{Timeout: patience}
	t := &http.Transport{
		DialContext: dialer.DialContext, ForceAttemptHTTP2: true, TLSHandshakeTimeout: patience,
		MaxResponseHeaderBytes: maxHeaders, IdleConnTimeout: idle,
	}
	if allowPrivate {
		t.Proxy = http.ProxyFromEnvironment
		return t
	}
	dialer.Control = func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err != nil || !public(to.Addr()) {
			return errPrivate
		}
		return nil
	}
	return t
}

func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
}

func under(host, domain string) bool { return host == domain || strings.HasSuffix(host, "."+domain) }
