package proxy

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// catalogue is the standings of all servers, merged. It never changes.
type catalogue struct {
	standings []*standing
	claims    map[key][]*entry
	// superseded is closed when there is a later one.
	superseded chan struct{}
}

func newCatalogue(standings []*standing) *catalogue {
	c := &catalogue{standings: standings, claims: map[key][]*entry{}, superseded: make(chan struct{})}
	for _, st := range standings {
		for _, e := range st.entries {
			c.claims[e.key] = append(c.claims[e.key], e)
		}
	}
	return c
}

// refusal says why an entry is not served, or is nil. A name is contested even
// by a server that is down or unapproved, so that no outage decides who gets a call.
func (c *catalogue) refusal(e *entry) *refusal {
	if claims := c.claims[e.key]; len(claims) > 1 && e.kind.IsList() {
		return contested(e.kind, claims[0].standing.upstream.name, claims[1].standing.upstream.name)
	}
	return cmp.Or(e.standing.refusal, e.refusal)
}

// served returns what the client is shown of one kind, in the servers' own order.
func (c *catalogue) served(kind surface.Kind) (entries []*entry) {
	for _, st := range c.standings {
		for _, e := range st.entries {
			if e.kind == kind && c.refusal(e) == nil {
				entries = append(entries, e)
			}
		}
	}
	return entries
}

func (c *catalogue) listsAlike(other *catalogue, kind surface.Kind) bool {
	return slices.EqualFunc(c.served(kind), other.served(kind), func(a, b *entry) bool {
		return bytes.Equal(a.definition.Bytes(), b.definition.Bytes()) || a.key == b.key && a.item.Hash == b.item.Hash
	})
}

func (c *catalogue) standingOf(u *upstream) *standing {
	if i := slices.IndexFunc(c.standings, func(st *standing) bool { return st.upstream == u }); i >= 0 {
		return c.standings[i]
	}
	return nil
}

// rebuild merges the standings, and tells the client what has changed. The caller holds s.mu.
func (s *session) rebuild(announced map[string]bool) {
	var standings []*standing
	for _, name := range slices.Sorted(maps.Keys(s.upstreams)) {
		standings = append(standings, s.upstreams[name].standing)
	}
	next := newCatalogue(standings)
	last := s.catalogue.Swap(next)
	shown := s.shown.Load()
	close(last.superseded)
	for k, claims := range next.claims {
		if len(claims) > 1 && k.kind.IsList() && len(last.claims[k]) < 2 {
			next.refusal(claims[0]).log(s.opts.Log, k)
		}
	}
	for notification, a := range announcements {
		changed := slices.ContainsFunc(a.kinds, func(kind surface.Kind) bool { return !last.listsAlike(next, kind) })
		if announced[notification] || changed && shown {
			s.announce(notification)
		}
	}
}

// current returns the catalogue, having first taken note of any change to the lock or the settings.
func (s *session) current() *catalogue {
	if s.guard.View() != s.applied.Load() {
		s.followLock()
	}
	return s.catalogue.Load()
}

func (s *session) followLock() {
	s.mu.Lock()
	defer s.mu.Unlock()
	terms := s.currentSettings().view
	if terms == s.applied.Load() || s.ctx.Err() != nil {
		return
	}
	defer s.applied.Store(terms)
	names := terms.Servers()
	for name, u := range s.upstreams {
		if slices.Contains(names, name) {
			u.doubt(u.approved)
		} else {
			u.stop()
			delete(s.upstreams, name)
		}
	}
	for _, name := range names {
		if s.upstreams[name] == nil {
			u := newUpstream(s, name)
			u.standing = newStanding(u, terms, terms.SelectLocked(name))
			ctx, stop := context.WithCancel(s.ctx)
			s.upstreams[name], u.stop = u, stop
			s.workers.Go(func() { u.run(ctx) })
		}
	}
	s.rebuild(nil)
}

// settle returns the catalogue once no server is behind, or those that are have had their time.
func (s *session) settle(r *mcpserver.Request, behind func(*standing, time.Time) bool) *catalogue {
	for asked := time.Now(); ; {
		c := s.current()
		var wait time.Duration
		for _, st := range c.standings {
			if behind(st, asked) {
				wait = max(wait, time.Until(st.upstream.hurry(st)))
			}
		}
		if wait <= 0 || r.Context().Err() != nil {
			// In this order, a later catalogue is either returned or announced.
			s.shown.Store(true)
			return s.catalogue.Load()
		}
		select {
		case <-c.superseded:
		case <-time.After(wait):
		case <-r.Context().Done():
		}
	}
}

// listing returns the catalogue to list from.
func (s *session) listing(r *mcpserver.Request) *catalogue {
	return s.settle(r, func(st *standing, asked time.Time) bool { return st.owes(asked) || st.stale(asked) })
}

// route returns the entry that find gives, once its server's lists are not in doubt.
func (s *session) route(r *mcpserver.Request, find func(*catalogue) *entry) (*entry, *refusal) {
	asked, c := time.Now(), s.current()
	if e := find(c); e == nil || c.refusal(e) != nil {
		c = s.listing(r) // it may have just been approved, or its server may be starting
	}
	for ; ; c = s.current() {
		e := find(c)
		switch {
		case e == nil:
			return nil, nil
		case !e.standing.owes(asked):
			return e, c.refusal(e)
		}
		e.standing.upstream.hurry(e.standing)
		select {
		case <-c.superseded:
		case <-r.Context().Done():
			return e, unavailable(e.standing.upstream.name)
		}
	}
}

func named(k key) func(*catalogue) *entry {
	return func(c *catalogue) *entry {
		if claims := c.claims[k]; len(claims) > 0 {
			return claims[0]
		}
		return nil
	}
}
