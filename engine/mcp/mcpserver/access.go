package mcpserver

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// ListenConfig says where to serve HTTP, and to whom.
type ListenConfig struct {
	Address string            // a port alone means loopback
	Tokens  map[string]string // bearer tokens by agent; if there are any, one is required
	Hosts   []string          // the names by which clients reach the listener, besides localhost
}

// AccessControl decides which HTTP requests a listener accepts.
type AccessControl struct {
	// Via is the header value that this process adds to its own requests. A request that has it is a loop.
	Via string

	agents map[tokenHash]string
	hosts  []string
	public bool // the listener is reachable beyond loopback
}

// tokenHash stands in for a token in a map, so that the time of a look-up reveals nothing of the token.
type tokenHash [sha256.Size]byte

// ErrNoTokens reports a listener beyond loopback that would let anyone in.
var ErrNoTokens = errors.New("beyond loopback, a token is required")

// Listen opens a TCP listener, and returns it with the access control for its requests.
func Listen(config ListenConfig) (net.Listener, *AccessControl, error) {
	agents, err := agentsByToken(config.Tokens)
	if err != nil {
		return nil, nil, err
	}
	address := config.Address
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, nil, err
	}
	resolved, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, nil, err
	}
	access := &AccessControl{agents: agents, public: !resolved.IP.IsLoopback()}
	if access.public && len(agents) == 0 {
		return nil, nil, ErrNoTokens
	}
	for _, name := range append([]string{"localhost", cmp.Or(host, "localhost")}, config.Hosts...) {
		access.hosts = append(access.hosts, hostname(name))
	}
	listener, err := net.ListenTCP("tcp", resolved)
	return listener, access, err
}

func agentsByToken(tokens map[string]string) (map[tokenHash]string, error) {
	const minLength = 16
	agents := map[tokenHash]string{}
	for agent, token := range tokens {
		if len(token) < minLength {
			return nil, fmt.Errorf("the token of agent %q is shorter than %d characters", agent, minLength)
		}
		hash := sha256.Sum256([]byte(token))
		if other, taken := agents[hash]; taken {
			return nil, fmt.Errorf("agents %q and %q have the same token", min(agent, other), max(agent, other))
		}
		agents[hash] = agent
	}
	return agents, nil
}

func hostname(authority string) string {
	return strings.ToLower((&url.URL{Host: authority}).Hostname())
}

// isOwnHost reports whether the host in a Host or Origin header is one of the listener's own. This
// stops DNS rebinding: a page that points a name of its own at this address sends that name.
func (a *AccessControl) isOwnHost(authority string, allowAnyIP bool) bool {
	name := hostname(authority)
	if slices.Contains(a.hosts, name) {
		return true
	}
	ip, err := netip.ParseAddr(name)
	return err == nil && (allowAnyIP || ip.IsLoopback())
}

// check returns the agent whose token a request has, or else the status and reason for refusing the request.
func (a *AccessControl) check(r *http.Request) (agent string, status int, err error) {
	if !a.isOwnHost(r.Host, a.public) {
		return "", http.StatusForbidden, errors.New("this Host is not allowed: name it with --host")
	}
	for _, origin := range r.Header.Values("Origin") {
		u, err := url.Parse(origin)
		if err != nil || u.Host == "" || !a.isOwnHost(u.Host, false) {
			return "", http.StatusForbidden, errors.New("this Origin is not allowed")
		}
	}
	if a.Via != "" && strings.Contains(strings.Join(r.Header.Values("Via"), ","), a.Via) {
		return "", http.StatusForbidden, errors.New("this proxy is configured as its own server")
	}
	if len(a.agents) == 0 {
		return "", 0, nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	agent, known := a.agents[sha256.Sum256([]byte(strings.TrimSpace(token)))]
	if !known || !strings.EqualFold(scheme, "Bearer") {
		return "", http.StatusUnauthorized, errors.New("a known bearer token is required")
	}
	return agent, 0, nil
}

// CheckReadOnly checks a request for a page, and returns the status and reason for refusing it, if any.
// It also takes a token as the password of Basic authentication, which a browser can present.
// A browser then repeats the password unasked, so this is only safe for requests that change nothing.
func (a *AccessControl) CheckReadOnly(r *http.Request) (status int, err error) {
	if _, token, ok := r.BasicAuth(); ok {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+token)
	}
	_, status, err = a.check(r)
	return status, err
}
