package proxy

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/sentinel/sentinel/engine/internal/delay"
	"github.com/sentinel/sentinel/engine/internal/fifo"
	"github.com/sentinel/sentinel/engine/mcp/mcpserver"
	"github.com/sentinel/sentinel/engine/mcp/surface"
	"github.com/sentinel/sentinel/engine/mcp/wire"
)

// announcement is the news that a list has changed.
type announcement struct {
	capability string
	kinds      []surface.Kind
}

// filter is its key in a modern subscription.
func (a announcement) filter() string { return a.capability + "ListChanged" }

var (
	announcements = map[string]announcement{
		"notifications/tools/list_changed":     {"tools", []surface.Kind{surface.Tools}},
		"notifications/prompts/list_changed":   {"prompts", []surface.Kind{surface.Prompts}},
		"notifications/resources/list_changed": {"resources", []surface.Kind{surface.Resources, surface.ResourceTemplates}},
	}
	everyList = slices.Sorted(maps.Keys(announcements))
)

const resourceFilter = "resourceSubscriptions"

// listener is a legacy client, or one subscription of a modern one. session.mu guards it.
type listener struct {
	lists []string // the announcements that it wants
	uris  []string
	send  func(wire.Message) bool // does not wait
}

// announce tells those who listen that a list has changed. The caller holds s.mu.
func (s *session) announce(notification string) {
	for _, l := range s.audience {
		if slices.Contains(l.lists, notification) {
			l.send(wire.Message{Method: notification})
		}
	}
}

// updated passes on the news about a resource, or a part of one, that is watched at this server.
func (s *session) updated(u *upstream, m wire.Message) {
	m.Params = withMeta(m.Params, m.Params.Object("_meta").Without(wire.MetaSubscription))
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.audience {
		if slices.ContainsFunc(l.uris, func(uri string) bool {
			return s.watches[uri].upstream == u && strings.HasPrefix(m.Params.Text("uri"), uri)
		}) {
			if m.Params.Len() > 1 || !slices.Contains(l.uris, m.Params.Text("uri")) { // it says more than the client did
				s.labelAside(u, m)
			}
			l.send(m)
		}
	}
}

// listen serves a modern client's subscription, until it is cancelled.
func (s *session) listen(r *mcpserver.Request) (wire.Object, *wire.Error) {
	wanted := r.Params.Object("notifications")
	var uris []string
	if !wanted.IsObject() || wanted.Has(resourceFilter) && json.Unmarshal(wanted.Get(resourceFilter), &uris) != nil {
		return wire.Object{}, wire.Errorf(wire.InvalidParams, "sentinel: notifications must be a filter")
	}
	s.settle(r, (*standing).owes)
	news := fifo.New[wire.Message](wire.MaxMessage)
	l := &listener{send: func(m wire.Message) bool { return news.Put(m, m.Size()) }}
	honoured := wire.ObjectOf([]byte("{}"))
	for _, notification := range everyList {
		if filter := announcements[notification].filter(); isTrue(wanted, filter) {
			l.lists, honoured = append(l.lists, notification), honoured.With(filter, wanted.Get(filter))
		}
	}
	defer s.join(l)()
	uris = slices.DeleteFunc(uris, func(uri string) bool { return s.watch(r, l, uri) != nil })
	if len(uris) > 0 {
		honoured = honoured.With(resourceFilter, wire.Marshal(uris).Bytes())
	}

	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	go func() {
		select {
		case <-s.peer.InputContext().Done():
			cancel()
		case <-ctx.Done():
		}
	}()
	mark := func(o wire.Object) wire.Object {
		return o.With("_meta", o.Object("_meta").With(wire.MetaSubscription, r.ID).Bytes())
	}
	m := wire.Message{Method: acknowledged, Params: wire.Object{}.With("notifications", honoured.Bytes())}
	for err := error(nil); err == nil; m, err = news.Take(ctx) {
		if m.Params = mark(m.Params); !r.Send(m) {
			break
		}
	}
	return mark(completed(r, wire.Object{})), nil
}

func (s *session) join(l *listener) (leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.audience = append(s.audience, l)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.audience = slices.DeleteFunc(s.audience, func(other *listener) bool { return other == l })
		for len(l.uris) > 0 {
			s.unwatch(l, l.uris[0])
		}
	}
}

// listenForChanges subscribes to a modern server's announcements, which it makes only then.
func (c *connection) listenForChanges() {
	var filter wire.Object
	for _, notification := range everyList {
		if a := announcements[notification]; isTrue(c.offers(a.capability), "listChanged") {
			filter = filter.With(a.filter(), []byte("true"))
		}
	}
	if !c.modern() || !filter.Present() {
		return
	}
	begun := make(chan struct{}, 1)
	c.session.spawn(func() {
		for pause := time.Second; ; pause = min(2*pause, lastRetry) {
			began, heard := time.Now(), false
			_ = c.hold(c.ctx, filter, func() { heard = true; ring(begun) }) // rechecks do not depend on it
			if ring(begun); time.Since(began) > lastRetry {
				pause = time.Second
			}
			if !delay.Sleep(c.ctx, pause) {
				return
			}
			if heard { // a change may have gone unannounced meanwhile
				c.doubt(c.heard)
			}
		}
	})
	select {
	case <-begun:
	case <-time.After(time.Second):
	}
}

// hold keeps a subscription at a modern server until either side ends it.
func (c *connection) hold(ctx context.Context, filter wire.Object, onAcknowledged func()) error {
	f := c.launch(nil, nil, wire.Message{
		Method: "subscriptions/listen", Params: wire.Object{}.With("notifications", filter.Bytes()).With("_meta", c.link.Meta().Bytes()),
	})
	defer f.land("the subscription has ended")
	for {
		switch e, err := f.events.Take(ctx); {
		case err != nil:
			return err
		case e.Method == acknowledged:
			onAcknowledged()
		case e.Error != nil:
			return e.Error
		case e.Method == "" || e.Method == cancelled:
			return e.err
		}
	}
}
