package proxy

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/internal/delay"
	"github.com/sentinel/sentinel/engine/lock/guard"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// session is one client, and its connections to the servers.
type session struct {
	*Proxy
	peer    *mcpserver.Peer
	scope   *scope
	ctx     context.Context // outlasts the peer's, so that the servers can be told of the calls that are given up
	end     context.CancelFunc
	sources provenance.Sources // of a legacy HTTP session without a token; scope.mu guards it
	workers sync.WaitGroup

	// The first request starts the servers, since a legacy one must be told what the client can do.
	start        sync.Once
	legacy       atomic.Bool                 // that request was of the legacy era, or initialize has followed
	capabilities atomic.Pointer[wire.Object] // that initialize declared
	greeted      chan struct{}
	markGreeted  func()

	catalogue atomic.Pointer[catalogue]
	applied   atomic.Pointer[guard.View] // that upstreams reflects
	shown     atomic.Bool                // the client may have seen the catalogue
	logLevel  atomic.Pointer[string]     // that a legacy client has set

	mu        sync.Mutex
	upstreams map[string]*upstream
	audience  []*listener
	watches   map[string]*watch   // by URI
	parked    map[string]*parking // by request state
	tickets   map[ticketKey]ticket
	owners    owners
}

func (p *Proxy) open(peer *mcpserver.Peer) mcpserver.Session {
	s := &session{
		Proxy: p, peer: peer, scope: p.scopeOf(peer.Agent), greeted: make(chan struct{}),
		upstreams: map[string]*upstream{}, watches: map[string]*watch{}, parked: map[string]*parking{}, tickets: map[ticketKey]ticket{},
	}
	s.ctx, s.end = context.WithCancel(context.WithoutCancel(peer.Context()))
	s.markGreeted = sync.OnceFunc(func() { close(s.greeted) })
	s.catalogue.Store(newCatalogue(nil))
	s.capabilities.Store(new(wire.Object))
	return s
}

// beLegacy may follow server/discover, since a client can fall back on the same streams.
func (s *session) beLegacy(r *mcpserver.Request) {
	declared := r.Params.Object("capabilities")
	if r.Method != "initialize" || !declared.IsObject() {
		declared = wire.ObjectOf([]byte("{}"))
	}
	s.capabilities.Store(&declared)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.legacy.Swap(true) {
		s.audience = slices.Insert(s.audience, 0, &listener{lists: everyList, send: s.tell})
	}
}

func (s *session) begin(r *mcpserver.Request) {
	if !r.Modern {
		s.beLegacy(r)
	}
	s.current()
	// An approval must reach a client that is idle, too.
	s.spawn(func() {
		for delay.Sleep(s.ctx, time.Second) {
			s.current()
		}
	})
}

// spawn runs work that Close waits for, unless the session has ended.
func (s *session) spawn(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.workers.Go(work)
	}
}

// Close implements front.Session.
func (s *session) Close() {
	for _, f := range s.openFlights() {
		f.abandon(sessionEnded, sessionEnded)
	}
	s.mu.Lock() // so that nothing is added during the wait
	s.end()
	for _, p := range s.parked {
		p.expiry.Stop()
	}
	s.mu.Unlock()
	s.workers.Wait()
}

// Serve implements front.Session.
func (s *session) Serve(r *mcpserver.Request) (wire.Object, *wire.Error) {
	serve := s.handler(r)
	if serve == nil {
		return wire.Object{}, wire.Errorf(wire.MethodNotFound, "sentinel: the proxy does not relay this method")
	}
	if s.takePrompt(r); r.Method == "ping" {
		return serve(r)
	}
	s.start.Do(func() { s.begin(r) })
	if r.Method == "initialize" {
		s.beLegacy(r)
	} else if !r.Modern {
		s.markGreeted()
	}
	return serve(r)
}

type handler func(*mcpserver.Request) (wire.Object, *wire.Error)

// handler returns nil for a method that is unknown in the request's era.
func (s *session) handler(r *mcpserver.Request) handler {
	in := func(era bool, h handler) handler {
		if era {
			return h
		}
		return nil
	}
	switch r.Method {
	case "tools/call":
		return s.callTool
	case "prompts/get":
		return s.getPrompt
	case "resources/read":
		return s.readResource
	case completeMethod:
		return s.complete
	case "tools/list":
		return s.list(surface.Tools)
	case "prompts/list":
		return s.list(surface.Prompts)
	case "resources/templates/list":
		return s.list(surface.ResourceTemplates)
	case "resources/list":
		return s.listResources
	case "server/discover":
		return s.discover
	case "subscriptions/listen":
		return in(r.Modern, s.listen)
	case "initialize":
		return in(!r.Modern, s.initialize)
	case "ping":
		return in(!r.Modern, func(*mcpserver.Request) (wire.Object, *wire.Error) { return wire.Object{}, nil })
	case "logging/setLevel":
		return in(!r.Modern, s.setLevel)
	case "resources/subscribe":
		return in(!r.Modern, s.subscribe)
	case "resources/unsubscribe":
		return in(!r.Modern, s.unsubscribe)
	default:
		return nil
	}
}

// Notify implements front.Session. What it does not name goes no further.
func (s *session) Notify(m wire.Message) {
	switch m.Method {
	case "notifications/initialized":
		s.markGreeted()
	case rootsChanged:
		for _, st := range s.catalogue.Load().standings {
			if st.phase == up && !st.modern() {
				st.link.Post(wire.Message{Method: m.Method})
			}
		}
	}
}

// tell sends a legacy client a message that belongs to none of its requests.
func (s *session) tell(m wire.Message) bool { return s.listening() && s.peer.Send(m) }

func (s *session) listening() bool {
	select {
	case <-s.greeted:
		return s.legacy.Load()
	default:
		return false
	}
}

// capabilitiesOf returns what the client can do for one request.
func (s *session) capabilitiesOf(r *mcpserver.Request) wire.Object {
	if r.Modern {
		return r.Meta.Object(wire.MetaCapabilities)
	}
	return *s.capabilities.Load()
}
