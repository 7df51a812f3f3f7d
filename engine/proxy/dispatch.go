package proxy

import (
	"context"
	"errors"
	"slices"

	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

const (
	progress        = "notifications/progress"
	logMessage      = "notifications/message"
	cancelled       = "notifications/cancelled"
	resourceUpdated = "notifications/resources/updated"
	acknowledged    = "notifications/subscriptions/acknowledged"
	rootsChanged    = "notifications/roots/list_changed"
	visited         = "notifications/elicitation/complete"

	createMessage = "sampling/createMessage"
	elicit        = "elicitation/create"
	listRoots     = "roots/list"
)

// inputCapability gives what a client must declare to be sent each request.
var inputCapability = map[string]string{createMessage: "sampling", elicit: "elicitation", listRoots: "roots"}

func (u *upstream) handle(conn *wire.Conn, m wire.Message) { u.dispatch(conn, m, nil) }

// dispatch finds where a server's own message belongs. during is the flight on
// whose HTTP stream it came, if any. What is not named here goes no further.
func (u *upstream) dispatch(conn *wire.Conn, m wire.Message, during *flight) {
	s := u.session
	if m.Params.CheckLookalikes("progressToken", "uri", "level", "_meta") != nil {
		return
	}
	if _, known := announcements[m.Method]; known && during != nil {
		during.link.Announce(m)
		return
	}
	if m.IsRequest() {
		u.request(conn, m, during)
		return
	}
	switch m.Method {
	case progress:
		u.deliver(m, during, func(f *flight) bool { return sameToken(f.token, m.Params.Get("progressToken")) })
	case logMessage:
		if s.guard.View().DropsLogs(u.name) {
			return
		}
		if !u.deliver(m, during, func(f *flight) bool { return f.cause != nil && (!f.cause.Modern || wantsLog(f.cause, m)) }) {
			u.volunteer(conn, m)
		}
	case acknowledged:
		id := m.Params.Object("_meta").Get(wire.MetaSubscription)
		u.deliver(m, during, func(f *flight) bool { return f.cause == nil && sameToken(f.pending.ID(), id) })
	case resourceUpdated:
		s.updated(u, m)
	case visited:
		if !u.deliver(m, during, func(f *flight) bool { return f.cause != nil && !f.cause.Modern }) {
			u.volunteer(conn, m)
		}
	case cancelled:
		id := m.Params.Get("requestId")
		u.mu.Lock()
		cancel := u.asks[string(id)]
		u.mu.Unlock()
		if cancel != nil {
			cancel()
		} else {
			u.deliver(m, during, func(f *flight) bool { return f.cause == nil && sameToken(f.pending.ID(), id) })
		}
	}
}

// heeded reports whether a server may address the client outside a call: it
// must be approved, and have passed the audit on this connection.
func (u *upstream) heeded(c *catalogue, conn *wire.Conn) (heeded, checked bool) {
	st := c.standingOf(u)
	checked = st != nil && st.phase == up && st.link.Conn == conn
	return checked && st.whole && st.refusal == nil, checked
}

func (u *upstream) volunteer(conn *wire.Conn, m wire.Message) {
	if heeded, _ := u.heeded(u.session.catalogue.Load(), conn); heeded {
		u.session.tellAside(u, m)
	}
}

// awaitHeeded does not wait long, since a server may list nothing until it is answered.
func (u *upstream) awaitHeeded(ctx context.Context, conn *wire.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, u.session.opts.patience)
	defer cancel()
	for {
		c := u.session.catalogue.Load()
		switch heeded, checked := u.heeded(c, conn); {
		case heeded:
			return nil
		case checked || ctx.Err() != nil:
			return errors.New("only an approved server may ask this outside a call")
		}
		select {
		case <-c.superseded:
		case <-ctx.Done():
		}
	}
}

// deliver gives a message to the flight on whose stream it came, or else to the
// latest that fits: on stdio, nothing says which call a server's request is about.
func (u *upstream) deliver(m wire.Message, during *flight, fits func(*flight) bool) bool {
	const perMessage = 1 << 10
	u.mu.Lock()
	defer u.mu.Unlock()
	var chosen *flight
	for _, f := range slices.Backward(u.flights) {
		if (during == nil || during.landed || f == during) && (chosen == nil || chosen.asking && !f.asking) && !f.ended.Load() && fits(f) {
			chosen = f
		}
	}
	if chosen == nil || !chosen.events.Put(event{Message: m}, m.Size()+perMessage) {
		return false
	}
	chosen.asking = chosen.asking || m.IsRequest()
	chosen.first.Fire()
	return true
}

func (u *upstream) request(conn *wire.Conn, m wire.Message, during *flight) {
	s := u.session
	capability, known := inputCapability[m.Method]
	if m.Method == createMessage {
		if !u.sampling.Allow() { // each is recorded, and a full disk would stop every call
			conn.Post(wire.Message{ID: m.ID, Error: wire.Errorf(wire.InvalidRequest, "sentinel: too many requests for sampling")})
			return
		}
		if refused := s.admitSampling(u); refused != nil {
			conn.Post(wire.Message{ID: m.ID, Error: wire.Errorf(wire.InvalidRequest, "%s", refused)})
			return
		}
	}
	switch {
	case m.Method == "ping":
		conn.Post(wire.Message{ID: m.ID})
	case !known:
		conn.Post(wire.Message{ID: m.ID, Error: wire.Errorf(wire.MethodNotFound, "sentinel: the proxy does not relay this method")})
	case m.Method == listRoots && u.repeatRoots(conn, m):
	case u.deliver(m, during, func(f *flight) bool {
		return f.cause != nil && s.capabilitiesOf(f.cause).Has(capability) && (!f.cause.Modern || !f.modern() && mayAskForInput(f.cause.Method))
	}):
	case s.capabilities.Load().Has(capability):
		u.ask(conn, m, nil)
	case m.Method == listRoots:
		u.deferRoots(conn, m)
	default:
		conn.Post(wire.Message{ID: m.ID, Error: wire.Errorf(wire.MethodNotFound, "sentinel: the client does not offer %s here", capability)})
	}
}

// ask puts a server's request to a legacy client, on the stream of during if
// that is not nil, and sends the answer back when it comes.
func (u *upstream) ask(conn *wire.Conn, m wire.Message, during *mcpserver.Request) {
	const maxOpen = 256
	s := u.session
	ctx, cancel := context.WithCancel(s.ctx)
	u.mu.Lock()
	refused := len(u.asks) >= maxOpen || u.asks[string(m.ID)] != nil
	if !refused {
		u.asks[string(m.ID)] = cancel
	}
	u.mu.Unlock()
	if refused {
		cancel()
		conn.Post(wire.Message{ID: m.ID, Error: wire.Errorf(wire.InvalidRequest, "sentinel: the id is in use, or too many requests are open")})
		return
	}
	var wait func(context.Context) (wire.Message, error)
	if during != nil {
		s.labelAside(u, m)
		wait = s.askDuring(during, m)
	}
	go func() {
		select {
		case <-conn.Done():
			cancel()
		case <-ctx.Done():
		}
	}()
	go func() {
		defer cancel()
		var answer wire.Message
		var err error
		if during == nil && m.Method != listRoots { // which shows the client no text
			err = u.awaitHeeded(ctx, conn)
		}
		if err == nil {
			answer, err = u.answer(ctx, m, wait)
		}
		u.mu.Lock()
		delete(u.asks, string(m.ID))
		u.mu.Unlock()
		if err != nil {
			answer.Error = wire.Errorf(wire.InternalError, "sentinel: %v", err)
		}
		if answer.ID = m.ID; ctx.Err() == nil {
			conn.Post(answer)
		}
	}()
}

// answer waits for the client's answer, having asked once the client is ready if wait is nil.
func (u *upstream) answer(ctx context.Context, m wire.Message, wait func(context.Context) (wire.Message, error)) (wire.Message, error) {
	if s := u.session; wait == nil {
		select {
		case <-s.greeted:
		case <-ctx.Done():
			return wire.Message{}, ctx.Err()
		}
		s.labelAside(u, m)
		wait = s.peer.Ask(s.tell, m.Method, m.Params)
	}
	return wait(ctx)
}

func (s *session) askDuring(r *mcpserver.Request, m wire.Message) func(context.Context) (wire.Message, error) {
	return s.peer.Ask(func(m wire.Message) bool { return r.Send(m) || s.tell(m) }, m.Method, m.Params)
}
