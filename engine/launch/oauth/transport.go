package oauth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/internal/network"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// restrictedTransport makes the requests whose URLs a server has chosen. It prevents server-side request forgery:
// a URL must use https, and a remote server may not point at a private address.
type restrictedTransport struct {
	server *url.URL
	// trustedOrigins were configured by a person, and so may be at any address.
	trustedOrigins []string
	allowPrivate   bool // the server is on loopback, so it may name a private address
	proxy          func(*http.Request) (*url.URL, error)
}

func newRestrictedTransport(c Config) (*restrictedTransport, error) {
	server, err := url.Parse(c.URL)
	if err != nil {
		return nil, network.WithoutURL(err)
	}
	rt := &restrictedTransport{
		server:         server,
		trustedOrigins: []string{wire.Origin(server)},
		allowPrivate:   network.IsLoopback(server.Hostname()),
		proxy:          http.ProxyFromEnvironment,
	}
	if issuer, err := url.Parse(c.Issuer); err == nil && issuer.Host != "" {
		rt.trustedOrigins = append(rt.trustedOrigins, wire.Origin(issuer))
	}
	return rt, requireHTTPS(server)
}

// requireHTTPS returns an error unless u uses https, or http on loopback.
func requireHTTPS(u *url.URL) error {
	secure := u.Scheme == "https" || u.Scheme == "http" && network.IsLoopback(u.Hostname())
	if u.Hostname() == "" || !secure {
		return fmt.Errorf("refused %q: signing in needs https, except on loopback", wire.Origin(u))
	}
	return nil
}

// checkAddress returns an error if the server may not make Sentinel connect to addr.
func (rt *restrictedTransport) checkAddress(addr netip.Addr) error {
	zone := network.ZoneOf(addr)
	if zone == network.Special || zone == network.Private && !rt.allowPrivate {
		return fmt.Errorf("refused %s: the server may not point Sentinel at a local or private address "+
			"(if the issuer is there, pin it in oauth.issuer)", addr)
	}
	return nil
}

// checkURL checks a URL that a proxy or a browser will connect to, where Sentinel cannot check the dial itself.
// A name that does not resolve on this machine passes, since the proxy or the browser may still resolve it.
func (rt *restrictedTransport) checkURL(ctx context.Context, u *url.URL) error {
	if err := requireHTTPS(u); err != nil {
		return err
	}
	if rt.trusts(u) {
		return nil
	}
	if addr, err := netip.ParseAddr(u.Hostname()); err == nil {
		return rt.checkAddress(addr)
	}
	host := strings.ToLower(strings.TrimSuffix(u.Hostname(), "."))
	lastLabel := host[strings.LastIndex(host, ".")+1:]
	switch {
	case lastLabel == "localhost":
		return rt.checkAddress(netip.IPv6Loopback())
	case strings.Trim(lastLabel, "0123456789") == "" || strings.HasPrefix(lastLabel, "0x"):
		// Browsers and proxies read 127.1 and 0x7f000001 as addresses.
		return fmt.Errorf("refused %q: it is neither a name nor an address in the usual form", host)
	}
	addrs, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", u.Hostname())
	for _, addr := range addrs {
		if err := rt.checkAddress(addr); err != nil {
			return err
		}
	}
	return nil
}

func (rt *restrictedTransport) trusts(u *url.URL) bool {
	return slices.Contains(rt.trustedOrigins, wire.Origin(u))
}

// RoundTrip implements [http.RoundTripper].
func (rt *restrictedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	transport, err := rt.transportFor(req)
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	req = req.Clone(req.Context())
	req.Header.Set("User-Agent", "sentinel")
	req.Header.Set("Accept", "application/json")
	return transport.RoundTrip(req)
}

// transportFor checks the URL of req, and returns a transport for that request alone.
func (rt *restrictedTransport) transportFor(req *http.Request) (*http.Transport, error) {
	proxy, err := rt.proxy(req)
	if err != nil {
		return nil, err
	}
	var dialer net.Dialer
	if proxy != nil || rt.trusts(req.URL) {
		err = rt.checkURL(req.Context(), req.URL)
	} else {
		err = requireHTTPS(req.URL)
		dialer.Control = rt.checkDial
	}
	if err != nil {
		return nil, err
	}
	return &http.Transport{Proxy: http.ProxyURL(proxy), DialContext: dialer.DialContext, DisableKeepAlives: true}, nil
}

// checkDial checks an address as it is dialled. An earlier check would not do: a name can resolve differently
// the second time.
func (rt *restrictedTransport) checkDial(_, address string, _ syscall.RawConn) error {
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return rt.checkAddress(to.Addr())
}

const requestTimeout = 30 * time.Second

func (rt *restrictedTransport) client() *http.Client {
	return &http.Client{Transport: rt, Timeout: requestTimeout, CheckRedirect: checkRedirect}
}

// checkRedirect keeps a request that may carry credentials on its origin, and with its method.
func checkRedirect(next *http.Request, via []*http.Request) error {
	const maxRedirects = 5
	next.Header.Del("Referer")
	switch first := via[0]; {
	case len(via) > maxRedirects:
		return errors.New("too many redirects")
	case first.Method == http.MethodGet: // metadata, which is requested without credentials
		return nil
	case wire.Origin(next.URL) != wire.Origin(first.URL):
		return fmt.Errorf("refused a redirect to another origin, %s", wire.Origin(next.URL))
	case next.Method != first.Method:
		return fmt.Errorf("refused a redirect that turns %s into %s", first.Method, next.Method)
	}
	return nil
}

// send makes a request, and returns the response's status and its body, which may be at most 1 MiB.
func (rt *restrictedTransport) send(req *http.Request) (status int, body []byte, err error) {
	const maxBody = 1 << 20
	resp, err := rt.client().Do(req)
	if err != nil {
		return 0, nil, network.WithoutURL(err)
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(io.LimitReader(resp.Body, maxBody+1))
	if len(body) > maxBody {
		return 0, nil, errors.New("the response is larger than 1 MiB")
	}
	return resp.StatusCode, body, err
}

// submit makes a request and returns the body of a success. Any other status is an [*errorResponse].
func (rt *restrictedTransport) submit(req *http.Request) ([]byte, error) {
	status, body, err := rt.send(req)
	if err != nil {
		return nil, err
	}
	if status/100 != 2 {
		response := &errorResponse{status: statusLine(status)}
		_ = json.Unmarshal(body, response) // without a JSON body, the status is enough
		return nil, response
	}
	return body, nil
}

func statusLine(code int) string { return fmt.Sprintf("HTTP %d %s", code, http.StatusText(code)) }
