package proxy

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/yosida95/uritemplate/v3"

	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// Concrete resources are live data, so unless the lock holds them they are
// listed as the servers give them. A URI names no server: the proxy finds its owner.

// cursors are where the list of each server goes on.
type cursors map[string]jsontext.Value

// seal keeps a model that may choose a cursor from sending a server words of its own in one.
func (p *Proxy) seal(text []byte) string {
	mac := hmac.New(sha256.New, []byte(p.secret))
	mac.Write(text)
	return base64.RawURLEncoding.EncodeToString(text) + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (s *session) listResources(r *mcpserver.Request) (wire.Object, *wire.Error) {
	c := s.listing(r)
	var from cursors
	var listed []jsontext.Value
	if cursor := r.Params.Text("cursor"); cursor != "" {
		body, _, _ := strings.Cut(cursor, ".")
		text, _ := base64.RawURLEncoding.DecodeString(body)
		if !hmac.Equal([]byte(cursor), []byte(s.seal(text))) || json.Unmarshal(text, &from) != nil || from == nil {
			return wire.Object{}, errCursor
		}
	} else {
		for _, e := range c.served(surface.Resources) {
			listed = append(listed, e.definition.Bytes())
		}
	}
	live, next, writers := s.livePages(r, c, from)
	for _, name := range writers {
		s.scope.overhear("a list of resources that are not locked", name, array(live))
	}
	result := wire.Object{}.With("resources", array(append(listed, live...)))
	if len(next) > 0 {
		result = result.With("nextCursor", wire.Quote(s.seal(wire.Marshal(next).Bytes())))
	}
	return s.own(r, result), nil
}

// livePages reads a page from each server in from, or if that is nil the first from all.
func (s *session) livePages(r *mcpserver.Request, c *catalogue, from cursors) (listed []jsontext.Value, next cursors, writers []string) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*patience)
	defer cancel()
	waits := map[*standing]func(context.Context) (wire.Object, error){}
	for _, st := range c.standings {
		if cursor, more := from[st.upstream.name]; st.phase == up && st.live() && (from == nil || more) {
			params := wire.ObjectOf([]byte("{}")).With("cursor", cursor)
			if st.modern() {
				params = params.With("_meta", st.link.Meta().Bytes())
			}
			waits[st] = st.link.Start("resources/list", params)
		}
	}
	next = cursors{}
	for _, st := range c.standings {
		if waits[st] == nil {
			continue
		}
		var page []jsontext.Value
		result, err := waits[st](ctx)
		if err == nil && result.Has("resources") {
			err = json.Unmarshal(result.Get("resources"), &page, jsontext.AllowInvalidUTF8(true))
		}
		if err != nil {
			s.rec.serverFailure(st.name, "resources/list failed", fmt.Errorf("resources/list: %w", st.link.Explain(err)))
			continue
		}
		for _, resource := range page {
			uri := wire.ObjectOf(resource).Text("uri")
			if c.claims[key{surface.Resources, uri}] == nil { // a locked one is not shadowed
				s.owners.add(st.upstream, uri, true)
				listed, writers = append(listed, resource), append(writers, st.name)
			}
		}
		// To a legacy server, "" means no more.
		cursor := result.Get("nextCursor")
		if cursor.Kind() == '"' && !sameToken(cursor, from[st.name]) && (st.modern() || wire.Unquote(cursor) != "") {
			next[st.name] = cursor
		}
	}
	return listed, next, slices.Compact(writers)
}

// live reports whether the server's concrete resources pass unlocked.
func (st *standing) live() bool { return st.open("resources") && !st.resources }

func (s *session) readResource(r *mcpserver.Request) (wire.Object, *wire.Error) {
	x, refused := s.admitURI(r, r.Params.Text("uri"))
	if refused != nil {
		_, err := refused.answer(r)
		err.Data = wire.Object{}.With("uri", r.Params.Get("uri")).Bytes()
		return wire.Object{}, err
	}
	return s.relay(r, x, r.Params)
}

// routeURI never tries one server after another: that would show each of them the URI.
func (s *session) routeURI(r *mcpserver.Request, uri string) (*entry, *refusal) {
	if uri == "" {
		return nil, nil
	}
	find := func(c *catalogue) *entry { return s.owner(c, uri) }
	if e, refused := s.route(r, find); e != nil {
		return e, refused
	}
	s.listUntil(r, func(c *catalogue) bool { return find(c) != nil })
	return s.route(r, func(c *catalogue) *entry { return cmp.Or(find(c), s.likelyOwner(c, uri)) })
}

// listUntil learns which resources the servers list, and shows the client none.
func (s *session) listUntil(r *mcpserver.Request, found func(*catalogue) bool) {
	const maxPages = 100
	var from cursors
	for range maxPages {
		c := s.current()
		if _, from, _ = s.livePages(r, c, from); len(from) == 0 || found(c) {
			return
		}
	}
}

// owner returns an entry for a URI that a server has listed or linked to, or that fits its template.
func (s *session) owner(c *catalogue, uri string) *entry {
	if e := named(key{surface.Resources, uri})(c); e != nil {
		return e
	}
	listers, linkers := s.owners.of(uri)
	if e := c.onlyOf(uri, func(st *standing) bool { return st.live() && slices.Contains(listers, st.upstream) }); e != nil {
		return e
	}
	var fitting []*entry
	for _, st := range c.standings {
		for _, e := range st.entries {
			if e.kind == surface.ResourceTemplates && fits(e.name, uri) {
				fitting = append(fitting, e)
			}
		}
	}
	// A template that nobody approved takes no request from one that is.
	if e := c.onlyOf(uri, func(st *standing) bool {
		return slices.ContainsFunc(fitting, func(e *entry) bool { return e.standing == st && e.refusal == nil })
	}); e != nil {
		return e
	}
	if len(fitting) > 0 {
		return fitting[0]
	}
	return cmp.Or(
		c.onlyOf(uri, func(st *standing) bool { return st.open("resources") && slices.Contains(linkers, st.upstream) }),
		c.onlyWithResources(uri))
}

func (c *catalogue) onlyWithResources(uri string) *entry {
	e := c.onlyOf(uri, func(st *standing) bool { return st.declares.Has("resources") })
	if e == nil || e.refusal != nil || !e.standing.live() {
		return nil
	}
	return e
}

// likelyOwner returns an entry if only one server is known to use the URI's scheme.
func (s *session) likelyOwner(c *catalogue, uri string) *entry {
	scheme, _, _ := strings.Cut(uri, ":")
	return c.onlyOf(uri, func(st *standing) bool {
		return st.live() && (s.owners.uses(st.upstream, scheme+":") || slices.ContainsFunc(st.entries, func(e *entry) bool {
			return e.kind == surface.ResourceTemplates && e.refusal == nil && strings.HasPrefix(e.name, scheme+":")
		}))
	})
}

// onlyOf returns an entry for a URI at the one server that claims it. If several do, it is refused.
func (c *catalogue) onlyOf(uri string, claims func(*standing) bool) *entry {
	var e *entry
	for _, st := range c.standings {
		switch {
		case !claims(st):
		case e == nil:
			e = &entry{key: key{surface.Resources, uri}, standing: st}
		default:
			e.refusal = contested(surface.Resources, e.standing.upstream.name, st.upstream.name)
		}
	}
	return e
}

func fits(template, uri string) bool {
	t, err := uritemplate.New(template)
	return err == nil && t.Regexp().MatchString(uri)
}
