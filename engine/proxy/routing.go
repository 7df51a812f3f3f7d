package proxy

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
)

// routingTable is the states of all servers, merged. It never changes.
type routingTable struct {
	servers []*serverState
	routes  map[itemKey][]*route // more than one is a name collision
	// superseded is closed when there is a later table.
	superseded chan struct{}
}

func newRoutingTable(servers []*serverState) *routingTable {
	t := &routingTable{servers: servers, routes: map[itemKey][]*route{}, superseded: make(chan struct{})}
	for _, st := range servers {
		for _, rt := range st.routes {
			t.routes[rt.key] = append(t.routes[rt.key], rt)
		}
	}
	return t
}

// collides reports whether several servers claim a name. A server claims its names even
// while it is down or unapproved, so that no outage decides who gets a call.
func (t *routingTable) collides(key itemKey) bool {
	return len(t.routes[key]) > 1 && key.kind.IsList()
}

// refusal says why a route is not served, or is nil.
func (t *routingTable) refusal(rt *route) *enforce.Refusal {
	if t.collides(rt.key) {
		rivals := t.routes[rt.key]
		return nameCollision(rt.key.kind, rivals[0].server.upstream.name, rivals[1].server.upstream.name)
	}
	return cmp.Or(rt.server.refusal, rt.refusal)
}

// served returns what the client is shown of one kind, in the servers' own order.
func (t *routingTable) served(kind surface.Kind) []*route {
	var routes []*route
	for _, st := range t.servers {
		for _, rt := range st.routes {
			if rt.key.kind == kind && t.refusal(rt) == nil {
				routes = append(routes, rt)
			}
		}
	}
	return routes
}

// sameList reports whether two tables show the client the same list of one kind.
func (t *routingTable) sameList(other *routingTable, kind surface.Kind) bool {
	return slices.EqualFunc(t.served(kind), other.served(kind), func(a, b *route) bool {
		return bytes.Equal(a.definition.Bytes(), b.definition.Bytes()) || a.key == b.key && a.item.Hash == b.item.Hash
	})
}

// stateOf returns nil for a server that has been removed.
func (t *routingTable) stateOf(u *upstream) *serverState {
	for _, st := range t.servers {
		if st.upstream == u {
			return st
		}
	}
	return nil
}

func (t *routingTable) isLockedResource(uri string) bool {
	return t.routes[itemKey{surface.Resources, uri}] != nil
}

// A routeFinder returns a route in a table, or nil.
type routeFinder func(*routingTable) *route

func byKey(key itemKey) routeFinder {
	return func(t *routingTable) *route {
		if routes := t.routes[key]; len(routes) > 0 {
			return routes[0]
		}
		return nil
	}
}

// findRoute returns the route that find gives, and its refusal if the lock does not approve it. Both are nil if
// there is no route. If the lists of the route's server may have changed, it first waits until they are checked.
func (s *session) findRoute(r *mcpserver.Request, find routeFinder) (*route, *enforce.Refusal) {
	received := time.Now()
	table := s.currentTable()
	if rt := find(table); rt == nil || table.refusal(rt) != nil {
		table = s.freshTable(r) // the item may have just been approved, or its server may be starting
	}
	for {
		rt := find(table)
		if rt == nil {
			return nil, nil
		}
		if !rt.server.needsRecheck(received) {
			return rt, table.refusal(rt)
		}
		rt.server.requestRecheck()
		select {
		case <-table.superseded:
		case <-r.Context().Done():
			return rt, unavailable(rt.server.upstream.name)
		}
		table = s.currentTable()
	}
}

// currentTable returns the routing table, having first applied any change to the lock or the settings.
func (s *session) currentTable() *routingTable {
	if s.proxy.guard.View() != s.appliedView.Load() {
		s.reload()
	}
	return s.table.Load()
}

// checkedTable returns the routing table once every server has been checked since it last may have changed.
func (s *session) checkedTable(r *mcpserver.Request) *routingTable {
	return s.awaitTable(r, (*serverState).needsRecheck)
}

// freshTable is like checkedTable, but also has the lists read again that are merely old.
func (s *session) freshTable(r *mcpserver.Request) *routingTable {
	return s.awaitTable(r, func(st *serverState, received time.Time) bool {
		return st.needsRecheck(received) || st.isOld(received)
	})
}

// awaitTable has the servers that are outdated checked again. It returns the routing table,
// to be shown to the client, once no server is outdated or those that are have timed out.
func (s *session) awaitTable(r *mcpserver.Request, outdated func(*serverState, time.Time) bool) *routingTable {
	received := time.Now()
	for {
		table := s.currentTable()
		var wait time.Duration
		for _, st := range table.servers {
			if outdated(st, received) {
				deadline := st.requestRecheck()
				wait = max(wait, time.Until(deadline))
			}
		}
		if wait <= 0 || r.Context().Err() != nil {
			// In this order, a later table is either returned or announced.
			s.tableShown.Store(true)
			return s.table.Load()
		}
		select {
		case <-table.superseded:
		case <-time.After(wait):
		case <-r.Context().Done():
		}
	}
}

// reload starts, stops and rechecks servers, to follow a new version of the lock or the settings.
func (s *session) reload() {
	s.reloadMu.Lock()
	defer s.reloadMu.Unlock()
	view, _ := s.proxy.refreshSettings()
	if view == s.appliedView.Load() || s.ctx.Err() != nil {
		return
	}
	names := view.Servers()
	s.updateTable(nil, func() {
		for name, u := range s.upstreams {
			if slices.Contains(names, name) {
				u.invalidateForNewLock()
				continue
			}
			u.stop()
			delete(s.upstreams, name)
		}
		for _, name := range names {
			if s.upstreams[name] == nil {
				s.upstreams[name] = s.startUpstream(name, view)
			}
		}
	})
	s.appliedView.Store(view)
}

// updateTable calls change under s.mu, and publishes the routing table that results. It tells the
// client of each list that has changed, and passes on the list_changed notifications in announced.
func (s *session) updateTable(announced map[string]bool, change func()) {
	s.mu.Lock()
	change()
	var servers []*serverState
	for _, name := range slices.Sorted(maps.Keys(s.upstreams)) {
		servers = append(servers, s.upstreams[name].state)
	}
	next := newRoutingTable(servers)
	previous := s.table.Swap(next)
	shown := s.tableShown.Load()
	close(previous.superseded)
	for notification, list := range listChanges {
		differs := func(kind surface.Kind) bool { return !previous.sameList(next, kind) }
		if announced[notification] || shown && slices.ContainsFunc(list.kinds, differs) {
			s.announceListChange(notification)
		}
	}
	s.mu.Unlock()

	for key, routes := range next.routes {
		if next.collides(key) && !previous.collides(key) {
			refusal := next.refusal(routes[0])
			s.proxy.notices.Warn(`{kind} "{name}" is withheld: {cause}: {remedy}`,
				"kind", key.kind.Noun(), "name", key.name, "cause", refusal.Cause, "remedy", refusal.Remedy)
		}
	}
}
