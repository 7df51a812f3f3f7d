package proxy

import (
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/enforce/policy"
	"github.com/sentinel/sentinel/engine/lock/guard"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

type phase uint8

const (
	connecting phase = iota // what was approved is listed, and calls wait
	up
	down // nothing is listed, and calls are refused
)

// serverState is what is known of one server at one time. It never changes once it is published.
type serverState struct {
	upstream  *upstream
	conn      *connection // nil unless the phase is up
	phase     phase
	checkedAt time.Time         // when the reading of the server's lists began
	settings  *enforce.Settings // of the view under which the lists were checked
	routes    []*route
	refusal   *enforce.Refusal // of the whole server

	capabilities    wire.Object // as the server declares them
	fullyApproved   bool        // a person has approved the server, so more than its tools may be used
	resourcesLocked bool        // the lock holds the server's concrete resources
}

// itemKey names a tool, prompt, resource or template as the client knows it.
type itemKey struct {
	kind surface.Kind
	name string
}

// route leads from a name that the client knows to an item of one server.
type route struct {
	key        itemKey
	server     *serverState
	item       surface.Item
	definition wire.Object      // as the client is shown it
	serverName jsontext.Value   // by which the server knows the item, if that differs
	refusal    *enforce.Refusal // of this item alone
	reason     string           // why the item waits for approval, if it does

	// These are only for a tool.
	headers wire.ParamHeaders
	shape   func() *policy.Shape
}

// newServerState returns the state of a server that is connecting, with the items that the guard has selected.
func newServerState(u *upstream, view *guard.View, selection guard.Selection) *serverState {
	st := &serverState{
		upstream:        u,
		settings:        settingsOf(view),
		capabilities:    wire.ObjectOf(selection.Capabilities),
		fullyApproved:   !view.Provisional(),
		resourcesLocked: selection.Resources,
	}
	if selection.Objection != nil {
		st.refusal = failedAudit(u.name, *selection.Objection)
	}
	for _, d := range selection.Decisions {
		st.routes = append(st.routes, newRoute(st, d, selection.Prefix))
	}
	slices.SortStableFunc(st.routes, func(a, b *route) int { return a.item.Sent.Index - b.item.Sent.Index })
	return st
}

func newRoute(st *serverState, d guard.Decision, prefix string) *route {
	rt := &route{
		key:        itemKey{d.Kind, d.Name},
		server:     st,
		item:       d.Item,
		definition: wire.ObjectOf(d.Serve),
		refusal:    withheld(st.upstream.name, d),
		reason:     reasonWithheld(d),
	}
	if prefix != "" && (d.Kind == surface.Tools || d.Kind == surface.Prompts) {
		rt.key.name = prefix + d.Name
		rt.serverName = wire.Quote(d.Name)
		rt.definition = rt.definition.With("name", wire.Quote(rt.key.name))
	}
	if d.Kind == surface.Tools {
		schema := d.Definition.Get("inputSchema")
		rt.headers = wire.ArgumentHeaders(schema)
		rt.shape = sync.OnceValue(func() *policy.Shape { return policy.ShapeOf(schema) })
	}
	return rt
}

// withServerName returns an object that names the route's item, with the name that the server knows.
func (rt *route) withServerName(o wire.Object) wire.Object {
	if rt.serverName == nil {
		return o
	}
	return o.With("name", rt.serverName)
}

// target describes the route for enforcement.
func (rt *route) target() *enforce.Target {
	t := &enforce.Target{Server: rt.server.upstream.name, Kind: rt.key.kind, Name: rt.key.name, Item: rt.item}
	if rt.key.kind == surface.Tools {
		t.Shape = rt.shape()
		if rt.server.phase == up {
			t.Resolve = rt.server.conn.resolve
			t.Base = rt.server.conn.base
		}
	}
	return t
}

// disconnected returns a state with the same routes, and no connection.
func (st *serverState) disconnected(p phase, refusal *enforce.Refusal) *serverState {
	next := *st
	next.conn = nil
	next.phase = p
	next.refusal = refusal
	next.routes = nil
	for _, rt := range st.routes {
		moved := *rt
		moved.server = &next
		next.routes = append(next.routes, &moved)
	}
	return &next
}

// reconnecting returns a state that lists what st did, so that a short absence does not change the client's list.
func (st *serverState) reconnecting() *serverState { return st.disconnected(connecting, st.refusal) }

// failed returns the state after an attempt to connect or to recheck, which began at the given time.
func (st *serverState) failed(err error, began time.Time) *serverState {
	next := st.disconnected(down, notConnected(st.upstream.name, err))
	next.checkedAt = began
	return next
}

// needsRecheck reports whether the server's lists must be read again before
// a request that was received at the given time is served.
func (st *serverState) needsRecheck(received time.Time) bool {
	lostConnection := st.phase == up && st.conn.link.Err() != nil
	if st.phase == connecting || lostConnection {
		return true
	}
	u := st.upstream
	u.mu.Lock()
	defer u.mu.Unlock()
	invalidatedAt := u.invalidatedAt
	if st.phase == down { // only a new lock cuts the backoff short
		invalidatedAt = u.lockChangedAt
	}
	// A check that began after the request will do, or a server that announces changes without end would starve it.
	return st.checkedAt.Before(invalidatedAt) && st.checkedAt.Before(received)
}

// isOld reports whether a list request at the given time has the server's lists read again, though no change is known.
func (st *serverState) isOld(received time.Time) bool {
	const maxAge = 5 * time.Second
	return st.phase == up && received.Sub(st.checkedAt) > maxAge
}

// requestRecheck asks for the state that follows st, and does not wait for it. It returns the deadline
// after which a list request goes on with st. Requests share that deadline, so a hung server delays them once.
func (st *serverState) requestRecheck() time.Time {
	u := st.upstream
	signal(u.recheckNow)
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.awaitedState != st {
		u.awaitedState = st
		u.awaitedUntil = time.Now().Add(u.session.proxy.opts.serverTimeout)
		if isFirst := st.phase == connecting && st.checkedAt.IsZero(); isFirst && u.session.impatient.Load() {
			u.awaitedUntil = u.session.proxy.started.Add(impatientTimeout)
		}
	}
	return u.awaitedUntil
}

// servesResources reports whether the server may be asked for resources.
func (st *serverState) servesResources() bool {
	return st.fullyApproved && st.refusal == nil && st.capabilities.Has("resources")
}

// hasLiveResources reports whether the server's concrete resources pass as it lists them, without the lock.
func (st *serverState) hasLiveResources() bool { return st.servesResources() && !st.resourcesLocked }

// takesSubscriptions reports whether the server declares that its resources can be watched.
func (st *serverState) takesSubscriptions() bool {
	return isTrue(st.capabilities.Object("resources"), "subscribe")
}
