package project

import "slices"

// Route is one way in which a client reaches a server.
type Route struct {
	Server *Server
	Source Source // of the client's entry; zero if no client's config starts the server
	Via    Via
	// Conversation is the one that the entry names for its proxy, if any.
	Conversation string
}

// Via says what stands between a client and a server.
type Via string

// The ways to a server.
const (
	OwnProxy    Via = "wrapped"
	SharedProxy Via = "shared"
	NoProxy     Via = "direct"
)

// IsProxied reports whether the route leads through a proxy.
func (r Route) IsProxied() bool { return r.Via != NoProxy }

// Routes returns every route to a server that is not disabled, in the order of the servers.
func (p *Project) Routes() []Route {
	var routes []Route
	for _, s := range p.Servers {
		own := slices.Concat(s.entryRoutes(), p.bareRoutes(s))
		if len(own) == 0 {
			own = []Route{{Server: s, Via: SharedProxy}}
		}
		if !s.Disabled && s.Declared.Surface == "" {
			routes = append(routes, slices.Compact(own)...)
		}
	}
	return routes
}

// entryRoutes returns the routes of the clients' entries that declare the server.
func (s *Server) entryRoutes() []Route {
	var routes []Route
	for _, d := range s.declarations {
		route := Route{Server: s, Source: d.source, Via: NoProxy, Conversation: d.proxyMode().conversation}
		if d.wrapper != nil { // the proxy refuses a wrapper that has a fault
			route.Via = OwnProxy
		}
		if d.source.isClientConfig() && !d.disabled {
			routes = append(routes, route)
		}
	}
	return routes
}

// bareProxy is an entry that starts the proxy, and wraps no launch.
type bareProxy struct {
	declaration
	server string // the only one that it serves, or ""
}

func (p *Project) bareRoutes(s *Server) []Route {
	var routes []Route
	for _, proxy := range p.bareProxies {
		route := Route{Server: s, Source: proxy.source, Via: OwnProxy, Conversation: proxy.proxyMode().conversation}
		if proxy.server == "" {
			route.Via = SharedProxy
		}
		if proxy.server == "" || proxy.server == s.Name {
			routes = append(routes, route)
		}
	}
	return routes
}
