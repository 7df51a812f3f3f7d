package monitor

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/sentinel/sentinel/engine/internal/network"
)

var errPrivate = errors.New("its address is not public, which takes --allow-private")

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
		if to, err := netip.ParseAddrPort(address); err != nil || network.ZoneOf(to.Addr()) != network.Public {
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
