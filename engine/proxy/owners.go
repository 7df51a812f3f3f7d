package proxy

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/yosida95/uritemplate/v3"

	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// A URI names no server, so this file finds its owner. The proxy never tries
// one server after another: that would show each of them the URI.

// findResourceRoute is findRoute for a URI. If no server is known to own the URI, it reads their lists.
func (s *session) findResourceRoute(r *mcpserver.Request, uri string) (*route, *enforce.Refusal) {
	if uri == "" {
		return nil, nil
	}
	known := func(t *routingTable) *route { return s.knownOwner(t, uri) }
	rt, refusal := s.findRoute(r, known)
	if rt != nil {
		return rt, refusal
	}
	s.listResourcesUntil(r, func(t *routingTable) bool { return known(t) != nil })
	return s.findRoute(r, func(t *routingTable) *route { return cmp.Or(known(t), s.likelyOwner(t, uri)) })
}

// knownOwner returns the route for a URI, or nil. In order, the owner is the server that has the URI in
// the lock, has listed it, has a template that fits it, has linked to it, or is the only one with resources.
func (s *session) knownOwner(t *routingTable, uri string) *route {
	if locked := t.routes[itemKey{surface.Resources, uri}]; len(locked) > 0 {
		return locked[0]
	}
	listers, linkers := s.owners.lookup(uri)
	hasListed := func(st *serverState) bool { return st.hasLiveResources() && slices.Contains(listers, st.upstream) }
	if rt := t.soleClaimant(uri, hasListed); rt != nil {
		return rt
	}
	if rt := t.templateOwner(uri); rt != nil {
		return rt
	}
	hasLinked := func(st *serverState) bool { return st.servesResources() && slices.Contains(linkers, st.upstream) }
	if rt := t.soleClaimant(uri, hasLinked); rt != nil {
		return rt
	}
	rt := t.soleClaimant(uri, func(st *serverState) bool { return st.capabilities.Has("resources") })
	if rt == nil || rt.refusal != nil || !rt.server.hasLiveResources() {
		return nil
	}
	return rt
}

// templateOwner returns the route for a URI that fits a template, or nil.
// A template that nobody has approved takes no request from an approved one.
func (t *routingTable) templateOwner(uri string) *route {
	var fitting []*route
	for _, st := range t.servers {
		for _, rt := range st.routes {
			if rt.key.kind == surface.ResourceTemplates && fitsTemplate(rt.key.name, uri) {
				fitting = append(fitting, rt)
			}
		}
	}
	if len(fitting) == 0 {
		return nil
	}
	approved := t.soleClaimant(uri, func(st *serverState) bool {
		return slices.ContainsFunc(fitting, func(rt *route) bool { return rt.server == st && rt.refusal == nil })
	})
	return cmp.Or(approved, fitting[0])
}

func fitsTemplate(template, uri string) bool {
	t, err := uritemplate.New(template)
	return err == nil && t.Regexp().MatchString(uri)
}

// likelyOwner returns the route to the server that is known to use the scheme of a URI, or nil.
func (s *session) likelyOwner(t *routingTable, uri string) *route {
	scheme, _, _ := strings.Cut(uri, ":")
	prefix := scheme + ":"
	isTemplateOfScheme := func(rt *route) bool {
		return rt.key.kind == surface.ResourceTemplates && rt.refusal == nil && strings.HasPrefix(rt.key.name, prefix)
	}
	return t.soleClaimant(uri, func(st *serverState) bool {
		if !st.hasLiveResources() {
			return false
		}
		return s.owners.hasListedPrefix(st.upstream, prefix) || slices.ContainsFunc(st.routes, isTemplateOfScheme)
	})
}

// soleClaimant returns a route for a URI to the one server that claims it.
// It returns nil if no server does, and a refused route if several do.
func (t *routingTable) soleClaimant(uri string, claims func(*serverState) bool) *route {
	var rt *route
	for _, st := range t.servers {
		if !claims(st) {
			continue
		}
		if rt == nil {
			rt = &route{key: itemKey{surface.Resources, uri}, server: st}
		} else {
			rt.refusal = nameCollision(surface.Resources, rt.server.upstream.name, st.upstream.name)
		}
	}
	return rt
}

// resourceOwners remembers which servers have listed, or linked to, each URI.
type resourceOwners struct {
	mu    sync.Mutex
	byURI map[string][]mention
}

type mention struct {
	upstream *upstream
	listed   bool // otherwise a result has linked to the URI
}

func (o *resourceOwners) add(uri string, m mention) {
	const maxURIs, maxLength = 50_000, 2 << 10 // what is forgotten is found again by listing
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byURI == nil || len(o.byURI) >= maxURIs {
		o.byURI = map[string][]mention{}
	}
	if len(uri) <= maxLength && !slices.Contains(o.byURI[uri], m) {
		o.byURI[uri] = append(o.byURI[uri], m)
	}
}

// addLinks notes the resources that a tool's result links to, which no list need hold.
func (o *resourceOwners) addLinks(u *upstream, result wire.Object) {
	content := result.Get("content")
	if !bytes.Contains(content, []byte("_link")) { // of "resource_link": a search is fastest from a rare byte
		return
	}
	var blocks []struct {
		URI string `json:"uri"`
	}
	_ = json.Unmarshal(content, &blocks, jsontext.AllowInvalidUTF8(true)) // a client cannot follow what cannot be read
	for _, block := range blocks {
		if block.URI != "" {
			o.add(block.URI, mention{upstream: u})
		}
	}
}

// lookup returns the servers that have listed a URI, and those that have linked to it.
func (o *resourceOwners) lookup(uri string) (listers, linkers []*upstream) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, m := range o.byURI[uri] {
		if m.listed {
			listers = append(listers, m.upstream)
		} else {
			linkers = append(linkers, m.upstream)
		}
	}
	return listers, linkers
}

// hasListedPrefix reports whether a server has listed any URI that starts with prefix.
func (o *resourceOwners) hasListedPrefix(u *upstream, prefix string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for uri, mentions := range o.byURI {
		if strings.HasPrefix(uri, prefix) && slices.Contains(mentions, mention{upstream: u, listed: true}) {
			return true
		}
	}
	return false
}
