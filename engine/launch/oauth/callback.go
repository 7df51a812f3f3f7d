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

// callback is the page on loopback to which the issuer sends the browser back.
type callback struct {
	uri       string
	state     string
	authority authority
	server    *http.Server
	answers   chan answer // the first one counts
}

type answer struct {
	code string
	err  error
}

// listen serves the redirect URI, or one on a free port if that is empty.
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
		return nil, fmt.Errorf("listening for the browser: %w", err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	u.Host = net.JoinHostPort(u.Hostname(), port)
	c := &callback{uri: u.String(), state: state, authority: a, answers: make(chan answer, 1)}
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
	code, err := codeOf(query, c.authority)
	if err != nil {
		http.Error(w, "Sentinel is not signed in. The terminal says why.", http.StatusBadRequest)
	} else {
		_, _ = io.WriteString(w, "Sentinel has the answer. Close this page and return to the terminal.\n") // the code is good without it
	}
	c.deliver(code, err)
}

// paste takes the address that a browser elsewhere could not load.
func (c *callback) paste(address string) {
	if u, err := url.Parse(address); err == nil && c.expects(u.Query()) {
		c.deliver(codeOf(u.Query(), c.authority))
	} else {
		c.deliver("", fmt.Errorf("that is not the address at which this sign-in ends, which starts with %s", c.uri))
	}
}

func (c *callback) expects(query url.Values) bool {
	return subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(c.state)) == 1
}

func (c *callback) deliver(code string, err error) {
	select {
	case c.answers <- answer{code, err}:
	default:
	}
}

// codeOf reads an authorization response. The issuer is compared exactly, and
// before anything else is believed (RFC 9207).
func codeOf(query url.Values, a authority) (string, error) {
	switch named := query["iss"]; {
	case len(named) == 0 && a.NamesItself:
		return "", errors.New("the answer does not name its issuer, which promised to")
	case len(named) > 1 || len(named) == 1 && named[0] != a.Issuer:
		return "", fmt.Errorf("the answer is from the issuer %q, not %q", strings.Join(named, " "), a.Issuer)
	case query.Has("error"):
		return "", fmt.Errorf("the issuer refused: %w", &refusal{Code: query.Get("error"), Description: query.Get("error_description")})
	case query.Get("code") == "":
		return "", errors.New("the issuer's answer holds no code")
	}
	return query.Get("code"), nil
}

// wait returns the code that comes first, from the browser or from the guide.
func (c *callback) wait(ctx context.Context, guide PromptFunc, p Prompt) (code string, err error) {
	var guiding sync.WaitGroup
	defer guiding.Wait()
	const patience = 10 * time.Minute
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.New("nobody signed in within ten minutes"))
	defer cancel()
	guiding.Go(func() {
		if address := guide(ctx, p); address != "" {
			c.paste(address)
		}
	})
	select {
	case a := <-c.answers:
		return a.code, a.err
	case <-ctx.Done():
		return "", fmt.Errorf("waiting for the browser: %w", context.Cause(ctx))
	}
}

// close lets the page finish loading, but does not wait for a browser's spare connections.
func (c *callback) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if c.server.Shutdown(ctx) != nil {
		c.server.Close()
	}
}
