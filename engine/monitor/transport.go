package monitor

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sentinel/sentinel/engine/internal/network"
)

var errPrivate = errors.New("its address is not public, which takes --allow-private")

// newTransport returns the transport that reaches the network. Unless allowPrivate is set, it checks each address as
// it is dialled, so that neither a DNS name nor a redirect leads to a private one. An HTTP proxy would get around that
// check, so none is used then.
func newTransport(allowPrivate bool) *http.Transport {
	const timeout = 15 * time.Second
	dialer := &net.Dialer{Timeout: timeout}
	t := &http.Transport{
		DialContext:            dialer.DialContext,
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    timeout,
		MaxResponseHeaderBytes: 64 << 10,
		// Idle connections are bounded by time, not by number: one that is evicted as
		// a response without a body arrives loses that response, and its Retry-After.
		IdleConnTimeout: 3 * time.Second,
	}
	if allowPrivate {
		t.Proxy = http.ProxyFromEnvironment
		return t
	}
	dialer.Control = func(_, address string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(address)
		if err != nil || network.ZoneOf(to.Addr()) != network.Public {
			return errPrivate
		}
		return nil
	}
	return t
}

// hostOf returns the host name in a URL, in lower case and without a final dot, or "" if the URL is malformed.
func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
}

// inDomain reports whether host is domain, or a subdomain of it.
func inDomain(host, domain string) bool { return host == domain || strings.HasSuffix(host, "."+domain) }

const maxProbeBytes = 4 << 20

var errProbeTooLarge = fmt.Errorf("it has sent more than the limit of %d MiB", maxProbeBytes>>20)

// meteredTransport bounds the sum of all the responses that one probe of the registry reads.
type meteredTransport struct {
	next http.RoundTripper
	read atomic.Int64
}

// RoundTrip implements [http.RoundTripper].
func (t *meteredTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	resp.Body = meteredBody{ReadCloser: resp.Body, read: &t.read}
	return resp, nil
}

type meteredBody struct {
	io.ReadCloser
	read *atomic.Int64
}

func (b meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	total := b.read.Add(int64(n))
	if total > maxProbeBytes {
		return 0, errProbeTooLarge
	}
	return n, err
}
