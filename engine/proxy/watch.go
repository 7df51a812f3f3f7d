package proxy

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/sentinel/sentinel/engine/internal/delay"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// watch is a subscription to one resource, which listeners share and which outlasts a reconnection.
type watch struct {
	upstream  *upstream
	listeners int
	stop      context.CancelFunc
	begun     chan struct{}
	err       error // of the first attempt, once begun is closed
}

func (s *session) legacyListener() *listener {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.legacy.Load() {
		return nil
	}
	return s.audience[0]
}

func (s *session) subscribe(r *mcpserver.Request) (wire.Object, *wire.Error) {
	l := s.legacyListener()
	if l == nil {
		return wire.Object{}, wire.Errorf(wire.InvalidRequest, "sentinel: this client opened in the modern era")
	}
	return wire.Object{}, s.watch(r, l, r.Params.Text("uri"))
}

func (s *session) unsubscribe(r *mcpserver.Request) (wire.Object, *wire.Error) {
	if l := s.legacyListener(); l != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.unwatch(l, r.Params.Text("uri"))
	}
	return wire.Object{}, nil
}

// watch has a listener told of changes to a resource.
func (s *session) watch(r *mcpserver.Request, l *listener, uri string) *wire.Error {
	e, refused := s.admitURI(r, uri)
	if refused != nil {
		_, err := refused.answer(r)
		return err
	}
	if !isTrue(e.standing.declares.Object("resources"), "subscribe") {
		return wire.Errorf(wire.MethodNotFound, "sentinel: %s takes no subscriptions", server(e.standing.name))
	}
	w := s.share(l, uri, e.standing.upstream)
	select {
	case <-w.begun:
	case <-r.Context().Done():
		return wire.Errorf(wire.InternalError, "sentinel: %v", context.Cause(r.Context()))
	case <-time.After(patience): // it stays, for when the server takes it
		return nil
	}
	if w.err == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unwatch(l, uri)
	if refusal, ok := errors.AsType[*wire.Error](w.err); ok {
		s.scope.overhear("an error", w.upstream.name, wire.Marshal(refusal).Bytes())
		return refusal
	}
	_, err := unavailable(w.upstream.name).answer(r)
	return err
}

func (s *session) share(l *listener, uri string, u *upstream) *watch {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.watches[uri]
	if w == nil {
		ctx, stop := context.WithCancel(s.ctx)
		w = &watch{upstream: u, stop: stop, begun: make(chan struct{})}
		s.watches[uri] = w
		go s.keep(ctx, w, uri)
	}
	if !slices.Contains(l.uris, uri) {
		l.uris = append(l.uris, uri)
		w.listeners++
	}
	return w
}

// unwatch needs s.mu held.
func (s *session) unwatch(l *listener, uri string) {
	i := slices.Index(l.uris, uri)
	if i < 0 {
		return
	}
	l.uris = slices.Delete(l.uris, i, i+1)
	if w := s.watches[uri]; w.listeners == 1 {
		w.stop()
		delete(s.watches, uri)
	} else {
		w.listeners--
	}
}

// keep subscribes on each connection to the server, until ctx ends.
func (s *session) keep(ctx context.Context, w *watch, uri string) {
	var first sync.Once
	begun := func(err error) {
		first.Do(func() {
			w.err = err
			close(w.begun)
		})
	}
	for {
		if st := s.catalogue.Load().standingOf(w.upstream); st != nil && st.phase == up && st.refusal == nil {
			begun(st.watchResource(ctx, uri, func() { begun(nil) }))
		}
		if !delay.Sleep(ctx, time.Second) {
			return
		}
	}
}

// watchResource holds a subscription until ctx or the connection ends.
func (c *connection) watchResource(ctx context.Context, uri string, onTaken func()) error {
	if c.modern() {
		return c.hold(ctx, wire.Object{}.With(resourceFilter, wire.Marshal([]string{uri}).Bytes()), onTaken)
	}
	params := wire.Object{}.With("uri", wire.Quote(uri))
	if _, err := c.link.Start("resources/subscribe", params)(c.ctx); err != nil {
		return err
	}
	onTaken()
	select {
	case <-c.ctx.Done():
	case <-ctx.Done():
		s := c.session
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.watches[uri] == nil { // it has not been taken up again meanwhile
			c.link.Send(wire.Message{Method: "resources/unsubscribe", Params: params}, wire.Listener{OnResponse: func(wire.Message, error) {}})
		}
	}
	return nil
}
