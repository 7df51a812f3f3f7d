package proxy

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/enforce/provenance"
	"github.com/sentinel/sentinel/engine/internal/delay"
	"github.com/sentinel/sentinel/engine/lock/guard"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// session is one client, and its connections to the servers. It implements [mcpserver.Session].
type session struct {
	proxy        *Proxy
	peer         *mcpserver.Peer
	conversation *enforce.Conversation       // of the requests that name none
	hooks        atomic.Pointer[clientHooks] // nil unless the client is known to have hooks
	sources      provenance.Sources          // of a legacy HTTP session without a token; only the conversation touches it
	lastNamed    atomic.Value                // the name of the conversation that the client has last given in a call
	owners       resourceOwners
	health       sessionHealth

	ctx     context.Context // outlasts the peer's, so that the servers can be told of the calls that are given up
	cancel  context.CancelFunc
	workers sync.WaitGroup

	// The first request starts the servers, since a legacy server must be told what the client can do.
	started         sync.Once
	legacy          atomic.Bool                 // that request was of the legacy era, or initialize has followed
	impatient       atomic.Bool                 // the client drops a server that is slow to start
	capabilities    atomic.Pointer[wire.Object] // that initialize declared
	initialized     chan struct{}               // closed when a legacy client is ready for messages
	markInitialized func()
	logLevel        atomic.Pointer[string] // that a legacy client has set

	table       atomic.Pointer[routingTable]
	tableShown  atomic.Bool                // the client may have seen a list, so it must be told of changes
	appliedView atomic.Pointer[guard.View] // that upstreams reflects
	reloadMu    sync.Mutex                 // keeps an older view from being applied after a newer one

	startedUp atomic.Bool // the client has listed the resources, or called a tool

	mu          sync.Mutex
	upstreams   map[string]*upstream
	subscribers []*subscriber          // a legacy client is the first
	watches     map[string]*watch      // by URI
	parked      map[string]*parkedCall // by request state
	tickets     map[ticketKey]ticket
	// unlistedChanges counts the changes of the resources that the client has been told of, and has yet to list.
	unlistedChanges int
}

func (p *Proxy) openSession(peer *mcpserver.Peer, party enforce.Party) mcpserver.Session {
	s := &session{
		proxy:        p,
		peer:         peer,
		conversation: p.enforcer.Conversation(party),
		initialized:  make(chan struct{}),
		upstreams:    map[string]*upstream{},
		watches:      map[string]*watch{},
		parked:       map[string]*parkedCall{},
		tickets:      map[ticketKey]ticket{},
	}
	s.ctx, s.cancel = context.WithCancel(context.WithoutCancel(peer.Context()))
	s.markInitialized = sync.OnceFunc(func() { close(s.initialized) })
	s.table.Store(newRoutingTable(nil))
	s.capabilities.Store(new(wire.Object))
	return s
}

// Serve implements [mcpserver.Session].
func (s *session) Serve(r *mcpserver.Request) (wire.Object, *wire.Error) {
	serve := s.handlerFor(r)
	if serve == nil {
		return wire.Object{}, errNotRelayed
	}
	s.identifyClient(r)
	if refusal := s.joinConversation(r); refusal != nil {
		return refusalResponse(r, refusal)
	}
	s.takePrompt(r)
	if r.Method == "ping" {
		return serve(r)
	}
	s.started.Do(func() { s.start(r) })
	if r.Method == "server/discover" { // modern clients over HTTP share a session, and another may be starting
		s.startedUp.Store(false)
	}
	if r.Method == "initialize" {
		s.becomeLegacy(r)
	} else if !r.Modern {
		s.markInitialized()
	}
	return serve(r)
}

type handler func(*mcpserver.Request) (wire.Object, *wire.Error)

// handlerFor returns nil for a method that is unknown in the request's era.
func (s *session) handlerFor(r *mcpserver.Request) handler {
	switch r.Method {
	case enforce.MethodCallTool:
		return s.callTool
	case enforce.MethodGetPrompt:
		return s.getPrompt
	case enforce.MethodReadResource:
		return s.readResource
	case enforce.MethodComplete:
		return s.complete
	case "tools/list":
		return s.listHandler(surface.Tools)
	case "prompts/list":
		return s.listHandler(surface.Prompts)
	case "resources/templates/list":
		return s.listHandler(surface.ResourceTemplates)
	case "resources/list":
		return s.listResources
	case "server/discover":
		return s.discover
	}
	if r.Modern {
		if r.Method == "subscriptions/listen" {
			return s.listen
		}
		return nil
	}
	switch r.Method {
	case "initialize":
		return s.initialize
	case "ping":
		return func(*mcpserver.Request) (wire.Object, *wire.Error) { return wire.Object{}, nil }
	case "logging/setLevel":
		return s.setLogLevel
	case "resources/subscribe":
		return s.subscribe
	case "resources/unsubscribe":
		return s.unsubscribe
	default:
		return nil
	}
}

// Notify implements [mcpserver.Session]. A notification that is not named here goes no further.
func (s *session) Notify(m wire.Message) {
	switch m.Method {
	case "notifications/initialized":
		s.markInitialized()
	case notifyRootsChanged:
		for _, st := range s.table.Load().servers {
			if st.phase == up && !st.conn.modern() {
				st.conn.link.Post(wire.Message{Method: m.Method})
			}
		}
	}
}

// Close implements [mcpserver.Session].
func (s *session) Close() {
	for _, call := range s.openCalls() {
		call.abandon(sessionEnded, sessionEnded)
	}
	s.endHealth()
	s.mu.Lock() // so that no worker is added during the wait
	s.cancel()
	for _, p := range s.parked {
		p.expiry.Stop()
	}
	s.mu.Unlock()
	s.workers.Wait()
}

// openCalls returns the client's requests that servers still work on. Once the peer has
// closed, those are the ones that wait for the client's input, or for a client that reads nothing.
func (s *session) openCalls() []*upstreamCall {
	s.mu.Lock()
	defer s.mu.Unlock()
	var open []*upstreamCall
	for _, u := range s.upstreams {
		u.mu.Lock()
		for _, call := range u.calls {
			if call.origin != nil {
				open = append(open, call)
			}
		}
		u.mu.Unlock()
	}
	return open
}

// start starts the servers, for the session's first request.
func (s *session) start(first *mcpserver.Request) {
	if !first.Modern {
		s.becomeLegacy(first)
	}
	s.startHealth()
	s.currentTable()
	// An approval must reach a client that is idle, too.
	s.spawn(func() {
		for delay.Sleep(s.ctx, time.Second) {
			s.currentTable()
			s.checkHealth()
		}
	})
}

// becomeLegacy notes a legacy client's capabilities, and subscribes it to the changes of every list.
// It may follow server/discover, since a client can fall back on the same streams.
func (s *session) becomeLegacy(r *mcpserver.Request) {
	declared := r.Params.Object("capabilities")
	if r.Method != "initialize" || !declared.IsObject() {
		declared = emptyObject()
	}
	s.capabilities.Store(&declared)
	s.mu.Lock()
	defer s.mu.Unlock()
	wasLegacy := s.legacy.Swap(true)
	if !wasLegacy {
		s.subscribers = slices.Insert(s.subscribers, 0, &subscriber{lists: allListChanges, send: s.sendToClient})
	}
}

// spawn starts a goroutine that Close waits for. It does nothing if the session has ended.
func (s *session) spawn(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spawnLocked(work)
}

// spawnLocked is spawn for a caller that holds s.mu.
func (s *session) spawnLocked(work func()) {
	if s.ctx.Err() == nil {
		s.workers.Go(work)
	}
}

// sendToClient queues a message that belongs to no request, and reports whether it could.
func (s *session) sendToClient(m wire.Message) bool {
	if !s.acceptsMessages() {
		return false
	}
	return s.peer.Send(m)
}

// acceptsMessages reports whether the client takes messages outside its requests. Only a legacy client does.
func (s *session) acceptsMessages() bool {
	select {
	case <-s.initialized:
		return s.legacy.Load()
	default:
		return false
	}
}

// askClient puts a request to a legacy client, on the stream of one of the client's own requests if it can.
func (s *session) askClient(during *mcpserver.Request, request wire.Message) mcpserver.AwaitResponse {
	send := func(m wire.Message) bool {
		sent := during.Send(m)
		if !sent {
			sent = s.sendToClient(m)
		}
		return sent
	}
	return s.peer.Ask(send, request.Method, request.Params)
}

// capabilitiesOf returns what the client can do for one request.
func (s *session) capabilitiesOf(r *mcpserver.Request) wire.Object {
	if r.Modern {
		return r.Meta.Object(wire.MetaCapabilities)
	}
	return *s.capabilities.Load()
}
