package proxy

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/sentinel/sentinel/engine/enforce"
	"github.com/sentinel/sentinel/engine/internal/delay"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// watch is a subscription to one resource at its server. Subscribers share it, and it outlasts a reconnection.
type watch struct {
	upstream    *upstream
	subscribers int // session.mu guards it
	stop        context.CancelFunc
	attempted   chan struct{} // closed when the server has first taken or refused the subscription
	err         error         // of that first attempt
}

// legacySubscriber returns nil if the client is a modern one.
func (s *session) legacySubscriber() *subscriber {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.legacy.Load() {
		return nil
	}
	return s.subscribers[0]
}

// subscribe serves resources/subscribe.
func (s *session) subscribe(r *mcpserver.Request) (wire.Object, *wire.Error) {
	sub := s.legacySubscriber()
	if sub == nil {
		return wire.Object{}, mcpserver.Errorf(wire.InvalidRequest, "this client opened in the modern era")
	}
	return wire.Object{}, s.watchResource(r, sub, r.Params.Text("uri"))
}

// unsubscribe serves resources/unsubscribe.
func (s *session) unsubscribe(r *mcpserver.Request) (wire.Object, *wire.Error) {
	if sub := s.legacySubscriber(); sub != nil {
		s.unwatch(sub, r.Params.Text("uri"))
	}
	return wire.Object{}, nil
}

// watchResource has a subscriber told of changes to a resource, if its server may be told the URI.
func (s *session) watchResource(r *mcpserver.Request, sub *subscriber, uri string) *wire.Error {
	checked, refusal := s.authorizeResource(r, uri)
	if refusal != nil {
		return refusalError(r, refusal)
	}
	st := checked.route.server
	if !st.takesSubscriptions() {
		return mcpserver.Errorf(wire.MethodNotFound,
			"%s takes no subscriptions", enforce.DescribeServer(st.upstream.name))
	}
	w := s.joinWatch(sub, uri, st.upstream)
	select {
	case <-w.attempted:
	case <-r.Context().Done():
		return mcpserver.Errorf(wire.InternalError, "%v", context.Cause(r.Context()))
	case <-time.After(defaultServerTimeout): // the watch stays, for when the server takes it
		return nil
	}
	if w.err == nil {
		return nil
	}
	s.unwatch(sub, uri)
	if serverErr, ok := errors.AsType[*wire.Error](w.err); ok {
		refusal := s.conversationOf(r).ObserveMessage("an error", w.upstream.name, wire.Marshal(serverErr).Bytes())
		if refusal != nil {
			return refusalError(r, refusal)
		}
		return serverErr
	}
	return refusalError(r, unavailable(w.upstream.name))
}

// joinWatch adds a subscriber to the watch of a URI, which it starts if there is none.
func (s *session) joinWatch(sub *subscriber, uri string, u *upstream) *watch {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.watches[uri]
	if w == nil {
		ctx, stop := context.WithCancel(s.ctx)
		w = &watch{upstream: u, stop: stop, attempted: make(chan struct{})}
		s.watches[uri] = w
		s.spawnLocked(func() { s.keepWatching(ctx, w, uri) })
	}
	if !slices.Contains(sub.uris, uri) {
		sub.uris = append(sub.uris, uri)
		w.subscribers++
	}
	return w
}

// unwatch removes a subscriber from the watch of a URI, which ends with its last subscriber.
func (s *session) unwatch(sub *subscriber, uri string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unwatchLocked(sub, uri)
}

// unwatchLocked is unwatch for a caller that holds s.mu.
func (s *session) unwatchLocked(sub *subscriber, uri string) {
	i := slices.Index(sub.uris, uri)
	if i < 0 {
		return
	}
	sub.uris = slices.Delete(sub.uris, i, i+1)
	w := s.watches[uri]
	w.subscribers--
	if w.subscribers == 0 {
		w.stop()
		delete(s.watches, uri)
	}
}

// keepWatching subscribes to a resource on each connection to its server, until ctx ends.
func (s *session) keepWatching(ctx context.Context, w *watch, uri string) {
	var first sync.Once
	report := func(err error) {
		first.Do(func() {
			w.err = err
			close(w.attempted)
		})
	}
	for {
		st := s.table.Load().stateOf(w.upstream)
		if st != nil && st.phase == up && st.refusal == nil {
			err := st.conn.holdResourceSubscription(ctx, uri, func() { report(nil) })
			report(err)
		}
		slept := delay.Sleep(ctx, time.Second)
		if !slept {
			return
		}
	}
}

// holdResourceSubscription keeps a subscription to a resource, in either era, until ctx or the connection ends.
func (c *connection) holdResourceSubscription(ctx context.Context, uri string, onAcknowledged func()) error {
	if c.modern() {
		filter := wire.Object{}.With(resourceFilterKey, wire.Marshal([]string{uri}).Bytes())
		return c.holdSubscription(ctx, filter, onAcknowledged)
	}
	params := wire.Object{}.With("uri", wire.Quote(uri))
	await := c.link.Start("resources/subscribe", params)
	if _, err := await(c.ctx); err != nil {
		return err
	}
	onAcknowledged()
	select {
	case <-c.ctx.Done():
	case <-ctx.Done():
		s := c.upstream.session
		s.mu.Lock() // so that a new watch of the URI subscribes after this has been sent
		defer s.mu.Unlock()
		if s.watches[uri] == nil {
			ignoreResponse := wire.Listener{OnResponse: func(wire.Message, error) {}}
			c.link.Send(wire.Message{Method: "resources/unsubscribe", Params: params}, ignoreResponse)
		}
	}
	return nil
}
