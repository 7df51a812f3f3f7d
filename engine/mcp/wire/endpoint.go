package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sentinel/sentinel/engine/internal/network"
)

// Endpoint is a remote server's address and the headers that it is sent.
type Endpoint struct {
	URL    string
	Header http.Header
	// Credentials, if set, supplies a bearer token.
	Credentials Credentials
	// Transport, if set, carries the requests.
	Transport http.RoundTripper
}

// Credentials supplies bearer tokens. It is asked before every request, so a connection can outlive a token.
type Credentials interface {
	// Token returns "" if there is none to send.
	Token(ctx context.Context) (string, error)
	// Renew returns a token to try after a 401 or a 403, or "" if there is no other.
	Renew(ctx context.Context, rejected string, status *StatusError) (string, error)
}

// StatusError is an HTTP response that is not a success.
type StatusError struct {
	Code      int
	Challenge string // the WWW-Authenticate header
	RPC       *Error // the JSON-RPC error in the body, if any
}

func (e *StatusError) deniesAccess() bool {
	return e.Code == http.StatusUnauthorized || e.Code == http.StatusForbidden
}

// isPermanent reports whether the same request would be rejected again.
func (e *StatusError) isPermanent() bool {
	transient := []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}
	if e.Code >= http.StatusInternalServerError {
		return e.Code == http.StatusNotImplemented
	}
	return !slices.Contains(transient, e.Code)
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("HTTP %d %s", e.Code, http.StatusText(e.Code))
	if e.deniesAccess() {
		text += ": the server needs credentials, or refused those that it was given"
	}
	if e.RPC != nil {
		text += " (" + e.RPC.Error() + ")"
	}
	return text
}

func (e *StatusError) Unwrap() error {
	if e.RPC == nil {
		return nil
	}
	return e.RPC
}

// newClient returns a client that follows a redirect only within the origin, and with the same method.
func (e Endpoint) newClient() *http.Client {
	if e.Transport == nil {
		e.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true}
	}
	return &http.Client{
		Transport: e.Transport,
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			const maxRedirects = 5
			switch {
			case !sameOrigin(next.URL, via[0].URL):
				// Credentials would follow, to an address that nobody approved.
				return fmt.Errorf("refused a redirect to another origin, %s://%s", next.URL.Scheme, next.URL.Host)
			case len(via) > maxRedirects:
				return errors.New("too many redirects")
			case next.Method != via[0].Method:
				return fmt.Errorf("refused a redirect that turns %s into %s", via[0].Method, next.Method)
			}
			return nil
		},
	}
}

func sameOrigin(a, b *url.URL) bool { return Origin(a) == Origin(b) }

// Origin returns the scheme and host of u in one spelling: in lower case, and without the scheme's default port.
func Origin(u *url.URL) string {
	host := strings.ToLower(u.Host)
	switch u.Scheme {
	case "http":
		host = strings.TrimSuffix(host, ":80")
	case "https":
		host = strings.TrimSuffix(host, ":443")
	}
	return u.Scheme + "://" + host
}

// do makes a request, and returns the response only if it is a success. If the server rejects the token, do
// repeats the request once with a renewed one. That is safe, since the server has not acted on the request.
func (e Endpoint) do(
	ctx context.Context, client *http.Client, method string, header http.Header, body []byte,
) (*http.Response, error) {
	if e.Credentials == nil {
		return e.doOnce(ctx, client, method, header, body, "")
	}
	token, err := e.Credentials.Token(ctx)
	if err != nil {
		return nil, err
	}
	resp, err := e.doOnce(ctx, client, method, header, body, token)
	status, ok := errors.AsType[*StatusError](err)
	if !ok || !status.deniesAccess() {
		return resp, err
	}
	token, err = e.Credentials.Renew(ctx, token, status)
	if err != nil {
		return nil, fmt.Errorf("%w; %w", status, err)
	}
	if token == "" {
		return nil, status
	}
	return e.doOnce(ctx, client, method, header, body, token)
}

// doOnce makes one request with the given token, if any. It turns a failed response into a [*StatusError].
func (e Endpoint) doOnce(
	ctx context.Context, client *http.Client, method string, header http.Header, body []byte, token string,
) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, e.URL, bytes.NewReader(body))
	if err != nil {
		return nil, network.WithoutURL(err)
	}
	req.Header.Set("User-Agent", "sentinel")
	maps.Copy(req.Header, e.Header)
	maps.Copy(req.Header, header)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, network.WithoutURL(err)
	}
	if resp.StatusCode/100 == 2 {
		return resp, nil
	}
	defer resp.Body.Close()
	challenge := strings.Join(resp.Header.Values("Www-Authenticate"), ", ")
	failure := &StatusError{Code: resp.StatusCode, Challenge: challenge}
	const maxErrorBody = 64 << 10
	data, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
	if m, err := Decode(data); err == nil {
		failure.RPC = m.Error
	}
	return nil, failure
}

const eventStreamType = "text/event-stream"

func mediaType(resp *http.Response) string {
	media, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return media
}
