package oauth

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sentinel/sentinel/engine/internal/network"
)

// guard is the transport for the URLs that a server chooses.
type guard struct {
	server *url.URL
	// configured are the origins that a person wrote down, which may be anywhere.
	configured []string
	inward     bool // the server is on loopback, so it may name a private address
	proxy      func(*http.Request) (*url.URL, error)
}

func newGuard(c Config) (*guard, error) {
	server, err := url.Parse(c.URL)
	if err != nil {
		return nil, network.WithoutURL(err)
	}
	g := &guard{server: server, configured: []string{origin(server)}, proxy: http.ProxyFromEnvironment}
	if network.IsLoopback(server.Hostname()) {
		g.inward = true
	}
	if issuer, err := url.Parse(c.Issuer); err == nil && issuer.Host != "" {
		g.configured = append(g.configured, origin(issuer))
	}
	return g, encrypted(server)
}

// errForbidden marks a URL that the guard does not let Sentinel use.
var errForbidden = errors.New("refused")

func encrypted(u *url.URL) error {
	if u.Hostname() != "" && (u.Scheme == "https" || u.Scheme == "http" && network.IsLoopback(u.Hostname())) {
		return nil
	}
	return fmt.Errorf("%w %q: signing in needs https, except on loopback", errForbidden, origin(u))
}

func (g *guard) allowAddress(addr netip.Addr) error {
	if zone := network.ZoneOf(addr); zone == network.Special || zone == network.Private && !g.inward {
		return fmt.Errorf("%w %s: the server may not point Sentinel at a local or private address (if the issuer is there, pin it in oauth.issuer)", errForbidden, addr)
	}
	return nil
}

// allowURL checks a URL that a proxy or a browser will connect to. A name that
// does not resolve here passes, since only they may be able to resolve it.
func (g *guard) allowURL(ctx context.Context, u *url.URL) error {
	if err := encrypted(u); err != nil || slices.Contains(g.configured, origin(u)) {
		return err
	}
	if addr, err := netip.ParseAddr(u.Hostname()); err == nil {
		return g.allowAddress(addr)
	}
	host := strings.ToLower(strings.TrimSuffix(u.Hostname(), "."))
	last := host[strings.LastIndex(host, ".")+1:]
	switch {
	case last == "localhost":
		return g.allowAddress(netip.IPv6Loopback())
	case strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x"):
		// Others read 127.1 and 0x7f000001 as addresses.
		return fmt.Errorf("%w %q: it is neither a name nor an address in the usual form", errForbidden, host)
	}
	addrs, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", u.Hostname())
	for _, addr := range addrs {
		if err := g.allowAddress(addr); err != nil {
			return err
		}
	}
	return nil
}

func (g *guard) RoundTrip(req *http.Request) (*http.Response, error) {
	var dialer net.Dialer
	proxy, err := g.proxy(req)
	switch {
	case err != nil:
	case proxy != nil || slices.Contains(g.configured, origin(req.URL)):
		err = g.allowURL(req.Context(), req.URL)
	default:
		err = encrypted(req.URL)
		// The address is checked as it is dialled: a name can resolve differently the second time.
		dialer.Control = func(_, address string, _ syscall.RawConn) error {
			to, err := netip.ParseAddrPort(address)
			if err != nil {
				return err
			}
			return g.allowAddress(to.Addr())
		}
	}
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	req = req.Clone(req.Context())
	req.Header.Set("User-Agent", "sentinel")
	req.Header.Set("Accept", "application/json")
	return (&http.Transport{Proxy: http.ProxyURL(proxy), DialContext: dialer.DialContext, DisableKeepAlives: true}).RoundTrip(req)
}

const requestTimeout = 30 * time.Second

func (g *guard) client() *http.Client {
	return &http.Client{Transport: g, Timeout: requestTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		const maxRedirects = 5
		next.Header.Del("Referer")
		switch first := via[0]; {
		case len(via) > maxRedirects:
			return errors.New("too many redirects")
		case first.Method == http.MethodGet: // metadata, which is asked for without credentials
			return nil
		case origin(next.URL) != origin(first.URL):
			return fmt.Errorf("%w a redirect to another origin, %s", errForbidden, origin(next.URL))
		case next.Method != first.Method:
			return fmt.Errorf("%w a redirect that turns %s into %s", errForbidden, first.Method, next.Method)
		}
		return nil
	}}
}
