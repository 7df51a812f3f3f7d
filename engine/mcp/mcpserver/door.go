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

// AccessControl decides who may talk to a listener.
type AccessControl struct {
	// Via is what this process adds to its own requests. One that comes back is refused.
	Via string

	agents map[[sha256.Size]byte]string // by the hash of their tokens, so that look-ups time nothing secret
	hosts  []string
	public bool
}

// ListenConfig says where to serve HTTP, and to whom.
type ListenConfig struct {
	Address string            // a port alone means loopback
	Tokens  map[string]string // by the name of who holds it; if there are any, one is required
	Hosts   []string          // the names by which clients reach it, besides localhost
}

// ErrNoTokens reports a listener beyond loopback that would let anyone in.
var ErrNoTokens = errors.New("beyond loopback, a token is required")

// Listen listens on address, where a port alone means loopback. tokens gives
// each agent's bearer token, and hosts the names by which the listener is reached.
func Listen(site ListenConfig) (net.Listener, *AccessControl, error) {
	door := &AccessControl{agents: map[[sha256.Size]byte]string{}}
	for agent, token := range site.Tokens {
		const shortest = 16
		hash := sha256.Sum256([]byte(token))
		if len(token) < shortest {
			return nil, nil, fmt.Errorf("the token of agent %q is shorter than %d characters", agent, shortest)
		}
		if other, taken := door.agents[hash]; taken {
			return nil, nil, fmt.Errorf("agents %q and %q have the same token", min(agent, other), max(agent, other))
		}
		door.agents[hash] = agent
	}
	address := site.Address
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
	if door.public = !resolved.IP.IsLoopback(); door.public && len(site.Tokens) == 0 {
		return nil, nil, ErrNoTokens
	}
	for _, name := range append([]string{"localhost", cmp.Or(host, "localhost")}, site.Hosts...) {
		door.hosts = append(door.hosts, hostname(name))
	}
	listener, err := net.ListenTCP("tcp", resolved)
	return listener, door, err
}

func hostname(authority string) string {
	return strings.ToLower((&url.URL{Host: authority}).Hostname())
}

// named reports whether a host is one of the listener's own. A page that
// rebinds a name of its own to this address gives that name.
func (d *AccessControl) named(authority string, anyAddress bool) bool {
	address, err := netip.ParseAddr(hostname(authority))
	return slices.Contains(d.hosts, hostname(authority)) || err == nil && (anyAddress || address.IsLoopback())
}

func (d *AccessControl) admit(r *http.Request) (agent string, status int, err error) {
	if !d.named(r.Host, d.public) {
		return "", http.StatusForbidden, errors.New("this Host is not allowed: name it with --host")
	}
	for _, origin := range r.Header.Values("Origin") {
		if u, err := url.Parse(origin); err != nil || u.Host == "" || !d.named(u.Host, false) {
			return "", http.StatusForbidden, errors.New("this Origin is not allowed")
		}
	}
	if d.Via != "" && strings.Contains(strings.Join(r.Header.Values("Via"), ","), d.Via) {
		return "", http.StatusForbidden, errors.New("this proxy is configured as its own server")
	}
	if len(d.agents) == 0 {
		return "", 0, nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	agent, known := d.agents[sha256.Sum256([]byte(strings.TrimSpace(token)))]
	if !known || !strings.EqualFold(scheme, "Bearer") {
		return "", http.StatusUnauthorized, errors.New("a known bearer token is required")
	}
	return agent, 0, nil
}

// CheckReadOnly also takes a token as the password of Basic authentication, which a
// browser can present. It then does so unasked, so that is only for what changes nothing.
func (d *AccessControl) CheckReadOnly(r *http.Request) (status int, err error) {
	if _, token, ok := r.BasicAuth(); ok {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+token)
	}
	_, status, err = d.admit(r)
	return status, err
}
