package oauth

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/sentinel/sentinel/engine/internal/network"
)

// callback is the HTTP server on loopback to which the issuer redirects the browser.
type callback struct {
	uri       string
	state     string
	authority authority
	server    *http.Server
	results   chan callbackResult // holds the first result; later ones are dropped
}

type callbackResult struct {
	code string
	err  error
}

// listen starts a callback at redirectURI, or on a free port if redirectURI is empty.
func listen(ctx context.Context, redirectURI, state string, a authority) (*callback, error) {
	u, err := url.Parse(cmp.Or(redirectURI, "http://127.0.0.1/callback"))
	if err != nil || u.Scheme != "http" || !network.IsLoopback(u.Hostname()) || u.Fragment != "" {
		return nil, errors.New("oauth.redirect_uri must be an http URL on loopback, such as http://127.0.0.1:8976/callback")
	}
	host := u.Hostname()
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, cmp.Or(u.Port(), "0")))
	if err != nil {
		return nil, fmt.Errorf("failed to listen for the browser's redirect: %w", err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	u.Host = net.JoinHostPort(u.Hostname(), port)
	c := &callback{uri: u.String(), state: state, authority: a, results: make(chan callbackResult, 1)}
	c.server = &http.Server{ReadHeaderTimeout: requestTimeout, Handler: c}
	go func() { _ = c.server.Serve(listener) }() // it ends with close
	return c, nil
}

// ServeHTTP answers in plain text, and repeats nothing of the request.
func (c *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	query := r.URL.Query()
	// Any web page can make this request, so a stray one must not end the sign-in.
	if !c.expects(query) {
		http.Error(w, "This is not the sign-in that Sentinel is waiting for.", http.StatusBadRequest)
		return
	}
	code, err := parseAuthorizationResponse(query, c.authority)
	if err != nil {
		http.Error(w, "Sentinel is not signed in. The terminal says why.", http.StatusBadRequest)
	} else {
		// The code is valid even if the browser has gone.
		_, _ = io.WriteString(w, "Sentinel has the answer. Close this page and return to the terminal.\n")
	}
	c.deliver(code, err)
}

// paste accepts the redirect's URL from a person whose browser is on another machine, and so could not load it.
func (c *callback) paste(address string) {
	u, err := url.Parse(address)
	if err != nil || !c.expects(u.Query()) {
		c.deliver("", fmt.Errorf("that is not the address at which this sign-in ends, which starts with %s", c.uri))
		return
	}
	c.deliver(parseAuthorizationResponse(u.Query(), c.authority))
}

// expects reports whether a redirect carries the state of this sign-in.
func (c *callback) expects(query url.Values) bool {
	return subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(c.state)) == 1
}

func (c *callback) deliver(code string, err error) {
	select {
	case c.results <- callbackResult{code, err}:
	default:
	}
}

// parseAuthorizationResponse returns the code in a redirect's query. The issuer is compared exactly, and before
// anything else in the response is trusted (RFC 9207).
func parseAuthorizationResponse(query url.Values, a authority) (string, error) {
	switch issuers := query["iss"]; {
	case len(issuers) == 0 && a.SendsIssuer:
		return "", errors.New("the authorization response does not name its issuer, but the metadata says that it will")
	case len(issuers) > 1 || len(issuers) == 1 && issuers[0] != a.Issuer:
		return "", fmt.Errorf("the authorization response is from the issuer %q, not %q",
			strings.Join(issuers, " "), a.Issuer)
	case query.Has("error"):
		response := &errorResponse{Code: query.Get("error"), Description: query.Get("error_description")}
		return "", fmt.Errorf("the issuer refused: %w", response)
	case query.Get("code") == "":
		return "", errors.New("the authorization response holds no code")
	}
	return query.Get("code"), nil
}

// wait prompts the person, and returns the first code to arrive: from the browser's redirect, or pasted.
func (c *callback) wait(ctx context.Context, prompt PromptFunc, p Prompt) (code string, err error) {
	var prompting sync.WaitGroup
	defer prompting.Wait()
	const timeout = 10 * time.Minute
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errors.New("nobody signed in within ten minutes"))
	defer cancel()
	prompting.Go(func() {
		if address := prompt(ctx, p); address != "" {
			c.paste(address)
		}
	})
	select {
	case result := <-c.results:
		return result.code, result.err
	case <-ctx.Done():
		return "", fmt.Errorf("waiting for the browser: %w", context.Cause(ctx))
	}
}

// close lets the page finish loading, but does not wait for a browser's spare connections.
func (c *callback) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if err := c.server.Shutdown(ctx); err != nil {
		c.server.Close()
	}
}
